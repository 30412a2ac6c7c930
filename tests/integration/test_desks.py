"""The pages for Chatwoot and Zendesk, in stand-ins for those desks."""

import json
import zipfile

import pytest
from playwright.sync_api import expect

from browsing import MARKUP, strict_page, suggestions
from embedding import (
    PANEL,
    offer,
    run_beside,
    site,
    snippets,
    texts_on_undoing,
    wait_for_key,
    wait_until,
)
from harness import ROOT, chat, eventually
from stand_in_edge import REFUND, THANKS, TRACE, StandInEdge

HOSTS = ROOT / "tests/hosts"
SHIPPING = "Standard shipping costs $4.95, and is free on orders over $50."
CREDIT = "You have $9 in store credit, Ada. It comes off your next order at checkout."
POSTAGE = "How much is shipping?"
BALANCE = "What is my credit balance?"

expect.set_options(timeout=20_000)


@pytest.fixture
def page(browser):
    with strict_page(browser, ("http://127.0.0.1:", "https://static.zdassets.com/")) as page:
        yield page


@pytest.fixture
def calls(page):
    """The bodies that the page sends to /respond."""
    sent = []
    page.on("request", lambda r: r.url.endswith("/respond") and sent.append(r.post_data_json))
    return sent


@pytest.fixture(scope="module")
def server(module_stack, example_release):
    return module_stack.serving(example_release)


@pytest.fixture(scope="module")
def edge(module_stack, server):
    return module_stack.edge(server, env={"REJOINDER_API_KEY": "api-secret"})


@pytest.fixture(scope="module")
def origin():
    with site(HOSTS) as origin:
        yield origin


@pytest.fixture(scope="module")
def chatwoot_address(edge, origin):
    values = {"https://edge.example": edge.url, "https://chatwoot.example": origin}
    key = wait_for_key(edge, run_beside(edge, snippets("help-desks.md", "sh", values)[0]))
    return snippets("help-desks.md", "text", values | {"APP_KEY": key})[0]


@pytest.fixture
def chatwoot(page, origin, chatwoot_address):
    def open_with(*messages):
        context = {
            "conversation": {"id": 5, "messages": messages},
            "contact": {"name": "Dr. Ada King"},
            "currentAgent": {"name": "Sam Lee"},
        }
        page.goto(f"{origin}/chatwoot.html")
        start = "([given, address]) => { context = given; frame.src = address }"
        page.evaluate(start, [context, chatwoot_address])
        return page.frame_locator("iframe")

    return open_with


def incoming(content, **fields):
    return {"message_type": 0, "content": content, "sender": {"type": "contact"}} | fields


def outgoing(content, **fields):
    return {"message_type": 1, "content": content, "sender": {"type": "user"}} | fields


def add_to_chatwoot(page, *messages):
    page.evaluate("(more) => context.conversation.messages.push(...more)", messages)


def test_chatwoot_copies_a_reply_once_it_is_whole(page, chatwoot):
    app = chatwoot(incoming(BALANCE))
    offer(app, "store credit, Ada").click()
    page.keyboard.press("Enter")
    expect(app.get_by_text("Copied.")).to_have_count(0)
    page.keyboard.type("$9\n")
    expect(app.get_by_text("Copied.")).to_be_visible()
    page.get_by_label("Chatwoot's reply box").press("Control+v")
    expect(page.get_by_label("Chatwoot's reply box")).to_have_value(CREDIT)

    page.evaluate("context.conversation.id = 6")
    box = app.get_by_label("Reply", exact=True)
    expect(box).to_have_value("")
    assert texts_on_undoing(box) == {""}


def test_chatwoot_reads_only_what_people_wrote_to_each_other(chatwoot, calls):
    app = chatwoot(
        incoming("Hello"),
        outgoing("Hi!", sender=None, content_attributes={"external_echo": True}),
        incoming(POSTAGE),
        outgoing("A private note", private=True),
        {"message_type": 2, "content": "Assigned to Sam"},
        {"message_type": 3, "content": "Give us your e-mail"},
        outgoing("I am a bot", sender={"type": "agent_bot"}),
        outgoing("So am I", sender=None, sender_type="Captain::Assistant"),
        outgoing("Sale!", additional_attributes={"campaign_id": 3}),
        outgoing(
            "We will be right back", sender=None, content_attributes={"automation_rule_id": 1}
        ),
        incoming("I am away", content_attributes={"email": {"auto_reply": True}}),
    )
    expect(offer(app, SHIPPING)).to_be_visible()
    assert calls[0]["messages"] == chat("Hello", "Hi!", POSTAGE)


