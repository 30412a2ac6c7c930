"""The element, the client and the demo's inbox, in a real browser and on other origins."""

import json
import re
import shutil
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from browsing import MARKUP, press, strict_page, suggestions
from embedding import (
    PANEL,
    converse,
    offer,
    run_beside,
    site,
    snippets,
    texts_on_undoing,
    typescript,
    wait_for_key,
    wait_until,
)
from harness import ROOT, environment, eventually
from rejoinder_cli.demo_inbox import serve_inbox
from stand_in_edge import STEPS, THANKS, TRACE, StandInEdge

API_KEY = "api-secret"
SHIPPING = "Standard shipping costs $4.95, and is free on orders over $50."
CREDIT = "You have $9 in store credit, Ada. It comes off your next order at checkout."
BOTH = "How much is shipping? And do you sell gift cards?"
BALANCE = "What is my credit balance?"
TELESCOPES = "Do you sell telescopes?"
TYPE_CHECK = "node_modules/.bin/tsc --noEmit --strict --module nodenext --lib es2022,dom"
BUNDLE = "node_modules/.bin/esbuild --bundle --minify --format=esm"

expect.set_options(timeout=20_000)


@pytest.fixture
def page(browser):
    with strict_page(browser, ("http://127.0.0.1:", "https://static.zdassets.com/")) as page:
        yield page


@pytest.fixture
def reports(page):
    """The bodies that the page sends to /feedback."""
    sent = []
    page.on("request", lambda r: r.url.endswith("/feedback") and sent.append(r.post_data_json))
    return sent


@pytest.fixture(scope="module")
def server(module_stack, example_release):
    server = module_stack.serving(example_release)
    server.admin.post("/replies", json={"text": MARKUP, "examples": [TELESCOPES]})
    return server


@pytest.fixture(scope="module")
def edge(module_stack, server):
    return module_stack.edge(server, env={"REJOINDER_API_KEY": API_KEY})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for name in ("hosts", "javascript"):
        shutil.copytree(ROOT / "tests" / name, folder, dirs_exist_ok=True)
    return folder


@pytest.fixture(scope="module")
def origin(folder):
    with site(folder) as origin:
        yield origin


@pytest.fixture(scope="module")
def values(edge, origin):
    """What stands in for the docs' examples."""
    values = {"https://edge.example": edge.url, "https://desk.example": origin}
    key = run_beside(edge, snippets("embedding.md", "sh", values)[0])
    return values | {"APP_KEY": wait_for_key(edge, key), "PATH_TO_REJOINDER": ROOT}


@pytest.fixture
def visit(page, folder, origin, values):
    """Opens the docs' page, whose form is kept from leaving it."""

    def visit(box=None):
        [html] = snippets("embedding.md", "html", values)
        html = re.sub("<textarea.*</textarea>", box, html) if box else html
        stay = "<script>onsubmit = (event) => event.preventDefault()</script>"
        (folder / "own.html").write_text(f"<!doctype html><meta charset=utf-8>{html}{stay}")
        page.goto(f"{origin}/own.html?{bool(box)}")
        expect(offer(page, SHIPPING)).to_be_visible()
        return page.get_by_label("Reply", exact=True)

    return visit


def outcomes(page, reports, count):
    wait_until(page, lambda: len(reports) >= count)
    return [(report["sent"], report["edited"]) for report in reports]


def test_typing_narrows_and_undo_works(page, visit, reports):
    box = visit()
    box.press_sequentially("Standard s")
    expect(suggestions(page)).to_have_text([SHIPPING])
    page.keyboard.press("Alt+1")
    expect(box).to_have_value(SHIPPING)
    page.keyboard.press("Control+z")
    expect(box).to_have_value("Standard s")
    offer(page, SHIPPING).click()
    expect(box).to_have_value(SHIPPING)
    assert reports == []

    press(page, "Send")
    page.wait_for_timeout(300)  # as a page would that clears its box once its server has answered
    box.clear()
    converse(page, 1042, BOTH, SHIPPING, BALANCE)
    expect(offer(page, "store credit").first).to_be_visible()
    assert outcomes(page, reports, 1) == [("shipping-cost", False)]


