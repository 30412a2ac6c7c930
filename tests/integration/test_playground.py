"""The playground, in a real browser against real services."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import chat

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ("background-networking", "component-update", "sync", "quic", "gpu")
LATE = "My parcel still hasn't arrived"
KEY = "playground-key"


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    assert program, "Chromium is missing: install it, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        arguments = [f"--disable-{feature}" for feature in QUIET]
        yield playwright.chromium.launch(executable_path=program, args=arguments)


@pytest.fixture
def page(browser):
    page = browser.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


@pytest.fixture(scope="module")
def server(module_stack, example_release):
    server = module_stack.server()
    server.publish(example_release)
    return server


@pytest.fixture(scope="module")
def edge(module_stack, server):
    return module_stack.edge(server)


def send(page, text):
    page.get_by_label("Your message").fill(text)
    page.get_by_role("button", name="Send").click()


def suggestions(page):
    return page.get_by_role("group", name="Suggested replies").get_by_role("button")


def turns(page):
    return page.get_by_role("log").locator("bdi")


def test_a_conversation_by_keyboard(page, server, edge):
    for reply in ("Any time.", "Glad to be of use."):  # so that there is a second to choose
        server.admin.post("/replies", json={"text": reply, "examples": ["Thanks for your help"]})
    edge.follow(server)
    first, second, *_ = edge.texts("Thanks for your help")
    page.goto(edge.url)
    expect(page.get_by_label("Your message")).to_be_focused()
    page.keyboard.type("Thanks for your help\n")
    expect(suggestions(page).first).to_contain_text(first)
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(turns(page)).to_have_text(["Thanks for your help", second])

    with page.expect_request("**/respond") as request:
        page.keyboard.type("Goodbye\n")
    assert request.value.post_data_json["messages"] == chat(
        "Thanks for your help", second, "Goodbye"
    )


def test_a_conversation_by_mouse_stays_on_the_edge(page, edge):
    answer, requested, complaints = edge.respond(LATE), [], []
    best = answer["replies"][0]
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))  # such as a blocked asset
    page.goto(edge.url)
    send(page, LATE)
    expect(suggestions(page).first).to_have_text(f"{best['text']}{best['confidence']:.0%}")
    expect(page.locator("#latency")).to_have_text(re.compile(r"[\d.]+ ms"))
    expect(page.locator("#scored")).to_have_text(str(answer["stats"]["scored"]))
    expect(page.locator("#release")).to_have_text(answer["release"])
    expect(page.locator("#cache")).to_contain_text("no clusters to fetch")

    suggestions(page).first.click()
    expect(turns(page)).to_have_text([LATE, best["text"]])
    page.get_by_role("button", name="New conversation").click()
    expect(turns(page)).to_have_count(0)
    send(page, "qwfp zxcv jklh")
    expect(page.get_by_role("status")).to_contain_text("No match")
    expect(suggestions(page)).to_have_count(0)

    assert set(requested) == {f"{edge.url}/{path}" for path in ("", "cache", "respond")}
    assert complaints == []


def test_markup_stays_text_and_fits_a_phone(page, server, edge):
    reply = f'<img src="x" onerror="document.title = 1"><em>Yes</em> {"w" * 120}'
    question = "Do you sell <em>telescopes</em>?"
    server.admin.post("/replies", json={"text": reply, "examples": [question]}).raise_for_status()
    edge.follow(server)
    overflow = "[...document.querySelectorAll('html, main, #log, #suggestions')]"
    overflow += ".filter((box) => box.scrollWidth > box.clientWidth).length"
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(edge.url)
    send(page, question)
    expect(suggestions(page).first).to_contain_text(reply)
    assert page.evaluate(overflow) == 0

    suggestions(page).first.click()
    expect(turns(page)).to_have_text([question, reply])
    expect(page.locator("img, em")).to_have_count(0)
    assert page.evaluate(overflow) == 0


def test_a_refused_message_goes_back_to_be_edited(page, edge):
    page.goto(edge.url)
    send(page, "a" * 32_001)
    expect(page.get_by_role("alert")).to_contain_text("at most 32000 characters")
    expect(page.get_by_label("Your message")).to_have_value("a" * 32_001)
    expect(turns(page)).to_have_count(0)


def test_from_a_locked_empty_edge_to_clusters_and_an_outage(page, stack, big_release):
    server = stack.server()
    edge = stack.edge(server, env={"REJOINDER_API_KEY": KEY}, ready=False)
    alert, cells = page.get_by_role("alert"), page.locator("#grid i")
    page.goto(edge.url)
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(alert).to_have_text("The edge refused that key.")
    page.keyboard.type(f"{KEY}\n")
    expect(alert).to_contain_text(re.compile("503.*the server has no release"))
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
    expect(page.locator("#fetches")).to_have_text(str(stats["fetches"]))

    page.get_by_role("button", name="Clear cache").click()
    expect(cells).to_have_class(["server"] * len(places))
    server.kill()
    send(page, "")
    expect(page.locator("#degraded")).to_have_text("Yes")
    edge.kill()
    send(page, "")
    expect(alert).to_have_text("Cannot reach the edge.")
