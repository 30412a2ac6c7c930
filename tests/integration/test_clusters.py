"""Fetching and caching clusters: what it costs, and that it never changes an answer."""

import json
import operator
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from corpora import calls, recombined, write_jsonl
from harness import chat, eventually, rejoinder
from proxy import Proxy
from rejoinder.release.folder import ReleaseFolder

CONVERSATIONS = recombined(30, seed=1)
CALLS = calls(CONVERSATIONS)


@pytest.fixture(scope="module")
def server(module_stack, big_release):
    return module_stack.serving(big_release, module_stack.redis().url)


@pytest.fixture(scope="module")
def proxy(module_stack, server):
    return module_stack.enter_context(Proxy(server))


@pytest.fixture(scope="module")
def shared_edge(module_stack, proxy):
    return module_stack.edge(proxy, "--deadline-seconds", 20)


@pytest.fixture
def edge(shared_edge, proxy):
    shared_edge.http.delete("/cache").raise_for_status()
    proxy.requests.clear()
    yield shared_edge
    proxy.gate.set()


def replies(edge, some_calls):
    return [edge.respond(call, min_confidence=0)["replies"] for call in some_calls]


def calls_needing_different_clusters(edge):
    needs = {tuple(edge.respond(each[:1])["stats"]["clusters"]): each[:1] for each in CONVERSATIONS}
    needs.pop((), None)
    edge.http.delete("/cache")
    return list(needs.values())


def test_a_cluster_is_fetched_once_until_the_cache_is_cleared(edge, proxy):
    call = calls_needing_different_clusters(edge)[0]
    cold, warm = edge.respond(call)["stats"], edge.respond(call)["stats"]
    assert (cold["fetches"], cold["cache_hits"], cold["waited"]) == (1, 0, True)
    assert (warm["fetches"], warm["cache_hits"], warm["waited"]) == (0, 1, False)
    assert [cold["bytes_fetched"]] == [p.stat().st_size for p in edge.cache.glob("clusters/*")]
    edge.http.delete("/cache")
    assert set(edge.http.get("/cache").json()["clusters"]) == {"server"}
    assert list(edge.cache.glob("clusters/*")) == []
    assert edge.respond(call)["stats"] == cold


@pytest.mark.parametrize(("ram_mb", "disk_mb"), [(0, 0), (0.3, 0.3)])
def test_answers_depend_on_neither_the_cache_nor_the_memo(edge, stack, server, ram_mb, disk_mb):
    small = stack.edge(server, "--cache-mb", ram_mb, "--disk-mb", disk_mb)
    assert replies(small, CALLS[::-1])[::-1] == replies(edge, CALLS)
    assert small.http.get("/cache").json()["ram_bytes"] <= ram_mb * 1e6
    assert sum(path.stat().st_size for path in small.cache.glob("clusters/*")) <= disk_mb * 1e6


@pytest.mark.slow
def test_routing_mostly_agrees_with_exhaustive_search(edge, stack, server, big_release):
    exhaustive = stack.edge(server, "--exhaustive")
    store = ReleaseFolder(big_release).manifest().replies
    assert exhaustive.respond("Where is my parcel?")["stats"]["scored"] == store
    for call in CALLS:  # a message with several requests is searched once for each
        ours, theirs = (each.respond(call)["stats"]["scored"] for each in (edge, exhaustive))
        assert ours < theirs / 2 or theirs == ours == 0  # a silenced call scores nothing
    many = calls(recombined(300, seed=1))  # a hundred would vary by 0.04 from build to build
    pairs = zip(replies(edge, many), replies(exhaustive, many), strict=True)
    agreeing = [ours[0]["id"] == theirs[0]["id"] for ours, theirs in pairs if theirs]
    assert sum(agreeing) >= 0.85 * len(many)


def test_a_long_conversation_needs_no_more_clusters_than_a_short_one(edge):
    long = [message for each in CONVERSATIONS for message in each][:-1]
    assert len(long) > 150
    assert 1 <= edge.respond(long, min_confidence=0)["stats"]["fetches"] <= 2


def test_concurrent_misses_share_a_fetch_and_hold_up_nobody_else(edge, proxy):
    missing, cached, *_ = calls_needing_different_clusters(edge)
    edge.respond(cached)
    proxy.requests.clear()
    proxy.gate.clear()
    with ThreadPoolExecutor(20) as pool:
        waiting = [pool.submit(edge.respond, missing) for _ in range(20)]
        eventually(proxy.blob_requests)
        for _ in range(20):
            assert not edge.respond(cached)["stats"]["waited"]
        assert not any(call.done() for call in waiting)
        proxy.gate.set()
    answers = [call.result() for call in waiting]
    assert len(proxy.blob_requests()) == sum(a["stats"]["fetches"] for a in answers) == 1
    assert not any(answer["degraded"] for answer in answers)


