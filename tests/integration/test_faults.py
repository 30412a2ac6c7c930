"""Bad networks, bad disks and killed processes."""

import json
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from corpora import calls, recombined
from harness import chat, eventually, rejoinder
from proxy import Proxy
from rejoinder.release.blobs import Blob

CALLS = calls(recombined(12, seed=2))
ANY = {"min_confidence": 0}


@pytest.fixture(scope="module")
def server(module_stack, big_release):
    return module_stack.serving(big_release)


@pytest.fixture(scope="module")
def proxied(module_stack, server):
    proxy = module_stack.enter_context(Proxy(server))
    return proxy, module_stack.edge(proxy, "--deadline-seconds", 0.5)


@pytest.fixture(scope="module")
def truth(proxied):
    return answers(proxied[1])


@pytest.fixture(scope="module")
def call(proxied):
    """One that needs a cluster."""
    return next(call for call in CALLS if proxied[1].respond(call, **ANY)["stats"]["clusters"])


def answers(edge):
    found = [edge.respond(call, **ANY) for call in CALLS]
    assert not any(answer["degraded"] for answer in found)
    return [answer["replies"] for answer in found]


@pytest.mark.parametrize("fault", ["silent", "drips", "5xx", "hangs up"])
def test_a_failing_server_degrades_calls_until_it_recovers(proxied, truth, call, fault):
    proxy, edge = proxied
    edge.http.delete("/cache")
    proxy.fault = fault
    first = edge.respond(call, **ANY)
    assert first["degraded"]
    assert first["replies"]
    later = [edge.respond(each, **ANY) for each in CALLS]
    assert not any(answer["stats"]["waited"] for answer in later)
    assert all(answer["replies"] for answer in later)

    proxy.fault = None
    eventually(lambda: "ram" in edge.http.get("/cache").json()["clusters"])  # with no call's help
    assert answers(edge) == truth


@pytest.mark.parametrize("fault", ["truncated", "corrupt", "endless"])
def test_a_damaged_download_is_never_used(proxied, truth, call, fault):
    proxy, edge = proxied
    edge.http.delete("/cache")
    proxy.fault = fault
    assert edge.respond(call, **ANY)["degraded"]
    assert list(edge.cache.glob("clusters/*")) == []
    proxy.fault = None
    assert answers(edge) == truth


def test_damaged_files_on_disk_are_fetched_again(stack, server, truth):
    edge = stack.edge(server)
    answers(edge)
    edge.kill()
    damages = [lambda data: data[:-1], lambda data: data[::-1], lambda data: data * 2]
    for number, path in enumerate(sorted(edge.cache.glob("*/*"))):
        path.write_bytes(damages[number % 3](path.read_bytes()))
    assert answers(edge.restart()) == truth
    (edge.cache / "saved.json").write_text("{")
    assert answers(edge.restart()) == truth


def test_a_disk_that_refuses_writes_does_not_stop_answers(stack, server, truth, tmp_path):
    (tmp_path / "a file").touch()  # unlike permissions, this stops root too
    assert answers(stack.edge(server, "--cache-dir", tmp_path / "a file" / "cache")) == truth


def test_a_slow_link_is_no_bar_to_a_short_deadline(stack, server, truth, call):
    proxy = stack.enter_context(Proxy(server))
    proxy.delay = 0.15
    edge = stack.edge(proxy, "--deadline-seconds", 0.1)
    assert edge.respond(call, **ANY)["degraded"]
    eventually(lambda: not edge.respond(call, **ANY)["degraded"])


def test_a_store_that_lost_its_clusters_fills_no_log(proxied, truth):
    proxy, edge = proxied
    edge.http.delete("/cache")
    proxy.fault, before = "missing", edge.log().count("\n")
    assert sum(edge.respond(each, **ANY)["degraded"] for each in CALLS) > 20
    assert edge.log().count("\n") - before <= 1
    proxy.fault = None
    assert answers(edge) == truth


def test_after_kills_and_a_prefetch_an_edge_starts_with_no_network(stack, big_release, truth):
    server = stack.serving(big_release)
    edge = stack.edge(server, "--prefetch", ready=False)
    for pause in (0.02, 0.1, 0.3):
        time.sleep(pause)
        edge.kill()
        edge.start()
        edge.alive()
    edge.ready()
    server.kill()
    assert answers(edge.restart()) == truth
    eventually(lambda: "cannot reach" in edge.problem())


