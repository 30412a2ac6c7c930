"""The stores when things go wrong: full disks, failovers, lost nodes and narrow rights."""

import asyncio
import errno
import os
import signal
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from harness import eventually, free_port
from rejoinder.errors import ServiceError
from rejoinder.release.blobs import Key
from rejoinder.sync_api import UsageBatch
from rejoinder_server.releases import Releases
from rejoinder_server.stores import open_store, redis_link
from rejoinder_server.stores.base import PART_BYTES


def with_store(location, work):
    async def run():
        store = open_store(str(location))
        try:
            return await work(store)
        finally:
            await store.close()

    return asyncio.run(run())


async def use_every_operation(store):
    blobs, before = Releases(store).blobs, await store.pointer()
    for data in (b"", b"small", os.urandom(PART_BYTES + 1)):
        key = Key("blobs", (await blobs.write("blobs", data)).sha256)
        assert await blobs.claim(key) == len(data)
        assert key in await store.list_keys()
        assert await store.delete_if_untouched(key, 0)
    assert await store.swap_pointer(before, os.urandom(4))
    turns = [("a", 60), ("b", 60), ("b", 0), ("a", 0), ("b", 60), ("b", 0)]
    assert [await store.hold_turn(*turn) for turn in turns] == [1, 0, 0, 1, 1, 1]
    assert (
        await store.add_usage(UsageBatch(edge="some-edge", batch=7, counts={"a": (1, 0, 0)})) == 7
    )
    assert [counts async for counts in store.all_usage()] == [await store.usage(["a"])]


def replicated(stack):
    primary = stack.redis("--repl-diskless-sync-delay", 0)
    replica = stack.redis("--repl-diskless-sync-delay", 0, "--replicaof", "127.0.0.1", primary.port)
    eventually(lambda: primary.client.wait(1, 10))
    return primary, replica


@asynccontextmanager
async def moving_address(target, rewrite=bytes):
    """New connections go to the node in `target[0]`, and open ones stay, as behind DNS."""

    async def copy(reader, writer):
        while data := await reader.read(2**16):
            writer.write(rewrite(data))
        writer.close()

    async def forward(reader, writer):
        back, forth = await asyncio.open_connection("127.0.0.1", target[0].port)
        await asyncio.gather(copy(reader, forth), copy(back, writer))

    async with await asyncio.start_server(forward, "127.0.0.1", 0) as server:
        yield f"redis://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        await asyncio.sleep(0.05)


@pytest.mark.parametrize("old_primary", ["is demoted", "carries on"])
def test_writes_follow_an_address_that_moves_to_a_new_primary(stack, old_primary):
    old, new = replicated(stack)

    async def fail_over():
        async with moving_address(target := [old]) as url:
            store = open_store(url)
            await use_every_operation(store)
            new.client.replicaof("NO", "ONE")
            if old_primary == "is demoted":
                old.client.replicaof("127.0.0.1", free_port())
            target[0] = new
            assert await store.swap_pointer(await store.pointer(), b"after")
            assert await store.pointer() == b"after"
            await use_every_operation(store)
            await store.close()

    asyncio.run(fail_over())
    assert not new.client.keys("*upload*")


def test_a_node_that_can_work_out_slots_is_not_taken_for_a_cluster(stack):
    """Valkey 9.1 is such a node. `make test-valkey` runs this file against a real one."""
    node = stack.redis()

    def answer_keyslot(data):
        return data.replace(b"$7\r\nCLUSTER\r\n$7\r\nKEYSLOT", b"$6\r\nEXISTS\r\n$7\r\nKEYSLOT")

    async def use():
        async with moving_address([node], answer_keyslot) as url:
            store = open_store(url)
            await use_every_operation(store)
            await store.close()

    asyncio.run(use())


@pytest.mark.parametrize("rights", ["+@all", "-@dangerous"])
def test_a_write_is_acknowledged_only_once_a_replica_has_it(stack, monkeypatch, rights):
    primary, replica = replicated(stack)
    primary.client.execute_command("ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all", rights)

    async def write(store):
        assert await store.swap_pointer(None, b"start")
        replica.process.send_signal(signal.SIGSTOP)
        with monkeypatch.context() as patch:
            patch.setattr(redis_link, "_REPLICA_MS", 100)
            for _ in range(2):
                with pytest.raises(ServiceError, match="no Redis replica confirmed"):
                    await store.swap_pointer(b"start", b"first")
        replica.process.send_signal(signal.SIGCONT)
        assert await store.swap_pointer(b"start", b"first")
        assert replica.client.get("rejoinder:pointer") == b"first"

    monkeypatch.setattr(redis_link, "_UNKNOWN_REPLICA_MS", 3000)
    with_store(primary.url.replace("//", "//app:pw@"), write)


@pytest.mark.parametrize("missing", [["ROLE"], ["WAIT"], ["ROLE", "WAIT"]])
def test_a_managed_redis_works_without_role_or_wait(stack, caplog, missing):
    options = [word for name in missing for word in ("--rename-command", name, "")]
    primary = stack.redis("--repl-diskless-sync-delay", 0, *options)
    stack.redis("--replicaof", "127.0.0.1", primary.port)
    eventually(lambda: primary.client.info().get("slave0", {}).get("state") == "online")
    with_store(primary.url, use_every_operation)
    assert caplog.text.count("a failover may lose a change") == ("WAIT" in missing)