def test_a_client_that_hangs_up_does_not_cancel_the_fetch(edge, proxy):
    call = calls_needing_different_clusters(edge)[0]
    proxy.requests.clear()
    proxy.gate.clear()
    body = json.dumps({"messages": call})
    with socket.create_connection(("127.0.0.1", edge.port)) as impatient:
        head = f"POST /respond HTTP/1.1\r\nHost: edge\r\nContent-Length: {len(body)}\r\n\r\n"
        impatient.sendall((head + body).encode())
        eventually(proxy.blob_requests)
    edge.http.get("/healthz")
    proxy.gate.set()
    assert not edge.respond(call)["degraded"]
    assert len(proxy.blob_requests()) == 1


def test_message_text_reaches_neither_the_server_nor_the_disk_nor_a_log(edge, proxy):
    for call in CALLS[:20]:
        edge.respond([*chat("my password is xylophone", "Noted."), *call])
    edge.http.post("/respond", json={"messages": [{"role": "xylophone"}]})
    assert proxy.blob_requests()
    assert "xylophone" not in str(proxy.requests) + edge.http.get("/metrics").text
    files = [path for path in edge.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if b"password is xylophone" in path.read_bytes()]
    assert all("event" in json.loads(line) for line in edge.log().splitlines())


@pytest.fixture
def script(tmp_path):
    return write_jsonl(tmp_path / "script.jsonl", CONVERSATIONS)


@pytest.mark.parametrize("mode", [["--cold"], ["--concurrency", 5]])
def test_loadtest_counts_what_the_server_counts(edge, server, script, mode):
    def counted():
        names = "rejoinder_server_fetches_total", "rejoinder_server_fetched_bytes_total"
        return [*map(server.metric, names), edge.metric("rejoinder_edge_fetches_total")]

    before = counted()
    report = json.loads(rejoinder("loadtest", script, "--edge", edge.url, "--json", *mode).stdout)
    sent = [after - earlier for after, earlier in zip(counted(), before, strict=True)]
    assert [report["fetches"], report["bytes"], report["fetches"]] == sent
    assert (report["conversations"], report["calls"], report["errors"]) == (30, len(CALLS), 0)
    assert sum(int(n) * count for n, count in report["fetches_histogram"].items()) == sent[0] > 0
    assert report["fetches_mean"] <= 2.2


def test_loadtest_plots_and_fails_beyond_its_thresholds(edge, script, tmp_path):
    run = "loadtest", script, "--edge", edge.url, "--limit", 5
    failed = rejoinder(*run, "--max-fetches", 0, "--plot", tmp_path / "plot.png", check=False)
    assert failed.returncode == 1
    assert "fetches_mean" in failed.stderr
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert "latency p99" in rejoinder(*run, "--max-fetches", 0).stdout  # the cache stayed warm
    assert "--cold" in rejoinder(*run, "--cold", "--concurrency", 2, check=False).stderr


def test_loadtest_spreads_over_a_fleet_cold_and_warm(stack, edge, server, script):
    fleet = edge, stack.edge(server)
    before = [each.metric("rejoinder_edge_respond_seconds_count") for each in fleet]
    options = [f"--edge={each.url}" for each in fleet] + ["--server", server.url]
    reports = json.loads(
        rejoinder("loadtest", script, *options, "--cold", "--warm", "--json").stdout
    )
    after = [each.metric("rejoinder_edge_respond_seconds_count") for each in fleet]
    assert sum(after) - sum(before) == 2 * len(CALLS)
    assert min(map(operator.sub, after, before)) > len(CALLS) / 2
    for report in reports.values():
        assert (report["server_fetches"], report["server_bytes"]) == (
            report["fetches"],
            report["bytes"],
        )
        assert report["server_requests"] >= report["fetches"]
        assert report["waited_ms_per_conversation"] > 0
    assert reports["cold"]["waits_per_conversation"] > reports["warm"]["waits_per_conversation"]


@pytest.mark.slow
def test_the_cache_demo_shows_fewer_fetches_with_a_larger_cache(big_release, tmp_path):
    page = tmp_path / "page.html"
    rejoinder("cache-demo", "--release", big_release, "--conversations", 30, "--page", page)
    rows = [re.findall("<td>(.*?)</td>", line) for line in page.read_text().splitlines()]
    smallest, *_, largest, everything = filter(None, rows)
    assert float(smallest[1]) > float(largest[1]) > 0
    assert float(largest[4]) <= float(everything[4])
    assert "<svg" in page.read_text() and "conversations are generated" in page.read_text()