def test_an_edge_that_never_synced_says_why_and_starts_when_it_can(stack, example_release):
    server = stack.server()
    server.kill()
    edge = stack.edge(server, ready=False)

    def refuses_because(cause):
        response = edge.http.post("/respond", json={"messages": chat("Hello")})
        assert response.status_code == edge.http.get("/readyz").status_code == 503
        return cause in response.text

    eventually(lambda: refuses_because("cannot reach the server"))
    server.restart()
    eventually(lambda: refuses_because("no release: publish"))
    server.publish(example_release)
    assert edge.ready().texts("Hello")


def test_an_edge_keeps_its_release_when_the_next_is_unusable(stack, example_release):
    server = stack.server()
    release = server.publish(example_release).release
    proxy = stack.enter_context(Proxy(server))
    edge = stack.edge(proxy)

    def keeps_it_because(cause):
        eventually(lambda: cause in edge.problem())
        assert edge.respond("Hello")["release"] == release

    junk = Blob.of(b"not a gate")
    server.admin.put(f"/blobs/{junk.sha256}", content=b"not a gate")
    manifest = server.admin.get("/release").json() | {"gate": junk.model_dump()}
    server.admin.put("/release", json=manifest).raise_for_status()
    keeps_it_because("bad release")
    proxy.rewrite_manifest = lambda _: json.dumps({"format_version": 99}).encode()
    keeps_it_because("format version")
    (server.folder / "store/pointer.json").unlink()
    keeps_it_because("no release")
    edge.restart()
    keeps_it_because("no release")


def test_publishing_under_load_fails_nothing_and_mixes_nothing(stack, example_release, big_release):
    server = stack.serving(example_release)
    edge = stack.edge(server, "--deadline-seconds", 20)
    seen, stop = {}, threading.Event()

    def load(seed):
        chance = random.Random(seed)
        while not stop.is_set():
            number = chance.randrange(8)
            answer = edge.respond(CALLS[number], **ANY)
            assert not answer["degraded"]
            assert (
                seen.setdefault((answer["release"], number), answer["replies"]) == answer["replies"]
            )

    with ThreadPoolExecutor(3) as pool:
        users = [pool.submit(load, seed) for seed in range(3)]
        try:
            server.publish(big_release)
            edge.follow(server)
            for _ in range(2):
                rejoinder("rollback", "--server", server.url)
                edge.follow(server)
        finally:
            stop.set()
    for user in users:
        user.result()
    assert len({release for release, _ in seen}) == 2


def test_redis_killed_loses_nothing_acknowledged(stack, example_release):
    redis = stack.redis()
    server = stack.serving(example_release, redis.url)
    added = server.admin.post("/replies", json={"text": "The last edit"}).json()["id"]
    live = server.release()
    redis.kill()
    for response in (server.admin.get("/readyz"), server.admin.delete(f"/replies/{added}")):
        assert response.status_code == 503
        assert "Redis" in response.text
    assert server.admin.get("/healthz").is_success

    redis.restart()
    assert server.ready().release() == live
    assert stack.edge(server).texts("The last edit")[0] == "The last edit"


def test_a_full_redis_refuses_writes_and_keeps_serving(stack, example_release, big_release):
    redis = stack.redis()
    server = stack.server(redis.url)
    live = server.publish(example_release).release
    redis.client.config_set("maxmemory", "1mb")
    assert server.admin.post("/replies", json={"text": "No room"}).status_code == 507
    assert "full" in rejoinder("publish", big_release, "--server", server.url, check=False).stderr
    assert stack.edge(server).respond("Hello")["release"] == live


def test_an_idle_edge_does_not_wake(stack, example_release):
    server = stack.serving(example_release)
    edge = stack.edge(server, env={"REJOINDER_POLL_SECONDS": "600"})

    def wake_ups():
        threads = psutil.Process(edge.process.pid).threads()
        return sum(psutil.Process(thread.id).num_ctx_switches().voluntary for thread in threads)

    def sleeps_for_a_second():
        before = wake_ups()
        time.sleep(1)
        return wake_ups() == before

    eventually(sleeps_for_a_second)


def test_both_services_stop_cleanly_on_sigterm(stack, example_release):
    server = stack.serving(example_release)
    for service in (stack.edge(server), server):
        service.process.send_signal(signal.SIGTERM)
        assert service.process.wait(20) == 0
        assert "Traceback" not in service.log()
