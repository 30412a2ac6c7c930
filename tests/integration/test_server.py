"""The server and its store. The whole suite runs on each kind of store, with two replicas."""

import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import ADMIN_TOKEN, bearer, eventually
from rejoinder.release.blobs import Key, sha256_of
from rejoinder.release.folder import ReleaseFolder
from rejoinder_cli.admin import Admin
from rejoinder_server.releases import Releases
from rejoinder_server.stores import open_store
from rejoinder_server.upkeep import Upkeep

READ_TOKEN = "read-secret"


@pytest.fixture(scope="module", params=["folder", "redis", "redis cluster"])
def deployment(request, module_stack, tmp_path_factory):
    nodes = []
    if request.param != "folder":
        nodes = [module_stack.redis()] if request.param == "redis" else module_stack.redis_cluster()
    folder = tmp_path_factory.mktemp("store")
    location = nodes[0].url if nodes else str(folder)
    env = {"REJOINDER_READ_TOKEN": READ_TOKEN}

    def empty():
        for node in nodes:
            node.client.flushall()
        for path in [*folder.glob("*/*"), *folder.glob("pointer.json"), *folder.glob("usage.*")]:
            path.unlink()

    return location, [module_stack.server(location, env=env) for _ in range(2)], empty


@pytest.fixture
def replicas(deployment):
    _, servers, empty = deployment
    empty()
    return servers


@pytest.fixture
def server(replicas):
    return replicas[0]


@pytest.fixture
def in_store(deployment, replicas):
    def run(work):
        async def opened():
            store = open_store(deployment[0])
            try:
                return await work(store)
            finally:
                await store.close()

        return asyncio.run(opened())

    return run


def upload(server, data):
    server.admin.put(f"/blobs/{sha256_of(data)}", content=data).raise_for_status()
    return f"/blobs/{sha256_of(data)}"


def test_the_pointer_moves_only_for_whoever_saw_it_last(in_store):
    async def race(store):
        assert await store.pointer() is None
        assert await store.swap_pointer(None, b"first")
        assert not await store.swap_pointer(None, b"late")
        won = await asyncio.gather(*(store.swap_pointer(b"first", b"%d" % n) for n in range(50)))
        assert sum(won) == 1
        assert await store.pointer() == b"%d" % won.index(True)

    in_store(race)


def test_a_blob_comes_back_whole_and_immutable_from_any_replica(replicas):
    data = bytes(range(256)) * 5000
    path = upload(replicas[0], data)
    response = replicas[1].client(READ_TOKEN).get(path)
    assert response.content == data
    assert "immutable" in response.headers["Cache-Control"]
    unchanged = replicas[1].admin.get(path, headers={"If-None-Match": response.headers["ETag"]})
    assert unchanged.status_code == 304


def test_a_blob_under_another_hash_is_refused(server):
    path = f"/blobs/{sha256_of(b'one')}"
    assert server.admin.put(path, content=b"other").status_code == 422
    assert server.admin.get(path).status_code == 404
    assert server.admin.get("/blobs/pointer").status_code == 422


def test_publish_uploads_only_what_is_missing(replicas, example_release, big_release):
    assert replicas[1].admin.get("/release").status_code == 404
    first, second = (
        set(ReleaseFolder(r).manifest().contents()) for r in (example_release, big_release)
    )
    with closing(Admin(replicas[0].url, ADMIN_TOKEN)) as admin:
        counts = [admin.publish(r)[1] for r in (example_release, example_release, big_release)]
    assert counts == [len(first), 0, len(second - first)]
    assert first & second
    live = replicas[1].admin.get("/release")
    assert live.json()["replies"] == ReleaseFolder(big_release).manifest().replies
    unchanged = replicas[0].admin.get("/release", headers={"If-None-Match": live.headers["ETag"]})
    assert unchanged.status_code == 304


