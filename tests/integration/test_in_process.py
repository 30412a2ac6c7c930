"""`Edge` and `AsyncEdge`: the same calls and results as the service, inside this process."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import numpy as np
import pytest

from corpora import calls, recombined
from harness import chat, eventually, free_port
from rejoinder import AsyncEdge, Client, Edge, ServiceError, UnavailableError
from rejoinder.errors import InputError, ReleaseError
from rejoinder.sync import engine

CALLS = calls(recombined(10, seed=3))
LONG = [message for each in recombined(30, seed=3) for message in each][:-1]


@pytest.fixture(scope="module")
def server(module_stack, big_release):
    return module_stack.serving(big_release)


@pytest.fixture(scope="module")
def service(module_stack, server):
    return module_stack.edge(server, "--deadline-seconds", 20)


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as client:
        yield client


@pytest.fixture(scope="module")
def truth(client):
    return replies(client)


@pytest.fixture(params=["server", "release"])
def where(request, server, big_release, tmp_path):
    following = {"server": server.url, "cache_dir": str(tmp_path), "deadline_seconds": 20}
    return following if request.param == "server" else {"release": str(big_release)}


def replies(edge):
    return [edge.respond(call, min_confidence=0).replies for call in [*CALLS, LONG]]


def test_threads_share_an_edge_and_get_what_the_service_gives(where, client, truth):
    before = threading.active_count()
    with Edge(**where, cache_mb=0.3) as edge, ThreadPoolExecutor(4) as pool:
        answers = [pool.submit(replies, edge) for _ in range(3)]
        while not answers[0].done():
            edge.clear_cache()
            time.sleep(0.01)
        assert [each.result() for each in answers] == [truth] * 3
        assert edge.rank("Thanks!", ["Bye", "Why?"]) == client.rank("Thanks!", ["Bye", "Why?"])
        assert edge.problem is None
    assert threading.active_count() == before
    with pytest.raises(UnavailableError, match="closed"):
        edge.respond("Hello")


def test_the_async_twin_gives_the_same(where, client, truth):
    async def ask(edge):
        async with edge:
            await edge.clear_cache()
            asked = (edge.respond(call, min_confidence=0) for call in [*CALLS, LONG])
            answers = [answer.replies for answer in await asyncio.gather(*asked)]
            await edge.feedback([])
            return answers, await edge.rank("Thanks!", ["Bye"])

    assert asyncio.run(ask(AsyncEdge(**where))) == (truth, client.rank("Thanks!", ["Bye"]))


def test_a_warm_call_stays_on_its_thread(where):
    async def warm_calls():
        async with AsyncEdge(**where) as edge:
            for call in [*CALLS, LONG]:
                await edge.respond(call)
            for call in CALLS:  # a coroutine that needs no other thread ends on its first step
                with pytest.raises(StopIteration):
                    edge.respond(call).send(None)
            long = asyncio.create_task(edge.respond(LONG))  # this one leaves the loop free
            await asyncio.sleep(0)
            assert not long.done()
            assert (await long).release

    asyncio.run(warm_calls())


def test_every_field_reaches_the_pipeline_as_it_would_over_http(big_release, monkeypatch):
    seen, respond = [], engine.respond
    monkeypatch.setattr(engine, "respond", lambda *given: seen.append(given[1]) or respond(*given))
    variables = {"total": Decimal("12.50"), "due": date(2030, 1, 2), "items": np.int64(3)}
    variables |= {"rate": np.float32(0.1), "paid": np.True_}
    with Edge(release=big_release) as edge:
        edge.respond(
            "Hi", 2, 0.5, variables=variables, draft="We", filter={"a": {"b"}}, exclude=["x"]
        )
    [request] = seen
    assert (request.top_k, request.min_confidence, request.draft) == (2, 0.5, "We")
    plain = {"total": "12.50", "due": "2030-01-02", "items": 3, "rate": 0.1, "paid": True}
    assert json.dumps(request.variables) == json.dumps(plain)
    assert (request.filter, set(request.exclude)) == ({"a": ["b"]}, {"x"})


@pytest.mark.parametrize(
    "wrong",
    [
        {"top_k": 0},
        {"exclude": "id"},
        {"messages": [{"role": "system", "content": "secret"}]},
        {"variables": {"secret": object()}},
        {"variables": {"secret": np.float32("nan")}},
    ],
)
def test_a_bad_call_is_refused_as_the_service_refuses_it(big_release, client, wrong):
    with Edge(release=big_release) as edge:
        for each in (client, edge):
            with pytest.raises(ServiceError) as refused:
                each.respond(**{"messages": "secret"} | wrong)
            assert refused.value.status == 422
            assert next(iter(wrong)) in str(refused.value)
            assert "secret" not in str(refused.value)


def test_opening_names_what_is_wrong(tmp_path):
    for wrong in (
        {},
        {"server": "http://a", "release": "b"},
        {"release": "b", "cache_mb": -1},
        {"server": "http://a:b"},
        {"server": "http://user:password@127.0.0.1", "read_token": "displaced"},
    ):
        with pytest.raises(InputError):
            Edge(**wrong)
    with pytest.raises(ReleaseError, match="not a release"), Edge(release=tmp_path):
        pass
    offline = Edge(f"http://127.0.0.1:{free_port()}", cache_dir=tmp_path)
    with offline, pytest.raises(UnavailableError, match="cannot reach the server"):
        offline.respond("Hello")


def test_it_follows_edits_and_starts_offline(stack, example_release, tmp_path):
    server = stack.serving(example_release)
    options = {"server": server.url, "cache_dir": tmp_path / "cache"}
    with Edge(**options, poll_seconds=0.1) as edge:
        first, second = edge.respond("Where is my parcel?", 2, 0).replies
        server.admin.delete(f"/replies/{first.id}").raise_for_status()
        eventually(lambda: first not in edge.respond("Where is my parcel?", 2, 0).replies)

    server.admin.delete(f"/replies/{second.id}").raise_for_status()
    with Edge(**options, deadline_seconds=20) as edge:  # its very first call has caught up
        online = edge.respond("Where is my parcel?", 2, 0).replies
    assert online and not {first.id, second.id} & {reply.id for reply in online}

    server.kill()
    with Edge(**options) as edge:
        assert edge.respond("Where is my parcel?", 2, 0).replies == online
        assert "cannot reach" in edge.problem


def test_it_imports_no_web_framework_and_works_after_a_fork(where):
    program = f"""
