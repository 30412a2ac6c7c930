"""An edge stays true to its server: through old backups, bad releases, bad disks and restarts."""

import json
import resource
import shutil
import time
from contextlib import closing, contextmanager
from functools import partial

import psutil
import pytest

from harness import ADMIN_TOKEN, chat, eventually
from proxy import Proxy
from rejoinder import Edge
from rejoinder.release.blobs import Blob
from rejoinder.release.cluster import Cluster
from rejoinder.release.folder import ReleaseFolder
from rejoinder_cli.admin import Admin

QUESTION = "What are your opening hours?"
REPLY = "/replies/opening-hours"


@pytest.fixture
def server(stack, example_release):
    return stack.serving(example_release)


@pytest.fixture
def open_edge(stack, server, tmp_path):
    def open_edge(url=server.url, poll_seconds=0.1):
        edge = Edge(url, cache_dir=tmp_path / "cache", poll_seconds=poll_seconds)
        return stack.enter_context(edge)

    return open_edge


def offers_it(edge):
    return "opening-hours" in [reply.id for reply in edge.respond(QUESTION).replies]


def catch_up(edge, server):
    wanted = server.release()
    eventually(lambda: edge.respond(QUESTION).release == wanted)


def test_only_a_restore_brings_back_a_removed_reply(server, open_edge, tmp_path):
    edge = open_edge()
    for change in ({"removed": True}, {"removed": False}, {"text": "From nine to five."}):
        server.admin.patch(REPLY, json=change).raise_for_status()
        catch_up(edge, server)
        assert offers_it(edge) != change.get("removed", False)
    with closing(Admin(server.url, ADMIN_TOKEN)) as admin:
        admin.pull(tmp_path / "backup")
    server.admin.delete(REPLY).raise_for_status()
    catch_up(edge, server)

    server.kill()
    shutil.rmtree(server.folder / "store")
    server.restart().publish(tmp_path / "backup")
    catch_up(edge, server)
    assert not offers_it(edge)
    edge.close()
    edge = open_edge()
    assert not offers_it(edge)

    server.admin.patch(REPLY, json={"removed": False}).raise_for_status()
    eventually(lambda: offers_it(edge))


def test_an_edit_does_not_wait_for_the_next_poll_even_after_a_restart(server, open_edge):
    edge = open_edge(poll_seconds=50)
    server.admin.delete(REPLY).raise_for_status()
    eventually(lambda: not offers_it(edge))
    time.sleep(0.5)  # so that a poll is waiting
    server.process.terminate()
    server.process.wait()
    server.restart().admin.patch(REPLY, json={"removed": False}).raise_for_status()
    eventually(lambda: offers_it(edge) and edge.problem is None)


def test_a_server_that_cannot_hold_a_poll_is_not_hammered(stack, server, open_edge):
    proxy = stack.enter_context(Proxy(server))
    open_edge(proxy.url, poll_seconds=30)
    time.sleep(1.5)
    assert len(proxy.requests) - len(proxy.blob_requests()) <= 3


def test_a_release_whose_parts_do_not_fit_is_refused(
    stack, server, open_edge, example_release, big_release
):
    proxy = stack.enter_context(Proxy(server))
    edge = open_edge(proxy.url)
    serving = edge.respond(QUESTION).release

    def narrowed(release, blob):
        cluster = Cluster.from_blob(ReleaseFolder(release).read(Blob(**blob)))
        data = Cluster.of(cluster.replies(), cluster.vectors[:, :64]).to_blob()
        server.admin.put(f"/blobs/{Blob.of(data).sha256}", content=data).raise_for_status()
        return Blob.of(data).model_dump()

    def is_refused(release, side, **parts):
        manifest = json.loads((release / "manifest.json").read_text())
        manifest[side] |= {name: change(manifest[side][name]) for name, change in parts.items()}
        body, polls = json.dumps(manifest).encode(), []
        proxy.rewrite_manifest = lambda _: polls.append(1) or body
        eventually(lambda: len(polls) > 2)  # so the first has been dealt with
        return edge.problem and edge.respond(QUESTION).release == serving

    proxy.rewrite_manifest = lambda _: b"{}"
    server.publish(big_release)
    assert is_refused(example_release, "answers", rows=partial(narrowed, example_release))
    assert is_refused(big_release, "conversations", core=partial(narrowed, big_release))
    assert is_refused(big_release, "conversations", clusters=lambda blobs: blobs[:-1])
    assert is_refused(
        big_release, "conversations", clusters=lambda all: [narrowed(big_release, b) for b in all]
    )
    proxy.rewrite_manifest = lambda body: body
    catch_up(edge, server)


@contextmanager
def full(edge):
    process = psutil.Process(edge.process.pid)
    before = process.rlimit(resource.RLIMIT_FSIZE)
    process.rlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    process.rlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def replaced(edge):
    """Unlike permissions, a file in the folder's place stops root too."""
    shutil.rmtree(edge.cache)
    edge.cache.touch()
    yield
    edge.cache.unlink()


def saved_release(edge):
    file = edge.cache / "saved.json"
    return file.exists() and json.loads(file.read_text())["manifest"]


def test_a_full_disk_keeps_no_release_that_has_what_was_taken_back(stack, server, big_release):
    edge = stack.edge(server)
    changes = [
        ("POST", "/corrections", {"messages": chat(QUESTION), "text": "We never close."}),
        ("POST", "/replies", {"text": "We sell owls."}),
        ("PATCH", REPLY, {"examples": ["Are you awake?"]}),
        ("PATCH", REPLY, {"text": "We never open."}),
    ]
    for method, path, body in changes:
        server.admin.request(method, path, json=body).raise_for_status()
        edge.follow(server)
        eventually(lambda: saved_release(edge) and not edge.problem())
        with full(edge):
            server.admin.post("/replies", json={"text": f"Harmless: {body}"}).raise_for_status()
            edge.follow(server)
            assert saved_release(edge)
            change = server.admin.get("/changes").json()[1]
            server.admin.post(f"/changes/{change['id']}/undo").raise_for_status()
            edge.follow(server)
            assert not saved_release(edge), body

    server.publish(big_release)
    edge.follow(server)
    eventually(lambda: saved_release(edge) and not edge.problem())
    with full(edge):
        server.admin.post("/release/rollback").raise_for_status()
        edge.follow(server)
        assert not saved_release(edge)


@pytest.mark.parametrize("fault", [full, replaced])
def test_what_a_failed_disk_missed_is_saved_once_it_heals(stack, server, big_release, fault):
    edge = stack.edge(server, "--prefetch")
    with fault(edge):
        server.publish(big_release)
        edge.follow(server)
        removed = edge.respond(QUESTION, min_confidence=0)["replies"][0]
        server.admin.delete(f"/replies/{removed['id']}").raise_for_status()
        edge.follow(server)
        online = edge.respond(QUESTION, min_confidence=0)
        assert removed not in online["replies"]
        assert "disk" in edge.problem()
        assert edge.metric("rejoinder_edge_in_sync") == 0
    eventually(lambda: not edge.problem() and "server" not in edge.http.get("/cache").text)

    server.kill()
    offline = edge.restart().respond(QUESTION, min_confidence=0)
    assert offline | {"stats": None} == online | {"stats": None}
    assert "server" not in edge.http.get("/cache").json()["clusters"]
