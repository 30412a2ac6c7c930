"""Five minutes of 50 conversations, through publishes, edits, and kills of server and Redis."""

import asyncio
import random
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import count, cycle
from pathlib import Path

import httpx
import psutil

from benchmarks.common import Bench
from harness import Stack
from rejoinder import AsyncClient, RejoinderError

SECONDS = 300
USERS = 50


async def user(url, conversations, seed, until, tally):
    chance = random.Random(seed)
    async with AsyncClient(url) as edge:
        while time.monotonic() < until:
            for turns in chance.choice(conversations):
                await asyncio.sleep(chance.uniform(0, 0.5))
                tally["calls"] += 1
                try:
                    answer = await edge.respond([{"role": r, "content": t} for r, t in turns])
                    tally["degraded"] += answer.degraded
                except RejoinderError:
                    tally["failed"] += 1


def edit(server, until):
    """Returns the ids of the additions that the server acknowledged."""
    acknowledged, admin = [], server.client(server.env["REJOINDER_ADMIN_TOKEN"])
    for number in count():
        if time.monotonic() > until:
            break
        body = {"text": f"Notice {number}.", "examples": [f"What does notice {number} say?"]}
        with suppress(httpx.HTTPError):  # the server or Redis may be down just now
            acknowledged.append(admin.post("/replies", json=body).raise_for_status().json()["id"])
        time.sleep(1)
    return acknowledged


def disturb(server, redis, releases, until, tally):
    for release, victim in zip(cycle(releases), cycle((server, redis, redis, server))):
        time.sleep(12)
        if time.monotonic() > until:
            return
        server.publish(release)
        time.sleep(2)
        victim.kill()
        time.sleep(4)
        victim.start()
        server.ready()
        tally.update(["publishes", "kills"])


def watch(edge, until):
    """The highest memory in each minute."""
    peaks, process, started = Counter(), psutil.Process(edge.process.pid), time.monotonic()
    while (now := time.monotonic()) < until:
        minute = int(now - started) // 60
        peaks[minute] = max(peaks[minute], round(process.memory_info().rss / 1e6))
        time.sleep(0.5)
    return list(peaks.values())


async def soak(bench, stack):
    releases = bench.release("dailydialog"), bench.release("sgd")
    conversations = bench.conversations("sgd")
    redis = stack.redis()
    server = stack.server(redis.url)
    server.publish(releases[1])
    edge = stack.edge(server, env={"REJOINDER_POLL_SECONDS": "1"})
    until, tally = time.monotonic() + SECONDS, Counter(failed=0)
    acknowledged, memory, *_ = await asyncio.gather(
        asyncio.to_thread(edit, server, until),
        asyncio.to_thread(watch, edge, until),
        asyncio.to_thread(disturb, server, redis, releases, until, tally),
        *(user(edge.url, conversations, seed, until, tally) for seed in range(USERS)),
    )
    edge.follow(server)
    lost = sum(not server.admin.get(f"/replies/{id}").is_success for id in acknowledged)
    bench.report(
        "soak", **tally, edits=len(acknowledged), lost_edits=lost, edge_mb_by_minute=memory
    )
    assert tally["failed"] == lost == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Stack(Path(scratch)) as stack:
        asyncio.run(soak(Bench(__doc__), stack))
