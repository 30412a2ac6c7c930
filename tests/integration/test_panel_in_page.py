"""The inbox and the desks' pages, each with an edge that runs in the page."""

import json
import shlex
import zipfile

import pytest
from playwright.sync_api import expect

from embedding import PANEL, offer, site, snippets
from harness import ROOT, eventually, free_port, rejoinder
from rejoinder_cli.demo_inbox import serve_inbox

pytestmark = pytest.mark.slow

HOSTS = ROOT / "tests/hosts"
KEY = "key-in-the-page"
BALANCE = "What is my credit balance?"

expect.set_options(timeout=20_000)


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        page.set_default_timeout(90_000)  # an edge takes seconds to start
        yield page


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    rejoinder("embed", "--out", folder)
    with site(folder, for_any_origin=True) as origin:
        yield origin


@pytest.fixture(scope="module")
def desk():
    with site(HOSTS) as origin:
        yield origin


@pytest.fixture
def values(stack, example_release, files, desk):
    """Starts a server for the origin of a page, and gives what stands in for the docs' examples."""

    def values(origin):
        env = {"REJOINDER_BROWSER_KEY": KEY}
        server = stack.serving(example_release, "store", "--cors-origin", origin, env=env)
        return server, {
            "https://replies.example": server.url,
            "https://files.example": files,
            "https://chatwoot.example": desk,
            "THE-KEY": KEY,
        }

    return values


def times_sent(server, id):
    return server.admin.get(f"/replies/{id}").json()["usage"]["sent"]


def test_the_inbox_shows_its_start_and_typing_does_not_wait(page, stack, example_release, tmp_path):
    named = f"http://127.0.0.1:{free_port()}"
    with serve_inbox(edge="", app_keys=tmp_path / "keys.json", server=named) as inbox:
        assert page.request.get(f"{inbox}/settings.json").json() == {"server": named}
        server = stack.serving(example_release, "store", "--cors-origin", inbox)
        held = []
        page.route("**/settings.json", lambda route: route.fulfill(json={"server": server.url}))
        page.route("**/runtime.json", lambda route: held.append(route), times=1)
        page.goto(inbox)
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.get_by_role("button", name="Mateo").click()
        page.keyboard.type("Standard sh")
        held.pop().continue_()
        offer(page, "Standard shipping costs").wait_for()
        expect(page.get_by_role("progressbar")).to_have_count(0)
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)
        assert eventually(lambda: times_sent(server, "shipping-cost")) == 1

        page.locator(PANEL).evaluate("(panel) => panel.setAttribute('files', 'nowhere')")
        expect(page.locator("[part=error]")).to_contain_text("nowhere/runtime.json: HTTP 404")


def test_chatwoot_keeps_feedback_from_one_frame_for_the_next(page, values, files, desk):
    server, examples = values(files)
    address = snippets("help-desks.md", "text", examples)[1]
    messages = [{"message_type": 0, "content": BALANCE}]
    context = {"conversation": {"id": 5, "messages": messages}, "contact": {"name": "King, Ada"}}
    page.goto(f"{desk}/chatwoot.html")
    start = "([given, address]) => { context = given; frame.src = address }"
    page.evaluate(start, [context, address.replace(desk, "https://other.example")])
    app = page.frame_locator("iframe")
    expect(app.get_by_text(f"not set up for {desk}")).to_be_visible()

    page.reload()
    page.evaluate(start, [context, address])
    offer(app, "store credit, Ada").click()
    page.keyboard.type("$9\n")
    expect(app.get_by_text("Copied.")).to_be_visible()
    page.evaluate("frame.remove(); document.body.append(frame)")
    offer(app, "store credit, Ada").wait_for()
    assert eventually(lambda: times_sent(server, "credit-balance")) == 1


def test_zendesk(page, values, desk, tmp_path):
    with site(tmp_path / "app") as hosting:
        examples = values(hosting)[1] | {"rejoinder-zendesk.zip": tmp_path / "app.zip"}
        rejoinder(*shlex.split(snippets("help-desks.md", "sh", examples)[2])[1:])
        zipfile.ZipFile(tmp_path / "app.zip").extractall(tmp_path / "app")
        manifest = json.loads((tmp_path / "app/manifest.json").read_text())
        settings = {each["name"]: each.get("default", KEY) for each in manifest["parameters"]}
        entry = {"author": {"role": "end-user"}, "message": {"content": BALANCE}}
        ticket = {"ticket.conversation": [entry], "ticket.requester.name": "Dr. Ada King"}
        page.route("**/zaf_sdk.min.js", lambda route: route.fulfill(path=HOSTS / "zaf_sdk.js"))
        page.goto(f"{desk}/zendesk.html")
        start = "([given, address]) => { Object.assign(window, given); frame.src = address }"
        given = {"settings": settings, "ticket": ticket}
        page.evaluate(start, [given, f"{hosting}/assets/zendesk.html"])
        offer(page.frame_locator("iframe"), "store credit, Ada").wait_for()


def test_zendesk_takes_an_edge_or_a_server_with_its_files(tmp_path):
    options = "--server", "https://replies.example", "--out", tmp_path / "app.zip"
    assert "both --server and --files" in rejoinder("zendesk", *options, check=False).stderr


def test_zendesk_is_not_confused_by_addresses_that_are_set_for_other_commands(tmp_path):
    env = {"REJOINDER_SERVER": "https://replies.example", "REJOINDER_EDGE": "https://edge.example"}

    def settings(name, *options):
        rejoinder("zendesk", "--out", tmp_path / name, *options, env=env)
        manifest = json.loads(zipfile.ZipFile(tmp_path / name).read("manifest.json"))
        return [each["name"] for each in manifest["parameters"]]

    assert settings("a.zip", "--edge", "https://other.example") == ["edge", "app_key"]
    assert settings("b.zip", "--files", "https://files.example") == ["server", "files", "app_key"]