def test_a_bad_manifest_changes_nothing(server, example_release):
    live = server.publish(example_release).release
    manifest = server.admin.get("/release").json()
    faults = {
        "missing blob": {"gate": {"sha256": "0" * 64, "size": 1}},
        "missing blob: upload": {"gate": {**manifest["gate"], "size": 1}},
        "format version": {"format_version": 99},
        "threshold": {"threshold": "high"},
    }
    for cause, change in faults.items():
        response = server.admin.put("/release", json=manifest | change)
        assert response.status_code == 422
        assert cause in response.text
    assert server.release() == live


def test_only_the_admin_writes_or_sees_what_is_private(server, example_release):
    server.publish(example_release)
    manifest = server.admin.get("/release").json()
    shard, blob = manifest["catalogue"][0], f"/blobs/{manifest['gate']['sha256']}"
    admin_only = [
        *[("PUT", "/release"), ("PUT", blob), ("POST", "/release/rollback"), ("POST", "/missing")],
        *[("GET", "/replies"), ("POST", "/replies"), ("GET", "/replies/x"), ("GET", "/backup")],
        *[("PATCH", "/replies/x"), ("DELETE", "/replies/x"), ("GET", f"/private/{shard}")],
        *[("GET", "/usage"), ("PUT", "/usage"), ("PATCH", "/replies"), ("GET", "/releases")],
    ]
    with server.client() as client:

        def status(method, path, token):
            return client.request(method, path, headers=bearer(token)).status_code

        for token in (None, "wrong", READ_TOKEN):
            assert {status(*request, token) for request in admin_only} == {401}
        for path in ("/release", blob):
            assert [status("GET", path, t) for t in (None, "wrong", READ_TOKEN)] == [401, 401, 200]
        assert status("GET", f"/blobs/{shard}", READ_TOKEN) == 404
    assert ADMIN_TOKEN not in server.log()
    assert READ_TOKEN not in server.log()


def test_concurrent_edits_all_land_across_replicas_and_a_publish(
    replicas, example_release, big_release
):
    replicas[0].publish(example_release)

    def add(number):
        reply = {"text": f"Live reply {number}", "examples": [f"question {number}"]}
        return replicas[number % 2].admin.post("/replies", json=reply).json()["id"]

    with ThreadPoolExecutor(9) as pool:
        publishing = pool.submit(replicas[1].publish, big_release)
        ids = set(pool.map(add, range(24)))
    assert publishing.result().orphaned == []
    listed = replicas[0].admin.get("/replies", params={"q": "LIVE reply"}).json()["replies"]
    assert len(ids) == 24
    assert ids <= {reply["id"] for reply in listed}


def test_rollback_returns_to_the_previous_publish_and_keeps_edits(
    server, example_release, big_release
):
    first = server.publish(example_release).release
    assert server.admin.post("/release/rollback").status_code == 409
    server.publish(big_release)
    server.publish(big_release)  # publishing it again must not lose the way back
    added = server.admin.post("/replies", json={"text": "Added between"}).json()["id"]
    assert server.admin.post("/release/rollback").json()["release"].startswith(f"{first}+")
    assert server.admin.get(f"/replies/{added}").json()["text"] == "Added between"


def test_collection_spares_the_live_the_previous_and_the_recent(
    server, in_store, example_release, big_release
):
    server.publish(example_release)
    server.publish(big_release)
    stale, in_progress = upload(server, b"stale"), upload(server, b"wanted by a publish")

    async def collect(store):
        releases = Releases(store)
        upkeep = Upkeep(store, releases.watch, releases.blobs)
        assert await upkeep.collect(unused_seconds=60) == 0
        await asyncio.sleep(2.1)
        keys = await store.list_keys()
        key = Key("blobs", in_progress.removeprefix("/blobs/"))
        assert server.admin.post("/missing", json=[key]).json() == []
        assert not await store.delete_if_untouched(key, 2)
        await releases.blobs.write("blobs", b"wanted by a publish")
        await upkeep.collect(unused_seconds=2)
        return set(keys) - set(await store.list_keys())

    assert [f"/{key}" for key in in_store(collect)] == [stale]
    assert server.admin.post("/release/rollback").is_success


