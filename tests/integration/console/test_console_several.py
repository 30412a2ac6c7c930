"""Adding and changing several replies at once in the console."""

from playwright.sync_api import expect

from browsing import (
    press,
)
from consoles import go, listed, rows, search, stored


def test_several_replies_at_once(page, server):
    go(page, "Replies")
    press(page, "Next")
    expect(rows(page)).to_have_count(len(listed(server, offset=50)))
    press(page, "Add several")
    page.keyboard.type("Zebras are on floor 1.\nZebras sleep on floor 2.\n")
    press(page, "Add")
    expect(page.locator("#toast")).to_contain_text("Added 2 replies")
    search(page, "zebras", ["Zebras", "Zebras"])
    everything = page.get_by_label("Select all on this page")
    everything.check()
    press(page, "Reword")
    page.get_by_label("Find these words").fill("floor")
    page.get_by_label("Replace them with").fill("$& level")
    press(page.get_by_role("dialog"), "Reword")
    expect(rows(page)).to_contain_text(["on $& level", "on $& level"])

    search(page, "gift-", ["Digital gift cards", "Choose gift wrap"])
    everything.check()
    page.get_by_role("button", name="Remove").dblclick()
    expect(page.get_by_role("dialog")).to_contain_text("Now: Digital gift cards")
    press(page.get_by_role("dialog"), "Remove")
    expect(rows(page)).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)
    press(page, "Undo")
    expect(rows(page)).to_have_count(2)

    server.admin.patch("/replies/gift-cards", json={"text": "Reworded.", "removed": True})
    page.get_by_role("radio", name="Removed").check()
    expect(rows(page)).to_have_text(["Reworded."])
    everything.check()
    press(page, "Restore")
    expect(rows(page)).to_have_count(0)
    page.get_by_role("radio", name="Changed here").check()
    expect(rows(page)).to_have_text(["Reworded."])
    everything.check()
    press(page, "Reset")
    press(page.get_by_role("dialog"), "Reset")
    expect(rows(page)).to_have_count(0)
    assert stored(server, "gift-cards")["text"].startswith("Digital gift cards")


def test_rewording_takes_whole_words_from_replies_ticked_in_any_search(page, server):
    texts = ["Yak fee: $5, or $50, $5.50 or US$5.", *(f"Emu {n} is $5." for n in range(10, 31))]
    server.admin.patch("/replies", json={"add": [{"text": text} for text in texts]})
    go(page, "Replies")
    for words, found in (("yak", 1), ("emu", 21)):
        search(page, words, [words.title()] * found)
        page.get_by_label("Select all on this page").check()
    expect(page.get_by_text("22 selected, 1 not on this page")).to_be_visible()
    press(page, "Reword")
    page.keyboard.type("$5\n$6")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_count(22)
    expect(page.get_by_role("dialog").locator("del")).to_have_text(["$5"] * 23)
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Reworded 22")
    assert listed(server, q="yak")[0]["text"] == "Yak fee: $6, or $50, $5.50 or US$6."
