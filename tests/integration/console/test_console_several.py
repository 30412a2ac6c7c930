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


def choose_sheet(page, text):
    file = {"name": "macros.csv", "mimeType": "text/csv", "buffer": text.encode("utf-8-sig")}
    page.get_by_role("dialog").locator("input[type=file]").set_input_files(file)


def test_a_sheet_of_macros_is_added_as_one_change(page, server):
    go(page, "Replies")
    press(page, "Add a sheet")
    dialog = page.get_by_role("dialog")
    refused = {
        "title,notes\nZebras,None": "no column of replies",
        "title,body,active\nZebras,We are shut.,false": "“active”",
        "title,body\nZebras,<p>Upstairs.</p>": "Row 2 has HTML",
        "title,body\nZebras,Upstairs, on the left.": "Row 2 has more cells",
    }
    for text, cause in refused.items():
        choose_sheet(page, text)
        expect(dialog.get_by_role("alert")).to_contain_text(cause)

    choose_sheet(
        page,
        "Title;Short code;Question;Text;Category\r\n"
        'Stripes;zeb;Where are the zebras?;"Zebras are upstairs, {{name}};\nturn left.";zoo\r\n'
        'Stripes;zeb;Any zebras?;"Zebras are upstairs, {{name}};\nturn left.";zoo\r\n'
        ";;;;\r\n"
        "Naps;;;Zebras sleep at noon.;zoo\r\n",
    )
    expect(dialog).to_contain_text("2 replies")
    expect(dialog).to_contain_text("Not read: Category")
    press(dialog, "Add")
    expect(page.locator("#toast")).to_contain_text("Added 2 replies")
    upstairs, naps = listed(server, q="zebras")
    assert upstairs["text"] == "Zebras are upstairs, {{name}};\nturn left."
    assert upstairs["examples"] == ["Where are the zebras?", "Any zebras?"]
    assert upstairs["metadata"] == {"title": "Stripes", "short_code": "zeb"}
    assert (naps["examples"], naps["metadata"]) == ([], {"title": "Naps"})

    go(page, "History")
    press(page.get_by_role("list", name="Changes").get_by_role("listitem").first, "Undo")
    expect(page.locator("#toast")).to_contain_text("Undone, for 2 replies")
    assert listed(server, q="zebras") == []
