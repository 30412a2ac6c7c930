"""The element, the client and the desks' pages, in a real browser and on other origins."""

import json
import re
import shutil
import subprocess
import zipfile

import pytest
from playwright.sync_api import expect

from browsing import MARKUP, press, strict_page, suggestions
from embedding import run_beside, site, snippets, typescript, wait_for_key
from harness import ROOT, chat, environment, eventually
from rejoinder_cli.demo_inbox import serve_inbox

API_KEY = "api-secret"
SHIPPING = "Standard shipping costs $4.95, and is free on orders over $50."
GIFT_CARDS = (
    "Digital gift cards are available from $10 to $200. They arrive by email and never expire."
)
CREDIT = "You have $9 in store credit, Ada. It comes off your next order at checkout."
BOTH = "How much is shipping? And do you sell gift cards?"
BALANCE = "What is my credit balance?"
TELESCOPES = "Do you sell telescopes?"
PANEL = "rejoinder-suggestions"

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


def offer(place, text):
    return suggestions(place).filter(has_text=text)


def converse(page, id, *texts):
    conversation = {"id": id, "messages": chat(*texts)}
    page.locator(PANEL).evaluate("(panel, given) => { panel.conversation = given }", conversation)


def outcomes(page, reports, count):
    eventually(lambda: page.wait_for_timeout(10) or len(reports) >= count)
    return [(report["sent"], report["edited"]) for report in reports]


def test_typing_narrows_replies_combine_and_undo_works(page, visit, reports):
    box = visit()
    box.press_sequentially("standard s")
    expect(suggestions(page)).to_have_text([SHIPPING])
    page.keyboard.press("Alt+1")
    expect(box).to_have_value(SHIPPING)
    page.keyboard.press("Control+z")
    expect(box).to_have_value("standard s")
    box.fill(SHIPPING[:-9])  # most of a reply that was chosen before
    offer(page, SHIPPING).click()
    offer(page, GIFT_CARDS).click()
    expect(box).to_have_value(f"{SHIPPING} {GIFT_CARDS}")
    assert reports == []

    press(page, "Send")
    page.wait_for_timeout(300)  # as a page would that clears its box once its server has answered
    box.clear()
    converse(page, 1042, BOTH, f"{SHIPPING} {GIFT_CARDS}", BALANCE)
    expect(offer(page, "store credit").first).to_be_visible()
    assert sorted(outcomes(page, reports, 2)) == [("gift-cards", False), ("shipping-cost", False)]
    shown = [id for report in reports for id in report["shown"]]
    assert len(shown) == len(set(shown))


