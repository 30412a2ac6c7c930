"""The edge in Chromium, from the files of `rejoinder embed`, against a real server."""

import json
import shutil
import tarfile
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import rejoinder as library
from browsing import press, send, strict_page, suggestions
from corpora import EXAMPLES
from embedding import site, snippets
from harness import ROOT, chat, chromium_options, eventually, rejoinder
from rejoinder.release.folder import ReleaseFolder
from rejoinder_build.readers import read_corpus
from rejoinder_cli.replay import scripts_of

pytestmark = pytest.mark.slow

KEY = "key-in-the-page"
LATE = {"messages": chat("My parcel still hasn't arrived")}
CALLS = [
    {"messages": messages}
    for script in scripts_of(read_corpus([EXAMPLES / "validation.jsonl"]))
    for messages in script
]
RECORD = {"order": 48213, "status": "shipped", "carrier": "DHL", "eta": "2027-03-05T14:30"}
UNUSUAL_CALLS = [
    {"messages": [*chat("Where is order 48213?"), {"role": "tool", "content": RECORD}]},
    {"messages": chat("Où est mon colis ? 我的订单 😀")},
    {"messages": chat("<p>wher is my ordr &amp; refund</p>"), "variables": {"name": "Zoë"}},
    {"messages": chat("My parcel is late \ud83d")},
    {"messages": chat("I want a refund. " * 1000), "top_k": 10, "min_confidence": 0},
    LATE | {"draft": "Sorry", "filter": {"topic": "delivery"}},
]

# Gives what a promise resolves with, or else its error, as JSON.
SETTLED = """async ([source, argument]) => JSON.stringify(
  await eval(source)(JSON.parse(argument)).catch(({ name, message, status }) =>
    ({ error: `${name}: ${message}`, status })) ?? null)"""
OPEN = """async (options) => {
  const { Edge } = await import("./rejoinder.js");
  const progress = [];
  globalThis.edge = await Edge.open({ ...options, onProgress: (each) => progress.push(each) });
  return progress;
}"""

expect.set_options(timeout=60_000)


class Tab:
    def __init__(self, context, origin):
        self.page = context.new_page()
        self.page.goto(origin)

    def run(self, source, argument=None):
        return json.loads(self.page.evaluate(SETTLED, [source, json.dumps(argument)]))

    def open(self, server, **options):
        """Gives the reports of progress, or the error."""
        return self.run(OPEN, {"server": server.url, "key": KEY} | options)

    def respond(self, request):
        return self.run("(request) => edge.respond(request, { timeout: 60_000 })", request)

    def feedback(self, **report):
        assert self.run("(report) => edge.feedback(report)", report) is None

    def status(self):
        return self.run("() => edge.status()")

    def stored(self, server, folder):
        """The names in one folder of the storage, with their sizes."""
        source = """async (name) => {
          const cache = await caches.open(name), sizes = {};
          for (const key of await cache.keys()) {
            sizes[key.url.split("/").at(-1)] = (await (await cache.match(key)).blob()).size;
          }
          return sizes;
        }"""
        return self.run(source, f"rejoinder {server.url} {folder}")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "index.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    rejoinder("embed", "--out", folder)
    return folder


@pytest.fixture(scope="module")
def origin(files):
    with site(files) as origin:
        yield origin


@pytest.fixture
def context(browser):
    with browser.new_context() as context:
        yield context


@pytest.fixture
def tab(context, origin):
    return Tab(context, origin)


def serving(stack, release, origin):
    options = "store", "--cors-origin", origin
    return stack.serving(release, *options, env={"REJOINDER_BROWSER_KEY": KEY})


@pytest.fixture(scope="module")
def server(module_stack, example_release, origin):
    return serving(module_stack, example_release, origin)


def content(answer):
    return library.RespondResponse.model_validate(answer).model_dump(exclude={"stats"})


def assert_answers_as_natively(tab, release, requests):
    with library.Edge(release=release) as native:
        expected = [content(native.respond(**request)) for request in requests]
    assert any(answer["replies"] for answer in expected)
    assert [content(tab.respond(request)) for request in requests] == expected


