"""From an app's report on the edge to the counts on the server."""

import pytest

from harness import eventually
from proxy import Proxy
from rejoinder import Client, Edge


@pytest.fixture(scope="module")
def server(module_stack, example_release):
    server = module_stack.server()
    server.publish(example_release)
    return server


def usage(server, reply_id):
    counts = server.admin.get(f"/replies/{reply_id}").json()["usage"]
    return counts["shown"], counts["sent"], counts["edited"]


def test_counts_arrive_once_through_a_kill_an_outage_and_a_lost_answer(stack, server):
    proxy = stack.enter_context(Proxy(server))
    edge = stack.edge(proxy)
    with Client(edge.url) as client:
        first, second = (r.id for r in client.respond("Hello, anyone there?", 2, 0).replies)
        server.kill()
        client.feedback([first, second, second], first, edited=True)
        client.feedback([first, second], first)
        report = {"shown": [first], "sent": None, "edited": False}
        assert edge.http.post("/feedback", json=report).status_code == 202
    edge.restart()
    proxy.lost_answers = 1
    server.restart()
    eventually(lambda: proxy.lost_answers < 0 and not list(edge.cache.glob("feedback/*.json")))
    assert (usage(server, first), usage(server, second)) == ((3, 2, 1), (2, 0, 0))
    assert len(set(proxy.uploads)) == 1 < len(proxy.uploads)


def test_nothing_is_sent_unasked_and_never_text(stack, server, tmp_path):
    proxy = stack.enter_context(Proxy(server))
    options = {"server": proxy.url, "cache_dir": tmp_path / "cache"}
    with Edge(**options) as edge:
        edge.respond("What are your opening hours?")
    assert proxy.uploads == []

    with Edge(**options) as edge:  # closing does not wait for the next batch to be due
        edge.feedback(["opening-hours", "xylophone"], sent="My password is xylophone")
        files = [path for path in tmp_path.glob("cache/feedback/*") if path.is_file()]
        assert not [path for path in files if b"xylophone" in path.read_bytes()]
    assert usage(server, "opening-hours") == (1, 0, 0)
    assert b"xylophone" not in b"".join(proxy.uploads)