@pytest.mark.parametrize(
    ("sent", "outcome"),
    [
        (SHIPPING.replace("Standard", "Our"), ("shipping-cost", True)),
        (f"Hello! {SHIPPING}", ("shipping-cost", False)),
        ("Let me ask a colleague.", (None, False)),
    ],
)
def test_a_reply_that_was_changed_or_dropped_is_reported_so(page, visit, reports, sent, outcome):
    visit()
    offer(page, SHIPPING).click()
    converse(page, 1042, BOTH, sent)
    assert outcomes(page, reports, 1) == [outcome]


def test_coming_back_to_a_turn_does_not_count_it_again(page, visit, reports):
    visit()
    for _ in range(2):
        converse(page, 7, "You will be hearing from my lawyer")
        expect(page.get_by_role("status")).to_contain_text("it may be about legal action")
        converse(page, 1042, BOTH)
        expect(offer(page, SHIPPING)).to_be_visible()
    converse(page, 1042, BOTH, SHIPPING)
    assert outcomes(page, reports, 2) == [(None, False), ("shipping-cost", False)]
    assert "shipping-cost" in reports[0]["shown"] and reports[1]["shown"] == []


@pytest.mark.parametrize("box", [None, '<div id="reply" aria-label="Reply" contenteditable></div>'])
def test_blanks_are_marked_and_filled_in_by_keyboard(page, visit, reports, box):
    editor = visit(box)
    page.evaluate("addEventListener('rejoinder-unfilled', (event) => { told = event.detail })")
    converse(page, 7, BALANCE)
    expect(suggestions(page).first.locator("mark")).to_have_text(["{credit}", "{name}"])
    editor.press_sequentially("You h")
    expect(suggestions(page).first).to_contain_text("You have {credit}")
    page.locator(PANEL).evaluate("(panel) => panel.refresh()")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.evaluate("told") == ["credit", "name"]
    assert page.evaluate("document.forms[0].checkValidity()") == bool(box)
    expect(page.get_by_role("status")).to_contain_text("Fill in before sending: credit name")
    for key in ("Tab", "Shift+Tab", *"$9", "Tab", *"Ada"):
        page.keyboard.press(key)
    assert editor.evaluate("(box) => box.value ?? box.innerText") == CREDIT
    assert page.evaluate("told") == []
    page.keyboard.press("Tab")
    expect(editor).not_to_be_focused()
    converse(page, 7, BALANCE, CREDIT)
    assert outcomes(page, reports, 2)[1:] == [("credit-balance", False)]


def test_a_late_answer_for_another_conversation_is_never_shown(page, visit):
    visit()
    page.locator(PANEL).evaluate("""(panel) => {
      window.held = [];  // a client that ignores its signal, as if the answer were already here
      const respond = () => new Promise((answer) => held.push(answer));
      panel.client = { respond, async feedback() {} };
    }""")
    for id in (1, 2):
        converse(page, id, BALANCE)
        assert suggestions(page).count() == 0
        page.wait_for_function(f"held.length === {id}")
    page.evaluate("""async () => {
      const answer = (id) => ({ replies: [{ id, ids: [id], text: `For ${id}` }] });
      for (const id of [2, 1]) await held[id - 1](answer(id));
    }""")
    expect(suggestions(page)).to_have_text(["For 2"])
    page.wait_for_timeout(50)
    assert suggestions(page).all_inner_texts() == ["For 2"]


def test_it_keeps_out_of_the_way_of_an_outage_and_comes_back(page, visit, edge):
    box = visit()
    edge.kill()
    with page.expect_event("requestfailed"):
        box.fill("Standard")
    expect(page.locator(PANEL)).to_be_hidden()
    expect(box).to_be_focused()
    edge.restart()
    expect(offer(page, SHIPPING)).to_be_visible()