import asyncio, os, signal, sys, rejoinder
print(*sys.modules, flush=True)
edge = rejoinder.AsyncEdge(**{where!r})
async def ask():
    print(await edge.rank("Thanks!", ["Bye"]), (await edge.respond({LONG!r})).replies, flush=True)
asyncio.run(ask())
print(*sys.modules, flush=True)
if not os.fork():
    signal.alarm(30)
    asyncio.run(ask())
    sys.exit()
assert os.wait()[1] == 0
asyncio.run(ask())  # and it exits without having been closed
"""
    done = subprocess.run(
        [sys.executable, "-"], input=program, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stderr) == (0, "")
    imported, answer, used, in_child, afterwards = done.stdout.splitlines()
    assert "numpy" not in imported.split()
    assert not {"fastapi", "starlette", "uvicorn", "httpx", "torch"} & {*used.split()}
    assert answer == in_child == afterwards


def test_half_a_surrogate_pair_is_dropped_on_every_path(big_release, client, service):
    whole = {"messages": chat("Where is my parcel? \U0001f600"), "variables": {"name": "Ada"}}
    cut = {
        "messages": chat("Where\ude00 is my parcel? \ud83d\ude00\ud83d"),
        "variables": {"name\ud83d": "\ud83dAda"},
    }
    options = {"min_confidence": 0}
    assert (expected := client.respond(**whole, **options).replies)
    over_http = service.http.post("/respond", content=json.dumps(cut | options)).json()
    assert over_http["replies"] == [reply.model_dump() for reply in expected]
    with Edge(release=big_release) as edge:
        for each in (client, edge):
            assert each.respond(**cut, **options).replies == expected
