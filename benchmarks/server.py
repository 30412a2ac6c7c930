"""The server under many edits, many waiting edges, and the heaviest admin requests."""

import argparse
import asyncio
import json
import os
import random
import shutil
import statistics
import tempfile
import threading
import time
from pathlib import Path

import psutil

from harness import Stack, eventually
from rejoinder.release.blobs import MAX_BLOB_BYTES, sha256_of
from rejoinder.release.catalogue import Entry, write_shards
from rejoinder.release.folder import ReleaseFolder
from rejoinder.web.connections import allow_connections

WORDS = ["order", "parcel", "refund", "size", "colour", "invoice", "account", "voucher", "card"]


def report(name, **figures):
    rounded = {k: round(v, 2) if isinstance(v, float) else v for k, v in figures.items()}
    print(json.dumps({"name": name, **rounded}), flush=True)


def sentence(chance, length):
    return " ".join(f"{chance.choice(WORDS)}{chance.randrange(1000)}" for _ in range(length))


def cpu_seconds(service):
    return sum(psutil.Process(service.process.pid).cpu_times()[:2])


def edits(stack, release, _):
    """Of ten edits, seven add a reply with two examples, two reword one and one removes one."""
    redis, chance = stack.redis(), random.Random(0)
    server = stack.serving(release, redis.url)
    empty, ids, held = redis.client.info("memory")["used_memory"], [], set()

    def edit(number):
        if number % 10 < 7:
            body = {"text": sentence(chance, 12), "examples": [sentence(chance, 6) for _ in "ab"]}
            ids.append(server.admin.post("/replies", json=body).raise_for_status().json()["id"])
        else:
            body = {"text": sentence(chance, 12)} if number % 10 < 9 else {"removed": True}
            server.admin.patch(f"/replies/{chance.choice(ids)}", json=body).raise_for_status()

    def synced_bytes():
        manifest = server.admin.get("/release")
        layers = {layer["sha256"]: layer["size"] for layer in manifest.json()["overlay"]}
        new = sum(size for name, size in layers.items() if name not in held)
        held.update(layers)
        return len(manifest.content) + new

    for start, end in (0, 10), (10, 100), (100, 1000), (1000, 9000), (9000, 10_000):
        sizes, seconds, cpu = [], [], cpu_seconds(server)
        for number in range(start, end):
            started = time.perf_counter()
            edit(number)
            seconds.append(time.perf_counter() - started)
            sizes.append(synced_bytes())
        report(
            f"edits {start + 1} to {end}",
            server_cpu_ms=1000 * (cpu_seconds(server) - cpu) / len(sizes),
            median_ms=1000 * statistics.median(seconds),
            worst_ms=1000 * max(seconds),
            median_sync_kb=statistics.median(sizes) / 1000,
            mean_sync_kb=statistics.mean(sizes) / 1000,
            worst_sync_kb=max(sizes) / 1000,
            redis_mb=(redis.client.info("memory")["used_memory"] - empty) / 1e6,
        )


def waiting(stack, release, _):
    """1,000 bare sockets wait on one replica, and another replica takes an edit."""
    allow_connections()
    redis = stack.redis()
    server, other = stack.server(redis.url), stack.server(redis.url)
    other.publish(release)
    other.admin.post("/replies", json={"text": "This loads the encoder."}).raise_for_status()
    process, etag = psutil.Process(server.process.pid), server.admin.get("/release").headers["ETag"]
    request = f"GET /release?wait=50 HTTP/1.1\r\nHost: localhost\r\nIf-None-Match: {etag}\r\n\r\n"

    async def wait():
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(request.encode())
        assert (await reader.readline()).startswith(b"HTTP/1.1 200")
        answered = time.perf_counter()
        writer.close()
        return answered

    def idle_then_edit():
        eventually(lambda: server.metric("rejoinder_server_waiting_edges") == 1000)
        cpu = cpu_seconds(server)
        time.sleep(10)
        idle, grown = (cpu_seconds(server) - cpu) / 10, process.memory_info().rss - before
        started = time.perf_counter()
        other.admin.delete(f"/replies/{other.admin.get('/replies').json()['replies'][0]['id']}")
        return idle, grown, started

    async def run():
        return await asyncio.gather(
            asyncio.to_thread(idle_then_edit), *(wait() for _ in range(1000))
        )

    before = process.memory_info().rss
    (idle, grown, started), *answered = asyncio.run(run())
    report(
        "1,000 waiting edges",
        idle_cpu_percent=100 * idle,
        added_mb=grown / 1e6,
        median_seconds=statistics.median(answered) - started,
        last_seconds=max(answered) - started,
    )


