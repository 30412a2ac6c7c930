"""The playground, in a real browser against real services."""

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
    turns,
)
from harness import chat, chromium

LATE = "My parcel still hasn't arrived"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with strict_page(browser) as page:
        yield page


@pytest.fixture(scope="module")
def server(module_stack, example_release):
    server = module_stack.server()
    server.publish(example_release)
    return server


@pytest.fixture(scope="module")
def edge(module_stack, server):
    return module_stack.edge(server)


def figure(page, name):
    return page.locator(f"dt:text-is('{name}') + dd")


def test_a_conversation_by_keyboard(page, server, edge):
    for reply in ("Any time.", "Glad to be of use."):  # so that there is a second to choose
        server.admin.post("/replies", json={"text": reply, "examples": ["Thanks for your help"]})
    edge.follow(server)
    first, second, *_ = edge.texts("Thanks for your help")
    page.goto(edge.url)
    expect(page.get_by_label("Your message")).to_be_focused()
    page.keyboard.type("Thanks for your help\n")
    expect(suggestions(page).first).to_have_text(first)
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(turns(page)).to_have_text(["Thanks for your help", second])

    with page.expect_request("**/respond") as request:
        page.keyboard.type("Goodbye\n")
    expected = chat("Thanks for your help", second, "Goodbye")
    assert request.value.post_data_json["messages"] == expected


def test_figures_belong_to_the_conversation_and_silences_are_told_apart(page, edge):
    answer = edge.respond(LATE)
    policy = page.goto(edge.url).headers["content-security-policy"]
    assert "script-src 'self';" in policy and "unsafe" not in policy
    send(page, LATE)
    expect(figure(page, "Time")).to_have_text(re.compile(r"[\d.]+ ms"))
    expect(figure(page, "Compared")).to_have_text(f"{answer['stats']['scored']:,}")
    expect(page.get_by_label("On this device")).to_contain_text(answer["release"])

    for message, title in (
        ("qwfp zxcv jklh", "Could not read this"),
        ("Who won the football last night?", "No good match"),
        ("You will be hearing from my lawyer", "Silenced topic"),
    ):
        press(page, "New conversation")
        expect(turns(page)).to_have_count(0)
        expect(page.locator("dd")).to_have_count(0)
        send(page, message)
        expect(page.get_by_role("status").first).to_contain_text(title)
        expect(suggestions(page)).to_have_count(0)


def test_variables_look_ups_and_a_draft(page, edge):
    page.goto(edge.url)
    send(page, "What is my credit balance?")
    expect(page.get_by_text("No value for credit, name.")).to_be_visible()
    set_variable(page, "name", "Ada")
    expect(suggestions(page).first).to_contain_text("{credit} in store credit, Ada.")

    press(page, "New conversation")
    send(page, "Where is order 48213?")
    send(page, SHIPPED, "Look-up result")
    expect(suggestions(page).first).to_contain_text("Ada: order 48213 is on its way with DHL")

    press(page, "New conversation")
    send(page, "Do you sell gift cards?")
    expect(suggestions(page).first).to_contain_text("Digital gift cards")
    page.get_by_label("Your own reply").fill("choose")
    expect(suggestions(page)).to_have_text([re.compile("^Choose gift wrap")])
    page.keyboard.type(" any colour")
    expect(page.get_by_role("status").first).to_contain_text("No reply starts that way")
    page.keyboard.press("Enter")
    expect(turns(page).last).to_have_text("choose any colour")


def test_markup_stays_text_and_fits_a_phone(page, server, edge):
    question = "Do you sell <em>telescopes</em>?"
    server.admin.post("/replies", json={"text": MARKUP, "examples": [question]}).raise_for_status()
    edge.follow(server)
    page.set_viewport_size(PHONE)
    page.goto(edge.url)
    send(page, question)
    expect(suggestions(page).first).to_have_text(MARKUP)
    assert is_tidy(page)

    suggestions(page).first.click()
    expect(turns(page)).to_have_text([question, MARKUP])
    assert is_tidy(page)


def test_a_refused_message_goes_back_to_be_edited(page, edge):
    page.goto(edge.url)
    send(page, "a" * 32_001)
    expect(page.get_by_role("alert")).to_contain_text("at most 32000 characters")
    expect(page.get_by_label("Your message")).to_have_value("a" * 32_001)
    expect(turns(page)).to_have_count(0)


def test_a_call_that_hangs_can_be_retried(page, edge):
    held = []
    page.goto(edge.url)
    page.route("**/respond", lambda route: route.continue_() if held else held.append(route))
    send(page, LATE)
    expect(page.locator(".chat")).to_contain_text("Waiting for the edge")
    press(page.locator(".chat"), "Try again")
    expect(suggestions(page)).to_have_text(edge.texts(LATE))
    expect(page.locator(".chat .waiting")).to_have_count(0)


def test_from_a_locked_empty_edge_to_clusters_and_an_outage(page, stack, big_release):
    server = stack.server()
    edge = stack.edge(server, env={"REJOINDER_API_KEY": "the-key"}, ready=False)
    device, cells = page.get_by_label("On this device"), page.locator(".grid i")
    page.goto(edge.url)
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type("“the-key”\n")
    expect(page.get_by_role("dialog")).to_contain_text("refused. It has the character “")
    page.keyboard.type("the-key\n")
    expect(device.get_by_role("alert")).to_contain_text("the server has no release")
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    assert page.evaluate("sessionStorage.length") == 0

    server.publish(big_release)
    edge.ready()
    with page.expect_response("**/respond") as response:
        send(page, LATE)
    stats = response.value.json()["stats"]
    assert stats["fetches"] > 0
    places = edge.http.get("/cache").json()["clusters"]
    marked = [place + " used" * (i in stats["clusters"]) for i, place in enumerate(places)]
    expect(cells).to_have_class(marked)
    expect(figure(page, "Downloaded")).to_contain_text("kB")
    press(page, "New conversation")
    expect(cells).to_have_class(places)

    press(page, "Clear cache")
    expect(cells).to_have_class(["server"] * len(places))
    server.kill()
    send(page, LATE)
    expect(figure(page, "Search")).to_have_text("Incomplete")
    edge.kill()
    send(page, "Hello?")
    expect(page.locator(".chat").get_by_role("alert")).to_contain_text("Cannot reach the edge.")
    expect(turns(page)).to_have_text([LATE, "Hello?"])