def test_a_publish_that_stops_half_way_changes_nothing(
    server, example_release, big_release, tmp_path
):
    live = server.publish(example_release).release
    broken = shutil.copytree(big_release, tmp_path / "broken")
    (broken / "blobs" / ReleaseFolder(broken).manifest().clusters()[9].sha256).write_bytes(b"cut")
    with pytest.raises(Exception, match="missing or damaged"):
        server.publish(broken)
    assert server.release() == live


def test_a_store_from_a_newer_rejoinder_is_left_alone(server, in_store, example_release):
    future = json.dumps({"format_version": 99}).encode()
    in_store(lambda store: store.swap_pointer(None, future))
    with pytest.raises(Exception, match="newer Rejoinder"):
        server.publish(example_release)
    assert in_store(lambda store: store.pointer()) == future


def test_the_server_collects_by_itself(deployment, replicas, stack):
    path = upload(replicas[0], b"nobody wants this")
    stack.server(deployment[0], "--collect-after-seconds", 1)
    eventually(lambda: replicas[0].admin.get(path).status_code == 404)


def test_a_waiting_poll_ends_with_a_change_on_another_replica_or_with_its_time(
    replicas, small_faq_release
):
    def poll(etag, seconds):
        with replicas[1].client(READ_TOKEN) as client:
            return client.get("/release", params={"wait": seconds}, headers={"If-None-Match": etag})

    def after(change, etag):
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(poll, etag, 25)
            eventually(lambda: replicas[1].metric("rejoinder_server_waiting_edges") == 1)
            change()
            return waiting.result().raise_for_status().headers["ETag"]

    first = after(lambda: replicas[0].publish(small_faq_release), '"lost"')
    assert poll(first, 0.05).status_code == 304
    edited = after(lambda: replicas[0].admin.delete("/replies/opening-hours"), first)
    assert edited == poll(first, 25).headers["ETag"] == f'"{replicas[0].release()}"' != first


def test_usage_counts_once_within_bounds_and_only_for_known_replies(replicas, small_faq_release):
    replicas[0].publish(small_faq_release)

    def send(batch, usage, edge="first-edge", token=READ_TOKEN):
        body = {"edge": edge, "batch": batch, "counts": {"opening-hours": usage, "x": [0, 0, 0]}}
        return replicas[batch % 2].http.post("/usage", json=body, headers=bearer(token)).status_code

    assert [send(batch, [3, 2, 1]) for batch in (1, 1, 2, 1, 2)] == [204] * 5
    assert send(1, [1, 0, 0], "second-edge") == 204
    assert send(3, [1, 0, 0], token="wrong") == 401
    assert send(3, [10_001, 0, 0]) == send(3, [-1, 0, 0]) == 422
    usage = replicas[1].admin.get("/replies/opening-hours").json()["usage"]
    assert usage == {"shown": 7, "sent": 4, "edited": 2}

    def send_reports(first, last, **rows):
        body = {"edge": "third-edge", "first": first, "batch": last, "counts": rows}
        return replicas[0].http.post("/usage", json=body)

    other = replicas[0].admin.get("/replies").json()["replies"][0]["id"]
    assert send_reports(1, 3, **{other: [3, 0, 0]}).status_code == 204
    overlap = send_reports(1, 5, **{other: [5, 0, 0]})
    assert (overlap.status_code, overlap.json()["counted"]) == (409, 3)
    assert send_reports(4, 5, **{other: [2, 0, 0]}, bad=["many"]).status_code == 422
    assert send_reports(1, 2, **{other: [2, 0, 0]}).status_code == 204

    # Enough to pass the allowance even if a new hour starts meanwhile.
    statuses = [send(batch, [10_000, 0, 0]) for batch in range(3, 25)]
    assert 9 <= statuses.count(204) == 22 - statuses.count(429) < 20
    others = {str(number): [1, 1, 1] for number in range(999)}
    saved = {"counts": others | {"opening-hours": [1, 2**52, 1]}}
    replicas[0].admin.put("/usage", json=saved).raise_for_status()
    expected = others | {"opening-hours": [7 + 10_000 * statuses.count(204), 2**52, 2]}
    assert replicas[1].admin.get("/usage").json() == expected | {other: [5, 0, 0]}
