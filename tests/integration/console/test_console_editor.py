"""Changing one reply in the console."""

import re

from playwright.sync_api import expect

from browsing import (
    SHIPPED,
    press,
    send,
    set_variable,
    suggestions,
)
from consoles import GIFT_CARDS, go, listed, open_reply, rows, stored
from harness import chat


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


def test_two_peoples_changes_to_labels_both_stay(page, server):
    labels = {"topic": "company", "team": "web", "old": "a", "stale": "b"}
    server.admin.patch("/replies/jobs", json={"metadata": labels})
    dialog = open_reply(page, "jobs", "Open roles")
    theirs = {"topic": "careers", "team": "web", "old": "a", "brand": "moss"}
    server.admin.patch("/replies/jobs", json={"metadata": theirs})
    dialog.get_by_label("Value").nth(1).fill("people")
    dialog.get_by_role("button", name="Drop this label").nth(2).click()
    press(dialog, "Save")
    press(dialog, "Save anyway")
    expect(dialog).to_have_count(0)
    merged = {"topic": "careers", "team": "people", "brand": "moss"}
    assert stored(server, "jobs")["metadata"] == merged


def lose_next_answer(page):
    def save_and_hang_up(route):
        route.fetch()
        route.abort()

    page.route("**/replies", save_and_hang_up, times=1)


def test_a_save_that_is_retried_after_a_lost_answer_is_one_change(page, server):
    def save_twice(text):
        dialog = page.get_by_role("dialog")
        dialog.get_by_role("textbox", name="Reply").fill(text)
        lose_next_answer(page)
        press(dialog, "Save")
        expect(dialog).to_contain_text("Cannot reach the server")
        press(dialog, "Try again")
        expect(dialog).to_have_count(0)

    def undo_latest():
        go(page, "History")
        change = page.get_by_role("list", name="Changes").get_by_role("listitem").first
        press(change, "Undo")
        expect(page.locator("#toast")).to_contain_text("Undone, for 1 reply")

    go(page, "Replies")
    press(page, "Add a reply")
    save_twice("Zebras are on floor 1.")
    undo_latest()
    assert listed(server, q="zebras") == []

    open_reply(page, "jobs", "Open roles")
    save_twice("No roles are open.")
    undo_latest()
    assert stored(server, "jobs")["text"].startswith("Open roles")


def test_an_addition_that_is_reworded_after_a_lost_answer_is_one_reply(page, server):
    go(page, "Replies")
    press(page, "Add a reply")
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("textbox", name="Reply").fill("Zebras are on flor 1.")
    lose_next_answer(page)
    press(dialog, "Save")
    expect(dialog).to_contain_text("Cannot reach the server")
    dialog.get_by_role("textbox", name="Reply").fill("Zebras are on floor 1.")
    press(dialog, "Save")
    expect(dialog).to_contain_text("saved after all")
    press(dialog, "Save anyway")
    expect(dialog).to_have_count(0)
    assert [reply["text"] for reply in listed(server, q="zebras")] == ["Zebras are on floor 1."]


def test_a_placeholder_that_is_added_to_a_logged_reply_is_left_for_the_agent(page):
    send(page, "Where is order 48213?")
    send(page, SHIPPED, "Look-up result")
    press(page.locator(".details").first, "Edit")
    text = page.get_by_role("dialog").get_by_role("textbox", name="Reply")
    text.fill(f"{text.input_value()} Its tracking code is {{tracking}}.")
    press(page, "Save")
    expect(suggestions(page).first).to_contain_text("on Friday. Its tracking code is {tracking}.")
    expect(page.get_by_text("No value for tracking")).to_be_visible()
    set_variable(page, "tracking", "JD01")
    expect(suggestions(page).first).to_contain_text("Its tracking code is JD01.")


def test_history_offers_no_undo_from_its_last_visit_while_it_loads(page, server):
    server.admin.delete("/replies/jobs").raise_for_status()
    changes = page.get_by_role("list", name="Changes", include_hidden=True)
    go(page, "History")
    expect(changes.get_by_role("button", name="Undo")).not_to_have_count(0)
    go(page, "Replies")
    expect(changes).to_have_count(0)

    page.route(re.compile("/changes"), lambda route: None)  # never answered
    with page.expect_request(re.compile("/changes")):
        go(page, "History")
    expect(changes).to_be_empty()