def test_the_focus_stays_on_its_reply_when_the_list_is_redrawn(page, visit):
    box = visit()
    button = page.get_by_role("button", name=SHIPPING)
    button.focus()
    page.locator(PANEL).evaluate("(panel) => panel.refresh()")
    expect(button).to_be_focused()
    page.keyboard.press("Escape")
    expect(suggestions(page)).to_have_count(0)
    expect(box).to_be_focused()


def test_markup_stays_text_in_a_narrow_dark_page_that_runs_right_to_left(page, visit):
    page.set_viewport_size({"width": 300, "height": 600})
    box = visit('<div id="reply" aria-label="Reply" contenteditable></div>')
    page.evaluate("document.dir = 'rtl'; document.documentElement.style.colorScheme = 'dark'")
    converse(page, 7, TELESCOPES)
    text, key = offer(page, MARKUP), page.get_by_text("Alt+1")
    expect(text).to_have_css("color", "rgb(255, 255, 255)")
    assert key.bounding_box()["x"] < text.bounding_box()["x"]
    assert page.evaluate("document.documentElement.scrollWidth") == 300
    text.click()
    expect(box).to_have_text(MARKUP)
    assert not page.locator("img, em").count()


@pytest.fixture(scope="module")
def inbox(edge):
    with serve_inbox(edge.url, edge.folder / "app-keys.json") as inbox:
        wait_for_key(edge, httpx.get(f"{inbox}/settings.json", trust_env=False).json()["app-key"])
        yield inbox


def test_the_demo_inbox_stays_with_a_customer_and_counts_what_is_sent(page, server, inbox):
    def times_sent():
        return server.admin.get("/replies/student-discount").json()["usage"]["sent"]

    page.clock.install()
    page.goto(inbox)
    expect(page.get_by_role("navigation").get_by_role("button")).to_have_count(5)
    while page.locator("#customer").inner_text() != "Dev":
        press(page, "Close conversation")
    offer(page, "Students get").click()
    page.keyboard.press("Enter")
    page.clock.run_for(10_000)
    expect(page.locator("#customer")).to_have_text("Dev")
    assert eventually(times_sent) == 1

    box = page.get_by_label("Reply", exact=True)
    box.press_sequentially("Bye, Dev")
    box.clear()
    press(page, "Close conversation")
    expect(page.locator("#customer")).to_have_text("Maya")
    assert texts_on_undoing(box) == {""}


def test_an_inbox_that_loads_during_an_outage_comes_to_life(page, edge, inbox):
    edge.kill()
    try:
        page.goto(inbox)
        page.get_by_role("button", name="Mateo").click()
        expect(page.get_by_role("status")).to_contain_text("Cannot reach the edge.")
    finally:
        edge.restart()
    expect(offer(page, SHIPPING)).to_be_visible()
    expect(page.get_by_text("Cannot reach the edge.")).to_have_count(0)


@pytest.fixture(scope="module")
def npm(folder, edge, values):
    """Runs a command in a project that has installed the package as the docs say."""
    env = environment({"EDGE": edge.url, "REJOINDER_API_KEY": API_KEY})
    env |= {f"npm_config_{name}": "false" for name in ("audit", "fund", "update_notifier")}
    env["npm_config_ignore_scripts"] = "true"

    def run(command):
        done = subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout.decode()

    run(snippets("embedding.md", "sh", values)[1])
    return run


@pytest.mark.slow
def test_the_client_runs_in_node(npm, folder, edge, values):
    (folder / "example.js").write_text(*snippets("embedding.md", "js", values))
    assert npm("node example.js") == f"{SHIPPING}\n"
    (folder / "served.js").write_text(edge.client().get("/embed/rejoinder.js").text)
    npm("node client.test.js")