@pytest.mark.parametrize(
    ("sent", "outcome"),
    [
        (SHIPPING.replace("Standard", "Our"), ("shipping-cost", True)),
        (f"Hello! {SHIPPING}", ("shipping-cost", True)),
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
        expect(page.get_by_role("status")).to_have_text("No suggestion for this message.")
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
    editor.press_sequentially("Hi!\nyou h")
    expect(suggestions(page)).to_have_count(1)
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.evaluate("told") == ["credit", "name"]
    assert page.evaluate("document.forms[0].checkValidity()") == bool(box)
    expect(page.get_by_role("status")).to_contain_text("Fill in before sending: credit name")
    for key in ("Tab", "Shift+Tab", *"$9", "Tab", *"Ada"):
        page.keyboard.press(key)
    assert editor.evaluate("(box) => box.value ?? box.innerText") == f"Hi!\n{CREDIT}"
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
      for (const id of [2, 1]) await held[id - 1]({ replies: [{ id, text: `For ${id}` }] });
    }""")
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


def test_chatwoot(page, edge, origin, values, reports):
    values = values | {"https://chatwoot.example": origin}
    key = run_beside(edge, snippets("chatwoot.md", "sh", values)[0])
    [address] = snippets("chatwoot.md", "text", values | {"APP_KEY": wait_for_key(edge, key)})
    messages = [
        {"message_type": 0, "content": BALANCE, "private": False},
        {"message_type": 1, "content": "A private note", "private": True},
        {"message_type": 2, "content": "Assigned to Sam", "private": False},
        {"message_type": 3, "content": "Give us your e-mail", "private": False},
    ]
    context = {
        "conversation": {"id": 5, "messages": messages},
        "contact": {"name": "Ada King"},
        "currentAgent": {"name": "Sam Lee"},
    }
    page.goto(f"{origin}/chatwoot.html")
    with page.expect_request("**/respond") as asked:
        page.evaluate("([given, src]) => { context = given; frame.src = src }", [context, address])
    assert asked.value.post_data_json["messages"] == chat(BALANCE)
    assert asked.value.post_data_json["variables"]["agent_name"] == "Sam"
    app = page.frame_locator("iframe")
    offer(app, "store credit, Ada").click()
    page.keyboard.press("Enter")
    expect(app.get_by_text("Copied.")).to_have_count(0)
    page.keyboard.type("$9\n")
    expect(app.get_by_text("Copied.")).to_be_visible()
    page.get_by_label("Chatwoot's reply box").press("Control+v")
    expect(page.get_by_label("Chatwoot's reply box")).to_have_value(CREDIT)

    more = [{"message_type": 1, "content": CREDIT}, {"message_type": 0, "content": BOTH}]
    page.evaluate("(more) => context.conversation.messages.push(...more)", more)
    expect(offer(app, SHIPPING)).to_be_visible()
    assert outcomes(page, reports, 1) == [("credit-balance", False)]

    # Anyone but the stated parent is ignored: here, the page itself.
    forged = json.dumps({"event": "appContext", "data": context | {"conversation": {"id": 6}}})
    heard = """(panel, forged) => new Promise((resolve) => {
      addEventListener("message", ({ data }) => data === forged && resolve(panel.conversation.id));
      postMessage(forged, "*");
    })"""
    assert app.locator(PANEL).evaluate(heard, forged) == 5


def test_zendesk(page, edge, folder, origin, tmp_path, reports):
    def entry(role, channel, html):
        message = {"content": html, "contentType": "text/html"}
        return {"author": {"role": role}, "channel": {"name": channel}, "message": message}

    with site(tmp_path) as hosting:
        values = {"https://edge.example": edge.url, "https://*.apps.zdusercontent.com": hosting}
        values["rejoinder-zendesk.zip"] = tmp_path / "app.zip"
        key = wait_for_key(edge, run_beside(edge, snippets("zendesk.md", "sh", values)[0]))
        zipfile.ZipFile(tmp_path / "app.zip").extractall(tmp_path)
        manifest = json.loads((tmp_path / "manifest.json").read_text())
        assert (tmp_path / f"translations/{manifest['defaultLocale']}.json").exists()
        assert not any(each["secure"] for each in manifest["parameters"])
        settings = {each["name"]: each.get("default", key) for each in manifest["parameters"]}
        ticket = {"ticket.id": 5, "ticket.requester.name": "Ada King", "currentUser.name": "Sam"}
        ticket["ticket.conversation"] = [
            entry("end-user", "email", f"<p>{BOTH}</p>"),
            entry("agent", "internal", "<p>An internal note</p>"),
        ]
        url = f"{hosting}/{manifest['location']['support']['ticket_sidebar']['url']}"
        page.route("**/zaf_sdk.min.js", lambda route: route.fulfill(path=folder / "zaf_sdk.js"))
        page.goto(f"{origin}/zendesk.html")
        with page.expect_request("**/respond") as asked:
            start = "([given, url]) => { Object.assign(window, given); frame.src = url }"
            page.evaluate(start, [{"settings": settings, "ticket": ticket}, url])
    assert asked.value.post_data_json["messages"] == chat(BOTH)
    app, editor = page.frame_locator("iframe"), page.locator("#editor")

    def go_on(sent, question):
        more = [entry("agent", "email", sent), entry("end-user", "email", question)]
        page.evaluate("(more) => ticket['ticket.conversation'].push(...more)", more)
        editor.clear()
        page.evaluate("tell({ event: 'ticket.conversation.changed' })")

    editor.press_sequentially("Standard shi")
    expect(suggestions(app)).to_have_text([SHIPPING])
    offer(app, SHIPPING).click()
    offer(app, GIFT_CARDS).click()
    expect(editor).to_have_text(f"{SHIPPING} {GIFT_CARDS}")

    go_on(editor.inner_html(), BALANCE)
    assert sorted(outcomes(page, reports, 2)) == [("gift-cards", False), ("shipping-cost", False)]
    offer(app, "store credit, Ada").click()
    expect(editor).to_be_empty()
    page.keyboard.type("$9\n")
    expect(editor).to_have_text(CREDIT)

    go_on(CREDIT, TELESCOPES)
    offer(app, MARKUP).click()
    expect(editor).to_have_text(MARKUP)


def test_what_is_sent_in_the_demo_inbox_shows_in_the_usage(page, server, edge):
    def times_sent():
        return server.admin.get("/replies/student-discount").json()["usage"]["sent"]

    with serve_inbox(edge.url, edge.folder / "app-keys.json") as inbox:
        page.goto(inbox)
        expect(page.get_by_role("navigation").get_by_role("button")).to_have_count(5)
        while page.locator("#customer").inner_text() != "Dev":
            press(page, "Close conversation")
        offer(page, "Students get").click()
        page.keyboard.press("Enter")
        expect(page.locator("#customer")).to_have_text("Maya")
    assert eventually(times_sent) == 1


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
    npm("node_modules/.bin/tsc --noEmit --strict --module nodenext --lib es2022,dom types.ts")


def test_react(npm, page, folder, origin, values, reports):
    (folder / "ReplyBox.jsx").write_text(*snippets("react.md", "jsx", values))
    options = "--bundle --minify --format=esm --jsx=automatic --outfile=desk.js"
    npm(f"node_modules/.bin/esbuild desk.jsx {options}")
    html = "<!doctype html><main></main><script type=module src=desk.js></script>"
    (folder / "react.html").write_text(html)
    page.goto(f"{origin}/react.html")
    offer(page, "store credit, Ada").click()
    expect(page.get_by_role("button", name="Send")).to_be_disabled()
    page.keyboard.type("$9")
    press(page, "Send")
    expect(page.locator("output")).to_have_text(CREDIT)
    assert outcomes(page, reports, 1) == [("credit-balance", False)]
