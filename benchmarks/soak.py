"""50 conversations with feedback, and an edit a second, through every fault in faults.py.

It runs for SOAK_SECONDS, 300 by default, and at least until each fault has struck once.
"""

import asyncio
import os
import random
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path
from statistics import median, quantiles

import httpx

from benchmarks.common import Bench
from benchmarks.faults import Faults
from harness import ADMIN_TOKEN, Stack
from rejoinder import AsyncClient, RejoinderError

SECONDS = float(os.environ.get("SOAK_SECONDS", 300))
USERS = 50


class Load:
    def __init__(self, server, edge):
        self._server, self._edge = server, edge
        self.calling, self.writing = True, True
        self.tally, self.latencies, self.megabytes = Counter(failed=0), [], Counter()
        self.added, self.shown = [], Counter()

    async def converse(self, conversations, chance):
        async with AsyncClient(self._edge.url) as edge:
            while self.calling:
                for turns in chance.choice(conversations):
                    await asyncio.sleep(chance.uniform(0, 0.5))
                    try:
                        await self._call(edge, turns, reports=chance.random() < 0.1)
                    except RejoinderError:
                        self.tally["failed"] += 1

    async def _call(self, edge, turns, reports):
        self.tally["calls"] += 1
        started = time.perf_counter()
        answer = await edge.respond([{"role": role, "content": text} for role, text, *_ in turns])
        self.latencies.append(1000 * (time.perf_counter() - started))
        self.tally["degraded"] += answer.degraded
        # Of additions, since these are the replies that every release has.
        if reports and self.writing and self.added:
            self.shown[reply_id := self.added[-1]] += 1
            await edge.feedback([reply_id])

    def edit(self):
        admin = self._server.client(ADMIN_TOKEN)
        for number in count():
            if not self.writing:
                return
            body = {"text": f"Notice {number}.", "examples": [f"What does notice {number} say?"]}
            with suppress(httpx.HTTPError):  # the server or Redis may be down just now
                self.added.append(admin.post("/replies", json=body).raise_for_status().json()["id"])
            time.sleep(1)

    def watch(self):
        """The edge's highest memory in each minute."""
        started = time.monotonic()
        while self.calling:
            minute = int(time.monotonic() - started) // 60
            self.megabytes[minute] = max(self.megabytes[minute], round(self._edge.megabytes()))
            time.sleep(0.1)


def disturb(faults, load):
    until, struck, server = time.monotonic() + SECONDS, 0, faults.server
    try:
        while not struck or time.monotonic() < until:
            for fault in faults.repeatable():
                time.sleep(2)
                fault()
                struck += 1
        load.writing = False
        time.sleep(10)  # by when feedback is due at the server
        found = {id: server.admin.get(f"/replies/{id}") for id in load.added}
        kept = {id: each.json()["usage"]["shown"] for id, each in found.items() if each.is_success}
        return {
            "faults": struck + 1,
            "edits": len(found),
            "lost_edits": len(found) - len(kept),
            "reports": load.shown.total(),
            "miscounted": sum(abs(shown - load.shown[id]) for id, shown in kept.items()),
            "removed_came_back": faults.lost_store(),
        }
    finally:
        load.calling = load.writing = False


async def soak(bench, stack):
    releases = bench.release("dailydialog"), bench.release("sgd")
    conversations = bench.conversations("sgd")
    redis = stack.redis()
    server = stack.server(redis.url)
    server.publish(releases[1])
    edge = stack.edge(server, env={"REJOINDER_POLL_SECONDS": "30"})
    load, started = Load(server, edge), time.monotonic()
    outcome, *_ = await asyncio.gather(
        asyncio.to_thread(disturb, Faults(redis, server, edge, releases), load),
        asyncio.to_thread(load.edit),
        asyncio.to_thread(load.watch),
        *(load.converse(conversations, random.Random(seed)) for seed in range(USERS)),
    )
    bench.report(
        "soak",
        seconds=round(time.monotonic() - started),
        **load.tally,
        **outcome,
        median_ms=median(load.latencies),
        p99_ms=quantiles(load.latencies, n=100)[-1],
        edge_mb_by_minute=list(load.megabytes.values()),
        edge_log_lines=edge.log().count("\n"),
    )
    assert load.tally["failed"] == outcome["lost_edits"] == outcome["miscounted"] == 0
    assert not outcome["removed_came_back"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Stack(Path(scratch)) as stack:
        asyncio.run(soak(Bench(__doc__), stack))