def test_the_package_has_the_version_and_the_types_of_the_api(npm, folder, edge):
    schema = edge.http.get("/openapi.json").json()
    package = json.loads((folder / "node_modules/rejoinder/package.json").read_text())
    assert package["version"] == schema["info"]["version"]
    models = schema["components"]["schemas"]
    fields = typescript({"properties": models, "required": models})
    (folder / "schema.d.ts").write_text(f"export interface Schemas {fields}")
    npm(f"{TYPE_CHECK} types.ts")


def test_react(npm, page, folder, origin, values, reports):
    (folder / "ReplyBox.tsx").write_text(*snippets("embedding.md", "tsx", values))
    npm(f"{TYPE_CHECK} --jsx react-jsx ReplyBox.tsx")
    npm(f"{BUNDLE} desk.jsx --jsx=automatic --outfile=desk.js")
    html = "<!doctype html><main></main><script type=module src=desk.js></script>"
    (folder / "react.html").write_text(html)
    page.goto(f"{origin}/react.html")
    box, send = page.get_by_label("Reply", exact=True), page.get_by_role("button", name="Send")
    offer(page, "store credit, Ada").click()
    expect(send).to_be_disabled()
    page.keyboard.type("$")

    press(page, "Bob")
    expect(offer(page, "store credit, Bob")).to_be_visible()
    assert texts_on_undoing(box) == {""}
    press(page, "Ada")
    expect(box).to_have_value(CREDIT.replace("$9", "$"))
    box.fill(CREDIT)
    send.click()
    expect(page.locator("output")).to_have_text(CREDIT)
    wait_until(page, lambda: any(report["sent"] for report in reports))
    assert (reports[-1]["sent"], reports[-1]["edited"]) == ("credit-balance", False)


@pytest.fixture(scope="module")
def editors(npm):
    npm(f"{BUNDLE} editors.js --outfile=editors.bundle.js")


@pytest.mark.slow
@pytest.mark.parametrize("library", ["lexical", "quill", "prosemirror"])
def test_editor_libraries(page, editors, folder, origin, values, library):
    def has(text):
        wait_until(page, lambda: page.evaluate("written()").replace("\n\n", "\n") == text)

    [html] = snippets("embedding.md", "html", values)
    html = re.sub("<textarea.*</textarea>", '<div id="reply"></div>', html)
    script = "<script type=module src=editors.bundle.js></script>"
    (folder / "editors.html").write_text(f"<!doctype html><meta charset=utf-8>{html}{script}")
    edge = StandInEdge(page)
    edge.suggestions = [{"thanks": THANKS}, {"trace": TRACE}, {"steps": STEPS}]
    edge.suggestions.append({"code": "Use {code} by {day}."})
    page.goto(f"{origin}/editors.html#{library}")

    offer(page, THANKS).click()  # before the editor has ever had the focus
    has(THANKS)
    page.keyboard.type(" I wi")
    expect(suggestions(page)).to_have_text([TRACE])
    page.keyboard.press("Tab")
    has(f"{THANKS} {TRACE}")
    page.keyboard.press("Enter")
    offer(page, "To reset it").click()
    turn = f"{THANKS} {TRACE}\n" + STEPS.replace("\n\n", "\n")
    has(turn)

    offer(page, "Use {code}").click()
    press(page, "Send")  # which would leave the page
    expect(page.get_by_role("status")).to_contain_text("Fill in before sending: code day")
    for key in (*"X1", "Tab", *"May"):
        page.keyboard.press(key)
    has(f"{turn} Use X1 by May.")
    converse(page, 1042, BOTH, page.evaluate("written()"))
    wait_until(page, lambda: len(edge.sent()) == 4)
    assert not any(edge.sent().values())

    converse(page, 7, BALANCE)
    for key in ("Control+a", "Delete", *"/ret", "Enter"):
        page.keyboard.press(key)
    has("Send it back within 30 days.")
    page.keyboard.press("Control+z")
    wait_until(page, lambda: "Send it back" not in page.evaluate("written()"))