def test_a_user_without_dangerous_commands_can_do_everything_and_no_password_shows(stack):
    node = stack.redis()
    rights = "on", ">se/cr#et", "~rejoinder:*", "+@all", "-@dangerous"
    node.client.execute_command("ACL", "SETUSER", "app", *rights)
    with_store(node.url.replace("//", "//app:se/cr#et@"), use_every_operation)
    with pytest.raises(ServiceError, match="password") as refusal:
        with_store(node.url.replace("//", "//app:wr/ong@"), use_every_operation)
    assert "wr" not in str(refusal.value)


@pytest.mark.slow
def test_a_cluster_is_reached_through_any_seed_and_through_a_failover(stack):
    first, *others = nodes = stack.redis_cluster()
    bus = free_port()
    spare = stack.redis("--cluster-enabled", "yes", "--cluster-port", bus)
    for node in nodes:
        node.client.config_set("repl-diskless-sync-delay", 0)
        node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", spare.port, bus)
    for node in [*nodes, spare]:
        node.client.execute_command(
            "ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all", "-@dangerous"
        )
    name = first.client.cluster("MYID")
    eventually(lambda: spare.client.cluster("INFO")["cluster_state"] == "ok")
    spare.client.execute_command("CLUSTER", "REPLICATE", name)
    eventually(lambda: first.client.wait(1, 10))

    def knows_of_it(node):
        return node.client.cluster("NODES")[f"127.0.0.1:{spare.port}"]["slots"]

    async def fail_over(store):
        await use_every_operation(store)
        first.kill()
        spare.client.execute_command("CLUSTER", "FAILOVER", "TAKEOVER")
        # So young a cluster may not have agreed on its epochs yet.
        eventually(
            lambda: (
                spare.client.execute_command("CLUSTER", "BUMPEPOCH")
                and all(map(knows_of_it, others))
            )
        )
        for _ in range(5):
            await use_every_operation(store)

    with_store(f"redis://app:pw@127.0.0.1:{free_port()},127.0.0.1:{first.port}", fail_over)


def test_a_full_redis_still_takes_a_removal(stack, small_faq_release):
    redis = stack.redis()
    server = stack.serving(small_faq_release, redis.url)
    ids = [reply["id"] for reply in server.admin.get("/replies").json()["replies"]]
    redis.client.config_set("maxmemory", "1mb")
    assert server.admin.patch(f"/replies/{ids[0]}", json={"text": "No room"}).status_code == 507
    for id in ids[:5]:
        assert server.admin.delete(f"/replies/{id}").json()["removed"]
    assert server.admin.get("/replies").json()["total"] == len(ids) - 5


def test_a_full_redis_lets_anything_be_taken_back(stack, small_faq_release, example_release):
    redis = stack.redis()
    server = stack.serving(small_faq_release, redis.url)
    server.publish(example_release)
    for id in ("jobs", "care", "sales"):
        change = {"text": f"About {id}.", "examples": ["One?", "Two?"]}
        server.admin.patch(f"/replies/{id}", json=change).raise_for_status()
    latest = server.admin.get("/changes").json()[0]
    redis.client.config_set("maxmemory", "1mb")

    assert server.admin.patch("/replies/jobs", json={"examples": ["Three?"]}).status_code == 507
    assert server.admin.post(f"/changes/{latest['id']}/undo").status_code == 200
    assert server.admin.patch("/replies/care", json={"reset": True}).status_code == 200
    assert server.admin.patch("/replies/jobs", json={"examples": ["One?"]}).status_code == 200
    for removed in (True, False):
        assert server.admin.patch("/replies/jobs", json={"removed": removed}).status_code == 200
    [edited] = server.admin.get("/replies", params={"edited": True}).json()["replies"]
    assert (edited["id"], edited["examples"]) == ("jobs", ["One?"])
    assert server.admin.post("/release/rollback").status_code == 200


def test_a_full_disk_gives_up_its_reserve_only_for_what_is_urgent(tmp_path, monkeypatch):
    def limited(call):
        def within_quota(*arguments, **options):
            if sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) >= quota:
                raise OSError(errno.ENOSPC, "No space left on device")
            return call(*arguments, **options)

        return within_quota

    async def fill(store):
        nonlocal quota
        blobs = Releases(store).blobs
        await blobs.write("blobs", b"first")
        quota = (tmp_path / "reserve").stat().st_size
        monkeypatch.setattr(Path, "touch", limited(Path.touch))
        for removal in (b"a removal", b"another"):
            with pytest.raises(ServiceError, match="No space") as refusal:
                await blobs.write("blobs", b"an addition")
            assert refusal.value.status == 507
            await blobs.write("blobs", removal, urgent=True)
        assert len(await store.list_keys()) == 3

    quota = 0
    with_store(tmp_path, fill)


def test_a_put_is_not_lost_to_a_collector_that_has_judged_the_old_copy(tmp_path, monkeypatch):
    unlink = Path.unlink

    def slow_unlink(path, **options):
        time.sleep(0.2 * (not path.name.startswith(".")))
        unlink(path, **options)

    async def race(store):
        blobs = Releases(store).blobs
        key = Key("blobs", (await blobs.write("blobs", b"wanted")).sha256)
        os.utime(tmp_path / str(key), (0, 0))
        monkeypatch.setattr(Path, "unlink", slow_unlink)
        collecting = asyncio.create_task(store.delete_if_untouched(key, 60))
        await asyncio.sleep(0.05)
        await blobs.write("blobs", b"wanted")
        await collecting
        assert await blobs.read(key) == b"wanted"

    with_store(tmp_path, race)
