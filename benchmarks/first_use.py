"""What a user feels on a new device with a slow link: the first suggestion, and each call's wait.

Each system has a link of its own, and they all replay the same conversations at the same time.
The peers use Rejoinder's encoder and vectors, and fetch all that a call lacks at once.
"""

import asyncio
import random
import sys
import tempfile
import time
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import faiss
import httpx
import numpy as np

from benchmarks.common import Bench
from benchmarks.ivf import as_queries, packed, with_priors
from benchmarks.slow_link import slow_link
from harness import Process, Stack, eventually, free_port
from rejoinder import AsyncEdge
from rejoinder.local import LocalRelease
from rejoinder.release.cluster import Cluster
from rejoinder.release.folder import ReleaseFolder
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.scan import Scan
from rejoinder.vectors import Query

CONVERSATIONS = 10
PAUSE_SECONDS = 2  # between an answer and the next call
IVF_LISTS = 256
IVF_PROBES = 8


class Suggested(NamedTuple):
    reply_id: str
    is_degraded: bool = False


class Peers:
    """Writes the peers' files into a folder, and answers as a device that has fetched them.

    Each system is a generator. It yields once it is ready, and then is sent each call's turns.
    """

    def __init__(self, release, folder):
        self.exact = LocalRelease(release, exhaustive=True)
        manifest = self.exact.index.manifest
        store = self.exact.index.conversations.core
        encoder = manifest.conversations.encoder
        models = [manifest.messages, encoder.model, encoder.tokenizer]
        self._model_names = [blob.sha256 for blob in models]
        vectors = with_priors(store)
        self._centres = faiss.Kmeans(vectors.shape[1], IVF_LISTS, niter=10, spherical=True)
        self._centres.train(vectors)
        _, homes = self._centres.assign(vectors)
        records = list(store.replies())
        files = {blob.sha256: ReleaseFolder(release).read(blob) for blob in models}
        files["store"] = store.to_blob(coded=True)
        files["centres"] = self._centres.centroids.tobytes()
        for number in range(IVF_LISTS):
            files[number] = packed(store, records, np.flatnonzero(homes == number))
        folder.mkdir()
        for name, content in files.items():
            (folder / str(name)).write_bytes(content)

    def best(self, turns):
        return self.exact.respond(Request(turns, 1, 0)).suggestions[0].reply.id

    async def whole_store(self, url):
        async with httpx.AsyncClient(base_url=url, timeout=None, trust_env=False) as http:
            await _fetch(http, ["store", *self._model_names])
            turns = yield
            while True:
                turns = yield Suggested(self.best(turns))

    async def ivf(self, url):
        async with httpx.AsyncClient(base_url=url, timeout=None, trust_env=False) as http:
            await _fetch(http, ["centres", *self._model_names])
            held = {}
            turns = yield
            while True:
                context = self.exact.respond(Request(turns, 1, 0)).context.position.step.context
                _, nearest = self._centres.index.search(as_queries(context[None]), IVF_PROBES)
                probed = nearest[0].tolist()
                lacking = [number for number in probed if number not in held]
                for number, data in zip(lacking, await _fetch(http, lacking), strict=True):
                    held[number] = Cluster.from_blob(data)
                scan = Scan([held[number] for number in probed], [Query(context)])
                turns = yield Suggested(scan.best(1)[0].reply.id)


async def _fetch(http, names):
    answers = await asyncio.gather(*(http.get(f"/{name}") for name in names))
    return [answer.raise_for_status().content for answer in answers]


async def rejoinder(url, **settings):
    """A real edge with an empty cache, as a generator like the peers'."""
    with tempfile.TemporaryDirectory() as cache:
        async with AsyncEdge(url, cache_dir=cache, **settings) as edge:
            turns = yield
            while True:
                messages = [{"role": turn.role, "content": turn.text} for turn in turns]
                answer = await edge.respond(messages, top_k=1, min_confidence=0)
                turns = yield Suggested(answer.replies[0].id, answer.degraded)


async def replay(system, port, calls, truth):
    async with slow_link(port) as (url, downloads):
        waits = []
        results = []
        device = system(url)
        started = time.monotonic()
        await anext(device)
        ready = time.monotonic() - started
        for turns in calls:
            asked = time.monotonic()
            results.append(await device.asend(turns))
            waits.append(time.monotonic() - asked)
            await asyncio.sleep(PAUSE_SECONDS)
        await device.aclose()
    found, degraded = zip(*results, strict=True)
    return {
        "first_suggestion_seconds": ready + waits[0],
        "mean_wait_ms": 1000 * np.mean(waits),
        "median_wait_ms": 1000 * np.median(waits),
        "longest_wait_ms": 1000 * max(waits),
        "over_100_ms": np.mean(np.array(waits) > 0.1),
        "degraded": np.mean(degraded),
        "agreement": np.mean(np.array(found) == truth),
        "megabytes": downloads.carried / 1e6,
    }


async def compare(bench, corpus, stack, folder):
    conversations = random.Random(0).sample(bench.conversations(corpus), CONVERSATIONS)
    calls = list(chain.from_iterable(conversations))
    server = stack.serving(bench.release(corpus))
    peers = Peers(bench.release(corpus), folder)
    port = free_port()
    command = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-p", "HTTP/1.1", port]
    stack.callback(Process(command, folder).kill)
    eventually(lambda: server.client().get(f"http://127.0.0.1:{port}/centres").is_success)
    systems = {
        "rejoinder": (rejoinder, server.port),
        "rejoinder, with a deadline of 2 s": (partial(rejoinder, deadline_seconds=2), server.port),
        "rejoinder, with no deadline": (partial(rejoinder, deadline_seconds=600), server.port),
        "whole store": (peers.whole_store, port),
        "ivf": (peers.ivf, port),
    }
    truth = [peers.best(turns) for turns in calls]
    replays = [replay(system, its_port, calls, truth) for system, its_port in systems.values()]
    runs = await asyncio.gather(*replays)
    for name, figures in zip(systems, runs, strict=True):
        bench.report(f"{corpus} first use: {name}", calls=len(calls), **figures)


if __name__ == "__main__":
    bench = Bench(__doc__, ["sgd"])
    for corpus in bench.parts:
        with tempfile.TemporaryDirectory() as scratch, Stack(Path(scratch)) as stack:
            asyncio.run(compare(bench, corpus, stack, Path(scratch, "peers")))