def test_a_first_visit_answers_as_the_native_edge_and_sends_no_text(
    context, tab, server, example_release
):
    sent = []
    context.on("request", lambda request: sent.append(f"{request.url} {request.post_data}"))
    progress = tab.open(server)
    loaded = [each["loaded"] for each in progress]
    assert loaded == sorted(loaded)
    assert all(each["loaded"] <= each["total"] for each in progress)
    assert 10e6 < loaded[-1] == progress[-1]["total"] <= 20e6

    assert_answers_as_natively(tab, example_release, CALLS + UNUSUAL_CALLS)
    reply = tab.respond(LATE)["replies"][0]["id"]
    tab.feedback(shown=[reply, "My parcel, where an id belongs"], sent=reply)
    eventually(lambda: server.admin.get("/usage").json() == {reply: [1, 1, 0]})
    tab.status()  # Playwright reports requests only during its own calls
    assert any("/usage" in request for request in sent)
    assert not [request for request in sent if "parcel" in request or "48213" in request]

    nested = json.loads("[" * 190 + "]" * 190)
    for request, status in (
        ({"messages": []}, 422),
        (LATE | {"top_k": 0}, 422),
        ({"messages": [{"role": "tool", "content": [[[[nested] * 2]]]}] * 1001}, 422),
        ({"messages": chat("late " * 300_000)}, 413),
    ):
        assert tab.respond(request)["status"] == status
    assert "replies" in tab.respond(
        {"messages": [*chat("Hi"), {"role": "tool", "content": nested}]}
    )

    tab.page.workers[0].evaluate("setTimeout(() => { throw new Error('a crash'); })")
    eventually(lambda: tab.run("async () => null") or not tab.page.workers)
    assert tab.respond(LATE)["replies"][0]["id"] == reply

    aborted = "(request) => edge.respond(request, { signal: AbortSignal.abort() })"
    assert tab.run(aborted, LATE)["error"].startswith("AbortError")
    tab.run("async () => edge.close()")
    assert tab.respond(LATE)["error"] == "RejoinderError: This edge is closed."


def test_dates_and_times_are_written_as_natively(stack, tab, origin, example_release, tmp_path):
    def asked(day, clock):
        slot = {"day": f"2027-03-{day:02}", "time": clock}
        return [*chat("When is my delivery slot?"), {"role": "tool", "content": slot}]

    def answered(day):
        hour = 1 + day % 11
        reply = f"Your delivery slot is on March {day} at {hour} pm."
        return [*asked(day, f"{12 + hour}:00"), {"role": "assistant", "content": reply}]

    logs = tmp_path / "slots.jsonl"
    logs.write_text("\n".join(json.dumps({"messages": answered(day)}) for day in range(1, 29)))
    rejoinder("build", logs, "--model", example_release, "--out", tmp_path / "slots")
    tab.open(serving(stack, tmp_path / "slots", origin))
    # The browser's Python is newer than the oldest that we support, and can read the hour 24.
    calls = [{"messages": asked(30, clock), "min_confidence": 0} for clock in ("17:00", "24:00")]
    assert "March 30 at 5 pm" in tab.respond(calls[0])["replies"][0]["text"]
    assert_answers_as_natively(tab, tmp_path / "slots", calls)


def test_clusters_stay_within_the_budget_and_all_works_offline(
    stack, context, origin, tab, big_release
):
    server = serving(stack, big_release, origin)
    clusters = ReleaseFolder(big_release).manifest().clusters()
    budget = 1.5 * max(blob.size for blob in clusters)
    assert sum(blob.size for blob in clusters) > budget
    tab.open(server, storageMb=budget / 1e6, cacheMb=0)
    assert tab.stored(server, "clusters") == {}
    assert_answers_as_natively(tab, big_release, CALLS)
    assert 0 < sum(tab.stored(server, "clusters").values()) <= budget

    later = Tab(context, origin)
    later.run("() => import('./rejoinder.js')")
    tab.page.close()
    context.set_offline(True)
    server.kill()
    assert later.open(server) == []
    status = later.status()
    assert "cannot reach the server" in status["problem"]
    answers = [later.respond(call) for call in CALLS]
    for answer in answers:
        lacks = any(status["clusters"][n] == "server" for n in answer["stats"]["clusters"])
        assert answer["degraded"] == lacks
    assert {answer["degraded"] for answer in answers if answer["replies"]} == {True, False}

    reply = next(answer["replies"][0]["id"] for answer in answers if answer["replies"])
    later.feedback(shown=[reply], sent=reply)
    later.feedback(shown=[reply])
    later.page.close()
    server.restart()
    context.set_offline(False)
    last = Tab(context, origin)
    last.open(server)
    eventually(lambda: last.stored(server, "feedback") == {})
    assert server.admin.get("/usage").json() == {reply: [2, 1, 0]}


def test_every_tab_follows_an_edit_over_one_held_request(stack, context, origin, example_release):
    server = serving(stack, example_release, origin)
    tabs = [Tab(context, origin), Tab(context, origin)]
    for tab in tabs:
        tab.open(server)
    eventually(lambda: tabs[0].run("() => navigator.locks.query()")["pending"])
    eventually(lambda: server.metric("rejoinder_server_waiting_edges") == 1)
    removed = tabs[0].respond(LATE)["replies"][0]["id"]
    assert server.admin.delete(f"/replies/{removed}").is_success
    for tab in tabs:
        eventually(lambda tab=tab: tab.status()["release"] == server.release())
        assert removed not in [reply["id"] for reply in tab.respond(LATE)["replies"]]


def test_a_bad_blob_is_refused_and_a_damaged_copy_is_replaced(context, tab, server, origin):
    def damage(route):
        response = route.fetch()
        route.fulfill(response=response, body=response.body()[::-1])

    for pattern in ("**/runtime/*", "**/blobs/*"):
        context.route(pattern, damage)
        assert "arrived damaged" in tab.open(server)["error"]
        context.unroute(pattern)
    assert tab.stored(server, "pinned") == {}

    tab.open(server)
    expected = content(tab.respond(LATE))
    damage_copies = """async (names) => {
      for (const name of names) {
        const cache = await caches.open(name);
        for (const key of await cache.keys()) await cache.put(key, new Response("damaged"));
      }
    }"""
    tab.run(damage_copies, [f"rejoinder {server.url} pinned", f"rejoinder {origin}/ runtime"])
    tab.page.reload()
    assert tab.open(server)[-1]["loaded"] > 10e6
    assert content(tab.respond(LATE)) == expected