def test_chatwoot_starts_afresh_when_the_customer_writes_again(page, chatwoot, calls):
    app = chatwoot(incoming(POSTAGE))
    box = app.get_by_label("Reply", exact=True)
    offer(app, SHIPPING).click()
    add_to_chatwoot(page, incoming(BALANCE))
    expect(box).to_have_value("")
    expect(offer(app, "store credit, Ada")).to_be_visible()

    box.fill("My own words")
    add_to_chatwoot(page, incoming("Well?"))
    wait_until(page, lambda: len(calls[-1]["messages"]) == 3)
    expect(box).to_have_value("My own words")


def test_chatwoot_counts_what_is_sent_while_its_frame_is_hidden(page, chatwoot):
    edge = StandInEdge(page)
    app = chatwoot(incoming(POSTAGE))
    offer(app, THANKS).click()
    offer(app, TRACE).click()
    expect(app.get_by_label("Reply", exact=True)).to_have_value(f"{THANKS} {TRACE}")
    page.evaluate("frame.hidden = true")
    add_to_chatwoot(page, outgoing(f"{THANKS} {TRACE}"), outgoing("Bye!"))
    wait_until(page, lambda: edge.sent() == {"thanks": False, "trace": False})


def test_chatwoot_counts_a_copy_when_its_frame_is_destroyed(page, chatwoot, server):
    app = chatwoot(incoming("Is there a student discount?"))
    offer(app, "Students get").click()
    expect(app.get_by_text("Copied.")).to_be_visible()
    page.evaluate("frame.remove()")
    assert (
        eventually(lambda: server.admin.get("/replies/student-discount").json()["usage"]["sent"])
        == 1
    )


def test_chatwoot_is_the_only_one_that_its_page_listens_to(chatwoot):
    app = chatwoot(incoming(POSTAGE))
    expect(offer(app, SHIPPING)).to_be_visible()
    forged = json.dumps({"event": "appContext", "data": {"conversation": {"id": 6}}})
    heard = """(panel, forged) => new Promise((resolve) => {
      addEventListener("message", ({ data }) => data === forged && resolve(panel.conversation.id));
      postMessage(forged, "*");
    })"""
    assert app.locator(PANEL).evaluate(heard, forged) == 5


@pytest.fixture(scope="module")
def zendesk_app(edge, tmp_path_factory):
    """The unpacked app's folder, its page's address, and its settings."""
    folder = tmp_path_factory.mktemp("zendesk")
    with site(folder) as hosting:
        values = {"https://edge.example": edge.url, "https://*.apps.zdusercontent.com": hosting}
        values["rejoinder-zendesk.zip"] = folder / "app.zip"
        key = wait_for_key(edge, run_beside(edge, snippets("help-desks.md", "sh", values)[1]))
        zipfile.ZipFile(folder / "app.zip").extractall(folder)
        manifest = json.loads((folder / "manifest.json").read_text())
        assert (folder / f"translations/{manifest['defaultLocale']}.json").exists()
        assert not any(each["secure"] for each in manifest["parameters"])
        settings = {each["name"]: each.get("default", key) for each in manifest["parameters"]}
        path = manifest["location"]["support"]["ticket_sidebar"]["url"]
        yield folder, f"{hosting}/{path}", settings


@pytest.fixture
def zendesk(page, origin, zendesk_app):
    _, address, settings = zendesk_app
    page.route("**/zaf_sdk.min.js", lambda route: route.fulfill(path=HOSTS / "zaf_sdk.js"))

    def open_with(*entries, editor="<p><br></p>", signature=""):
        ticket = {
            "ticket.id": 5,
            "ticket.conversation": entries,
            "ticket.requester.name": "King, Ada",
            "currentUser.name": "Sam",
            "currentUser.signature": signature,
            "comment.type": "publicReply",
        }
        page.goto(f"{origin}/zendesk.html")
        page.evaluate("write", editor)
        start = "([given, address]) => { Object.assign(window, given); frame.src = address }"
        page.evaluate(start, [{"settings": settings, "ticket": ticket}, address])
        return page.frame_locator("iframe")

    return open_with


def entry(html, role="end-user", channel="email"):
    message = {"content": html, "contentType": "text/html"}
    return {"author": {"role": role}, "channel": {"name": channel}, "message": message}


def type_in_zendesk(page, text):
    page.locator("#editor p").first.click()
    page.keyboard.press("End")
    page.keyboard.type(text)


def test_zendesk_reads_html_as_it_looks(zendesk, calls):
    html = "<h1>Hi</h1>One<div>Two<br>three</div>\n<p>Four</p><p>Five <b>six</b></p>"
    html += "<table><tr><td>Order</td><td>7</td></tr></table><blockquote>Old</blockquote>"
    app = zendesk(entry(html), entry("A note", "agent", "internal"), entry(f"<p>{POSTAGE}</p>"))
    expect(suggestions(app).first).to_be_visible()
    texts = [message["content"].strip() for message in calls[0]["messages"]]
    assert texts == ["Hi\n\nOne\nTwo\nthree\n\nFour\n\nFive six\n\nOrder 7", POSTAGE]


