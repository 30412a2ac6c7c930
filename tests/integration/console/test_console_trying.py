"""Trying a conversation in the console, and correcting it."""

import json
import re

from playwright.sync_api import expect

from browsing import (
    SHIPPED,
    press,
    send,
    set_variable,
    suggestions,
)
from consoles import go, listed, open_reply, stored
from harness import chat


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


def test_a_corrections_conversation_is_shown_with_its_reply_and_in_the_history(page, server):
    question = "Can I pick the <em>wrapping paper</em> myself?"
    server.admin.post("/corrections", json={"messages": chat(question), "reply": "jobs"})
    go(page, "History")
    expect(page.get_by_role("list", name="Changes")).to_contain_text(question)
    expect(open_reply(page, "jobs", "Open roles")).to_contain_text(f"Customer: {question}")


def test_the_look_up_boxs_own_example_gets_a_reply(page):
    page.get_by_role("radio", name="Look-up result").check()
    example = page.get_by_label("Your message").get_attribute("placeholder")
    send(page, example, "Look-up result")
    expect(page.get_by_role("alert")).to_contain_text("Write the customer's message first")
    send(page, "Where is my order?")
    send(page, example, "Look-up result")
    expect(suggestions(page).first).to_contain_text("order 48213")


def test_the_owner_confirms_placeholders_and_is_stopped_at_a_customers_details(page, server):
    send(page, "Where is order 48213? Mail me at zofia@example.org")
    send(page, SHIPPED, "Look-up result")
    press(page.locator(".details").first, "Wrong reply?")
    written = page.get_by_label("Or write a new reply")
    written.fill("I will tell zofia@example.org by Friday.")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("repeats this customer's details")
    written.fill("I will tell you by Friday.")
    page.get_by_role("checkbox", name="Friday becomes {eta}").check()
    press(page, "Save")
    press(page, "Save anyway")
    expect(suggestions(page).first).to_have_text("I will tell you by Friday.")
    assert [reply["text"] for reply in listed(server, edited=True)] == ["I will tell you by {eta}."]


def test_a_correction_is_widened_from_the_near_calls(page, server):
    send(page, "Can I pay with a gift card?")
    press(page.locator(".details").first, "Wrong reply?")
    page.get_by_label("Or write a new reply").fill("Ask us about those.")
    press(page, "Widen to near calls")
    page.get_by_role("checkbox", name="Customer:").first.check()
    press(page, "Save")
    expect(suggestions(page).first).to_have_text("Ask us about those.")
    assert listed(server, q="Ask us about those")[0]["corrections"] == 2