def test_a_full_storage_costs_no_answer_and_is_used_once_there_is_room(
    context, tab, server, origin
):
    devtools = context.new_cdp_session(tab.page)
    devtools.send("Storage.overrideQuotaForOrigin", {"origin": origin, "quotaSize": 1_000_000})
    tab.open(server)
    assert tab.respond(LATE)["replies"]
    assert "the browser's storage is full" in tab.status()["problem"]

    devtools.send("Storage.overrideQuotaForOrigin", {"origin": origin})
    eventually(lambda: tab.status()["problem"] is None)
    assert sum(tab.stored(server, "pinned").values()) > 1_000_000


def test_a_blocked_storage_costs_no_answer_and_no_feedback(
    browser, stack, example_release, origin, tmp_path
):
    server = serving(stack, example_release, origin)
    (tmp_path / "profile/Default").mkdir(parents=True)
    no_site_data = {"profile": {"default_content_setting_values": {"cookies": 2}}}
    (tmp_path / "profile/Default/Preferences").write_text(json.dumps(no_site_data))
    launch = browser.browser_type.launch_persistent_context
    with launch(tmp_path / "profile", **chromium_options()) as context:
        tab = Tab(context, origin)
        tab.open(server)
        assert "the browser's storage is blocked" in tab.status()["problem"]
        reply = tab.respond(LATE)["replies"][0]["id"]
        tab.feedback(shown=[reply])
        eventually(lambda: server.admin.get("/usage").json() == {reply: [1, 0, 0]})


def test_a_start_that_fails_says_why(stack, context, tab, server, origin, files, tmp_path):
    assert "the server refused this page's key" in tab.open(server, key="wrong")["error"]
    assert "--cors-origin" in tab.open(stack.server())["error"]
    assert "runtime.json: HTTP 404" in tab.open(server, files="elsewhere")["error"]

    with tarfile.open(ROOT / "tests/fixtures/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    of_onnx_graphs = serving(stack, tmp_path / "release", origin)
    assert "the release needs the onnx" in tab.open(of_onnx_graphs)["error"]

    strict = shutil.copytree(files, tmp_path / "strict")
    policy = "<meta http-equiv=Content-Security-Policy content=\"worker-src 'self'\">"
    (strict / "index.html").write_text(policy)
    with site(strict) as strict_origin:
        assert "worker-src blob:" in Tab(context, strict_origin).open(server)["error"]


def test_the_docs_page_works_under_the_docs_policy(context, server, origin, files):
    values = {"https://replies.example": server.url, "THE-KEY": KEY, "/rejoinder/": "/"}
    (policy,) = snippets("browser.md", "text", values)
    script = snippets("browser.md", "js", values)[0]
    (files / "docs.js").write_text(f"{script}\ndocument.title = replies[0].text;")
    name, _, rules = policy.partition(":")
    head = f"<meta http-equiv={name} content=\"default-src 'none'; {rules}\">"
    body = "<progress></progress><script type=module src=docs.js></script>"
    (files / "docs.html").write_text(head + body)
    page = context.new_page()
    page.goto(f"{origin}/docs.html")
    expect(page).not_to_have_title("")
    assert page.evaluate("document.querySelector('progress').position") == 1


def test_the_playground_runs_in_the_page_and_shows_its_fetches(browser, stack, origin, big_release):
    server = serving(stack, big_release, origin)
    with strict_page(browser, ("http://127.0.0.1:", "blob:")) as page:
        page.goto(f"{origin}/playground/#{urlencode({'server': server.url, 'key': KEY})}")
        expect(page.get_by_text("after downloading")).to_be_visible()
        expect(page.get_by_text("This device has 0 of")).to_be_visible()
        send(page, "Where is my order?")
        expect(suggestions(page).first).to_be_visible()
        expect(page.get_by_text("to the server for replies, without your text")).to_be_visible()
        expect(page.get_by_text("This device has 0 of")).to_be_hidden()
        press(page, "Clear cache")
        expect(page.get_by_text("This device has 0 of")).to_be_visible()


def test_embedding_again_replaces_only_its_own_files(files, tmp_path):
    folder = shutil.copytree(files, tmp_path / "again")
    before = set(folder.rglob("*"))
    (folder / "runtime/packages-0123456789ab.bin").write_text("of an older version")
    rejoinder("embed", "--out", folder)
    assert set(folder.rglob("*")) == before


def test_without_node_the_command_says_what_to_install(tmp_path):
    env = {"PATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    done = rejoinder("embed", "--out", tmp_path / "out", env=env, check=False)
    assert done.returncode == 1
    assert "install Node.js" in done.stderr