def with_large_catalogue(release, out, seed):
    chance, folder = random.Random(seed), ReleaseFolder(shutil.copytree(release, out))
    entries = [
        Entry(f"reply-{n}", sentence(chance, 15), {"brand": f"brand{n % 20}"}, "replies.csv", n)
        for n in range(100_000)
    ]
    catalogue = [folder.put("private", shard).sha256 for shard in write_shards(entries)]
    folder.seal(folder.manifest().model_copy(update={"catalogue": catalogue}))
    return out


def disturbance(server, request):
    """The slowest answer to an edge's poll, and the most added memory, while `request` runs."""
    process, done = psutil.Process(server.process.pid), threading.Event()
    memory, seconds, busy = [process.memory_info().rss], [0.0], [0.0]

    def poll():
        with server.client() as client:
            while not done.wait(0.005):
                started, cpu = time.perf_counter(), cpu_seconds(server)
                client.get("/release")
                busy.append(cpu_seconds(server) - cpu)
                seconds.append(time.perf_counter() - started)
                memory.append(process.memory_info().rss)

    polling, cpu, started = threading.Thread(target=poll), cpu_seconds(server), time.perf_counter()
    polling.start()
    request()
    done.set()
    polling.join()
    return {
        "seconds": time.perf_counter() - started,
        "server_cpu_seconds": cpu_seconds(server) - cpu,
        "slowest_poll_ms": 1000 * max(seconds),
        # What that would be at most on an idle machine, to the 10 ms that the system counts in.
        "most_server_cpu_in_a_poll_ms": 1000 * max(busy),
        "added_mb": (max(memory) - memory[0]) / 1e6,
    }


def requests(stack, release, scratch):
    """With 100,000 replies, all of which have usage counts."""
    server, chance = stack.server(stack.redis().url), random.Random(0)
    first, second = (with_large_catalogue(release, scratch / str(n), n) for n in range(2))
    blob = os.urandom(MAX_BLOB_BYTES)
    path, pieces = f"/blobs/{sha256_of(blob)}", range(0, len(blob), 2**16)
    additions = [{"text": sentence(chance, 12), "examples": [sentence(chance, 99)]}]
    additions += [{"text": sentence(chance, 99)} for _ in range(900)]
    long = {"text": "Long", "examples": [sentence(chance, 450) for _ in range(200)]}
    tagged = [{"id": f"reply-{n}", "metadata": {"tags": [0] * 300}} for n in range(1000)]
    for start in range(0, 100_000, 1000):
        counts = {f"reply-{n}": [n, n % 3, 0] for n in range(start, start + 1000)}
        server.admin.put("/usage", json={"counts": counts}).raise_for_status()

    def call(method, url, status=200, **options):
        def request():
            with server.admin.stream(method, url, timeout=300, **options) as response:
                assert response.status_code == status, response.read()
                for _ in response.iter_raw():
                    pass

        return request

    for name, request in {
        "publish": lambda: server.publish(first),
        "first addition": call("POST", "/replies", json={"text": "This loads the encoders."}),
        "search": call("GET", "/replies?q=refund7 parcel"),
        "search by metadata": call("GET", "/replies?metadata=brand=brand7"),
        "sort by usage": call("GET", "/replies?sort=never_sent"),
        "list 50,000": call("GET", "/replies?limit=50000"),
        "add 900": call("PATCH", "/replies", json={"add": additions}),
        "change 1,000": call("PATCH", "/replies", json={"change": tagged}),
        "200 long examples": call("POST", "/replies", json=long),
        "500,000 bad examples": call("POST", "/replies", 422, json={"examples": [0] * 500_000}),
        "upload 64 MiB": call("PUT", path, 204, content=(blob[n : n + 2**16] for n in pieces)),
        "download 64 MiB": call("GET", path),
        "publish another": lambda: server.publish(second),
        "diff": call("GET", "/releases/diff"),
        "backup": call("GET", "/backup"),
        "all usage": call("GET", "/usage"),
    }.items():
        report(name, **disturbance(server, request))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (edits, waiting, requests)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a built release")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: all")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as scratch, Stack(Path(scratch)) as stack:
            parts[name](stack, arguments.release, Path(scratch))
