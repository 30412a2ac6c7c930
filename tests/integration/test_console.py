"""The console and the calls behind it, in a real browser against a real server."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from browsing import (
    MARKUP,
    PHONE,
    SHIPPED,
    is_tidy,
    press,
    send,
    set_variable,
    strict_page,
    suggestions,
)
from corpora import EXAMPLES
from harness import ADMIN_TOKEN, chat
from logs import turns
from rejoinder.api import RespondRequest
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder_build.readers import read_corpus
from rejoinder_build.readers.contexts import write_context

GIFT_CARDS = "Do you sell gift cards?"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def running(module_stack):
    return module_stack.server()


@pytest.fixture
def server(running, example_release):
    """Each test starts from the example shop, without edits."""
    running.publish(example_release)
    yield running
    edited = listed(running, edited=True) + listed(running, removed=True)
    undone = [{"id": reply["id"], "reset": True, "removed": False} for reply in edited]
    running.admin.patch("/replies", json={"change": undone}).raise_for_status()


@pytest.fixture
def page(browser, server):
    with strict_page(browser, server.url) as page:
        page.goto(f"{server.url}/#token={ADMIN_TOKEN}")
        yield page


def listed(server, **query):
    return server.admin.get("/replies", params=query).json()["replies"]


def stored(server, id):
    return server.admin.get(f"/replies/{id}").json()


def go(page, section):
    page.get_by_role("link", name=section).click()


def rows(page):
    return page.get_by_role("list", name="Replies").locator(".link")


def search(page, words, found):
    page.get_by_role("searchbox").fill(words)
    expect(rows(page)).to_have_text([re.compile(re.escape(start)) for start in found])


def open_reply(page, words, text):
    go(page, "Replies")
    search(page, words, [text])
    rows(page).click()
    return page.get_by_role("dialog")


def test_the_token_leaves_the_address_and_is_needed(page, server):
    go(page, "Replies")
    page.reload()
    expect(rows(page)).to_have_count(50)
    page.go_back()
    assert page.url == f"{server.url}/"
    assert ADMIN_TOKEN not in server.log()
    for path in ("try/conversation", "try/changes", "try/effect", "corrections", "changes/a/undo"):
        assert server.client().post(f"/{path}", json={}).status_code == 401

    press(page, "Sign out")
    expect(page.get_by_label("Admin token")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("refused")
    page.keyboard.type(f"{ADMIN_TOKEN}\n")
    expect(page.get_by_label("Your message")).to_be_focused()
    page.keyboard.type(f"{GIFT_CARDS}\n")
    expect(suggestions(page).first).to_contain_text("Digital gift cards")
    assert GIFT_CARDS not in server.log()


def test_a_suggestion_or_a_silence_is_explained(page, server):
    set_variable(page, "name", "Ada")
    send(page, "Where is order 48213?")
    send(page, SHIPPED, "Look-up result")
    first = page.locator(".details").first
    expect(suggestions(page).first).to_contain_text("order 48213")
    expect(first).to_contain_text(re.compile(r"conversations\.jsonl, line \d+"))
    expect(first).to_contain_text(re.compile(r"It reports the result \(.*order: 48213"))

    press(page, "New conversation")
    send(page, "Where is order 48213?")
    send(page, json.dumps({**json.loads(SHIPPED), "status": "impounded"}), "Look-up result")
    expect(page.get_by_text("was ruled out by").first).to_contain_text("status: impounded")

    press(page, "New conversation")
    send(page, "could i buy a friend a gift voucher")
    expect(first).to_contain_text("Matched the example “Can I buy a gift voucher for a friend?”")
    expect(first).to_contain_text(f"From faq.csv, line {stored(server, 'gift-cards')['line']}")
    press(first, "Edit")
    press(page, "Remove")
    press(page.get_by_role("dialog", name="This changes what agents are offered"), "Remove")
    expect(page.get_by_text("A removed reply would have come first")).to_contain_text("Digital")

    press(page, "New conversation")
    send(page, "You will be hearing from my lawyer")
    expect(page.get_by_text("Silenced topic")).to_be_visible()


def test_a_wrong_suggestion_is_corrected_in_one_step(page, server):
    question = "Can I pick the wrapping paper myself?"
    send(page, question)
    press(page.locator(".details").first, "Wrong reply?")
    page.get_by_label("Or write a new reply").fill("We have three papers to choose from.")
    press(page, "Save")
    expect(suggestions(page).first).to_have_text("We have three papers to choose from.")
    expect(page.locator("#toast")).to_contain_text("now comes first")

    press(page.locator(".details").first, "Wrong reply?")
    page.keyboard.type("careers")
    page.get_by_label("Or write a new reply").fill("Typed first.")
    page.get_by_role("radio", name="Open roles").check()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("both picked a reply and written one")
    page.get_by_label("Or write a new reply").clear()
    page.get_by_role("radio", name="Open roles").check()
    press(page, "Save")
    expect(suggestions(page).first).to_contain_text("Open roles")
    assert listed(server, q="three papers") == []

    press(page, "New conversation")
    send(page, "Who won the football last night?")
    press(page, "Give it a reply")
    page.get_by_label("Or write a new reply").fill("I can only help with your order.")
    press(page, "Save")
    expect(suggestions(page).first).to_have_text("I can only help with your order.")


def test_a_correction_says_how_far_it_reaches_and_one_click_undoes_it(page, server):
    send(page, "Where is order 48213?")
    send(page, SHIPPED, "Look-up result")
    before = suggestions(page).first.text_content()
    press(page.locator(".details").first, "Wrong reply?")
    page.get_by_label("Or write a new reply").fill("DHL has it.")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("“{carrier} has it.” will take the place of")
    expect(page.get_by_role("alert")).to_contain_text("sample calls would get another")
    press(page, "Save anyway")
    expect(suggestions(page).first).to_have_text("DHL has it.")
    go(page, "History")
    latest = page.get_by_role("list", name="Changes").get_by_role("listitem").first
    expect(latest).to_contain_text("given a correction: {carrier} has it.")
    latest.get_by_role("button", name="Undo").dblclick()
    expect(latest).to_contain_text("deleted")
    expect(page.locator("#toast")).to_contain_text("Undone, for 1 reply")
    go(page, "Try it")
    expect(suggestions(page).first).to_have_text(before)


def test_a_sheet_is_reviewed_by_keyboard_and_never_leaves_the_browser(page, tmp_path):
    context = write_context(turns("Hi", 'A: Shall I, "Bo"?', "Go on"), {})
    with (sheet := tmp_path / "gaps.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows(
            [
                ["Week 12"],
                ["Approve", "Question", "Answer", "Context", "Note"],
                ["", "Go on", "Done;\nthanks.", context, "mine"],
                [],
                ["", MARKUP, "No.", "", ""],
                ["", "Any dogs?", "", "", ""],
            ]
        )
    go(page, "Review")
    page.on("request", lambda sent: pytest.fail(f"the page asked for {sent.url}"))
    page.locator("input[type=file]").set_input_files(sheet)
    row = page.get_by_role("region", name="Row")
    expect(row).to_contain_text('Agent: Shall I, "Bo"?')
    page.keyboard.press("y")
    expect(row).to_contain_text(MARKUP)
    assert is_tidy(page)
    page.keyboard.type("ny")
    expect(row).to_contain_text("Write the reply first")
    page.keyboard.type("=Yes, any\n")
    expect(row).to_contain_text("2 approved and 1 rejected")
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(saved := tmp_path / "saved.csv")
    corpus = read_corpus([saved])
    assert '"\'=Yes, any"' in saved.read_text() and '"mine"' in saved.read_text()
    assert [(each.text, each.examples) for each in corpus.answers] == [("=Yes, any", ["Any dogs?"])]
    assert [(each.answer.text, len(each.turns)) for each in corpus.corrected] == [
        ("Done;\nthanks.", 3)
    ]


def test_an_example_that_takes_questions_is_saved_only_after_a_warning(page, server):
    dialog = open_reply(page, "jobs", "Open roles")
    press(dialog, "Add example")
    page.keyboard.type(GIFT_CARDS)
    press(dialog, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text(re.compile("sell gift cards.*Now: Digital"))
    assert stored(server, "jobs")["examples"] == []
    press(dialog, "Save anyway")
    expect(dialog).to_have_count(0)
    assert stored(server, "jobs")["examples"] == [GIFT_CARDS]


def test_the_warning_names_the_questions_that_really_move(server):
    def firsts(questions):
        calls = (
            server.admin.post("/try/conversation", json={"messages": chat(q)}) for q in questions
        )
        return {
            q: call.json()["replies"][0]["reply"]["id"]
            for q, call in zip(questions, calls, strict=True)
        }

    own = stored(server, "gift-cards")["source_examples"]
    harmless = {"add": [{"text": "No.", "examples": ["May I bring my dog to the warehouse?"]}]}
    assert server.admin.post("/try/changes", json=harmless).json() == []
    changes = {"add": [{"text": "No.", "examples": ["do you sell gift cards"]}]}
    [warning] = server.admin.post("/try/changes", json=changes).json()
    assert set(firsts(own).values()) == {"gift-cards"}
    server.admin.patch("/replies", json=changes).raise_for_status()
    moved = {question for question, first in firsts(own).items() if first != "gift-cards"}
    assert moved and set(warning["questions"]) == {*moved, "do you sell gift cards"}


def test_two_people_do_not_overwrite_each_other_unknowingly(page, server):
    dialog = open_reply(page, "jobs", "Open roles")
    dialog.get_by_role("textbox", name="Reply").fill("Mine.")
    server.admin.patch("/replies/jobs", json={"text": "Theirs.", "examples": ["Any vacancies?"]})
    press(dialog, "Add example")
    page.keyboard.type("Are you recruiting staff?")
    dialog.get_by_role("button", name="Save").press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("Wording now: Theirs.")
    page.keyboard.press("Enter")
    dialog.get_by_role("button", name="Save anyway").dispatch_event("click", {"detail": 2})
    page.wait_for_timeout(300)
    assert stored(server, "jobs")["text"] == "Theirs."
    press(dialog, "Save anyway")
    expect(rows(page)).to_have_text(["Mine."])
    assert stored(server, "jobs")["examples"] == ["Any vacancies?", "Are you recruiting staff?"]

    page.get_by_role("checkbox", name="Select: Mine.").check()
    server.admin.patch("/replies/jobs", json={"text": "Theirs again."})
    press(page, "Remove")
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    expect(rows(page)).to_have_text(["Theirs again."])


def test_an_error_loses_nothing_and_labels_keep_their_types(page, server):
    metadata = {"rank": 3, "brands": ["moss", "fern"], "code": "007"}
    server.admin.patch("/replies/jobs", json={"metadata": metadata})
    dialog = open_reply(page, "fern", "Open roles")
    text = dialog.get_by_role("textbox", name="Reply")
    text.fill("Apply here, ")
    press(dialog, "Insert placeholder")
    page.keyboard.type("first_name")
    dialog.get_by_label("Value").first.fill("4")
    page.route("**/replies", lambda route: route.abort(), times=1)
    press(dialog, "Save")
    expect(dialog).to_contain_text("Cannot reach the server")
    for _ in range(3):  # and Playwright says no each time that the page asks to discard it
        page.keyboard.press("Escape")
    expect(text).to_have_value("Apply here, {first_name}")
    press(dialog, "Try again")
    expect(rows(page)).to_have_text(["Apply here, {first_name}"])
    assert stored(server, "jobs")["metadata"] == metadata | {"rank": 4}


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


def test_saving_a_removed_reply_promises_nothing_and_a_redraw_keeps_the_focus(page, server):
    server.admin.patch("/replies/jobs", json={"removed": True})
    go(page, "Replies")
    page.get_by_role("radio", name="Removed").check()
    expect(rows(page)).to_have_count(1)
    rows(page).click()
    page.get_by_role("textbox", name="Reply").fill("No roles are open.")
    press(page, "Save")
    expect(page.locator("#toast")).to_contain_text("Agents will not have it")
    expect(rows(page)).to_be_focused()
    server.admin.patch("/replies/jobs", json={"text": "One role is open."})
    page.get_by_role("searchbox").dispatch_event("input")
    expect(rows(page)).to_have_text(["One role is open."])
    expect(rows(page)).to_be_focused()


def test_usage_is_charted_and_sorted(page, server):
    counts = {"jobs": [40, 0, 0], "sales": [20, 10, 5], "care": [10, 9, 8]}
    server.admin.put("/usage", json={"counts": counts}).raise_for_status()
    jobs, sales, care = (stored(server, key)["text"] for key in counts)
    table = page.locator("tbody bdi")
    go(page, "Usage")
    expect(table).to_have_text([jobs, sales, care])
    widths = [part.bounding_box()["width"] for part in page.locator(".bar i").all()]
    assert [round(40 * width / widths[2]) for width in widths] == [0, 0, 40, 5, 5, 10, 1, 8, 1]
    page.get_by_role("button", name="Share sent").click()
    expect(table).to_have_text([care, sales, jobs])
    page.get_by_role("radio", name="Most edited").check()
    expect(table).to_have_text([care, sales])
    page.get_by_role("radio", name="Never sent").check()
    expect(table.first).to_have_text(jobs)


def test_markup_stays_text_and_every_section_fits_a_phone(page, server):
    question = "Do you sell <em>telescopes</em>?"
    new = {"text": MARKUP, "examples": [question], "metadata": {MARKUP: MARKUP}}
    key = server.admin.post("/replies", json=new).json()["id"]
    server.admin.put("/usage", json={"counts": {key: [3, 1, 1]}})
    page.set_viewport_size(PHONE)
    send(page, question)
    for section in ("Try it", "Usage", "History", "Replies"):
        go(page, section)
        expect(page.get_by_text(MARKUP).first).to_be_visible()
        assert is_tidy(page), section
    rows(page).first.click()
    expect(page.get_by_role("textbox", name="Reply")).to_have_value(MARKUP)
    assert is_tidy(page)


def test_a_release_with_clusters_answers_as_on_an_edge_and_rolls_back(page, server, big_release):
    before = server.release().partition("+")[0]
    server.publish(big_release)
    local = LocalRelease(big_release)
    for line in (EXAMPLES / "validation.jsonl").read_text().splitlines()[:8]:
        body = {"messages": json.loads(line)["messages"][:-1]}
        expected = local.respond(Request.of(RespondRequest(**body))).as_json()["replies"]
        tried = server.admin.post("/try/conversation", json=body).json()["replies"]
        assert [(r["text"], r["confidence"]) for r in tried] == [
            (r["text"], r["confidence"]) for r in expected
        ]

    page.set_viewport_size(PHONE)
    go(page, "Releases")
    expect(page.get_by_label("Live now")).to_contain_text(f"{local.index.manifest.replies:,}")
    page.get_by_text("replies would come back").click()
    expect(page.get_by_text("Digital gift cards")).to_be_visible()
    assert is_tidy(page)
    press(page, "Roll back to this")
    press(page, "Roll back")
    expect(page.get_by_label("Live now")).to_contain_text(before)
    assert server.release().startswith(before)