@pytest.mark.parametrize(
    ("editor", "signature"),
    [
        ("<p><br></p>", ""),
        ("<p><br></p><p>Sam Lee<br>Moss (UK)</p>", ""),
        ('<p><br></p><div class="signature">Sam Lee</div>', ""),
        ("<p>T</p><p>--<br>Sam Lee</p><p>Moss (UK)</p>", "Sam Lee\nMoss (UK)"),
    ],
)
def test_zendesk_adds_sentences_above_any_signature(page, zendesk, editor, signature):
    edge = StandInEdge(page)
    app = zendesk(entry(POSTAGE), editor=editor, signature=signature)
    offer(app, THANKS).click()
    reply = page.locator("#editor p").first
    expect(reply).to_have_text(THANKS)
    type_in_zendesk(page, " I w")
    expect(suggestions(app)).to_have_text([TRACE])
    offer(app, TRACE).dblclick()
    expect(suggestions(app)).to_contain_text(["I am sorry"])
    expect(reply).to_have_text(f"{THANKS} {TRACE}")

    sent = entry(page.locator("#editor").inner_html(), "agent")
    page.evaluate("(sent) => ticket['ticket.conversation'].push(sent)", sent)
    page.evaluate("tell({ event: 'ticket.conversation.changed' })")
    wait_until(page, lambda: edge.sent() == {"thanks": False, "trace": False})


def test_zendesk_puts_a_macro_in_place_of_the_search(page, zendesk):
    edge = StandInEdge(page)
    edge.suggestions = [{"markup": MARKUP}]
    app = zendesk(entry(POSTAGE), editor="<p><br></p><p><b>Sam</b></p>")
    expect(offer(app, MARKUP)).to_be_visible()
    type_in_zendesk(page, "/ref")
    expect(suggestions(app)).to_have_text([REFUND])
    offer(app, REFUND).click()
    offer(app, MARKUP).click()
    expect(page.locator("#editor p")).to_have_text([f"{REFUND} {MARKUP}", "Sam"])
    expect(page.locator("#editor b")).to_have_text("Sam")


def test_zendesk_keeps_filled_blanks_and_inserts_them_once(page, zendesk, calls):
    app = zendesk(entry(BALANCE))
    offer(app, "store credit, Ada").click()
    page.keyboard.type("$9")
    type_in_zendesk(page, "Hi! ")
    expect(app.get_by_label("Reply", exact=True)).to_have_value(CREDIT)
    expect(suggestions(app)).to_have_count(0)

    page.evaluate("() => { insertionGate = new Promise((open) => { openGate = open }) }")
    app.get_by_role("button", name="Insert").dblclick()
    page.evaluate("openGate()")
    wait_until(page, lambda: calls[-1]["draft"].startswith("Hi! You"))
    expect(page.locator("#editor")).to_have_text(f"Hi! {CREDIT}")


def test_zendesk_does_not_read_an_internal_note(page, zendesk, calls):
    def switch_to(kind, html):
        page.evaluate("(kind) => { ticket['comment.type'] = kind }", kind)
        page.evaluate("tell({ event: 'comment.type.changed' })")
        page.evaluate("write", html)

    app = zendesk(entry(POSTAGE))
    expect(offer(app, SHIPPING)).to_be_visible()
    switch_to("internalNote", "<p>A rude customer</p>")
    expect(app.get_by_text("This is an internal note")).to_be_visible()
    expect(suggestions(app)).to_have_count(0)
    switch_to("publicReply", "<p>Zzz {{ticket.id}} zz</p>")
    wait_until(page, lambda: calls[-1]["draft"].startswith("Zzz"))
    expect(app.get_by_text("Nothing to suggest.")).to_be_visible()
    assert "rude" not in json.dumps(calls)


def test_zendesk_names_its_origin_when_the_key_is_for_another(browser, origin, zendesk_app):
    folder, _, settings = zendesk_app
    ticket = {"ticket.id": 5, "ticket.conversation": [entry(POSTAGE)]}
    # The browser itself complains of the refusal, which a strict page would take for a fault.
    with site(folder) as elsewhere, browser.new_page() as page:
        page.route("**/zaf_sdk.min.js", lambda route: route.fulfill(path=HOSTS / "zaf_sdk.js"))
        page.goto(f"{origin}/zendesk.html")
        page.evaluate(
            "(given) => Object.assign(window, given) && 0", {"settings": settings, "ticket": ticket}
        )
        page.evaluate("(address) => { frame.src = address }", f"{elsewhere}/assets/zendesk.html")
        expect(page.frame_locator("iframe").locator("[part=error]")).to_contain_text(elsewhere)
