"""The edge's work, apart from HTTP."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar, TypeVarTuple

from rejoinder.api import CacheReport, RankRequest, RankResponse, RespondRequest
from rejoinder.engine import Engine, Plan
from rejoinder.errors import UnavailableError
from rejoinder.identifier import SEARCHED
from rejoinder.manifest import Blob
from rejoinder_edge.clusters import Clusters, Gathered
from rejoinder_edge.disk import DiskCache
from rejoinder_edge.metrics import Metrics
from rejoinder_edge.settings import Settings
from rejoinder_edge.sync import Sync
from rejoinder_edge.upstream import Upstream

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# Handing a call to a thread costs more than most calls do. Only long ones are worth it.
_INLINE_TURNS = 48


class Edge:
    def __init__(self, settings: Settings) -> None:
        self.metrics = metrics = Metrics()
        self._upstream = Upstream(settings.server, settings.read_token, settings.deadline_seconds)
        disk = DiskCache(settings.cache_dir / "clusters", settings.disk_bytes)
        self._clusters = Clusters(self._upstream, disk, settings.ram_bytes, metrics)
        self._deadline = settings.deadline_seconds
        self._worker = ThreadPoolExecutor(2)
        self.sync = Sync(settings, self._upstream, self._clusters)
        metrics.ram_bytes.set_function(lambda: self._clusters.ram.nbytes)
        metrics.disk_bytes.set_function(lambda: disk.index.nbytes)
        metrics.in_sync.set_function(lambda: self.sync.problem is None)
        metrics.release_age.set_function(self._release_age)

    async def run(self) -> None:
        try:
            await self.sync.run()
        finally:
            await self._upstream.close()

    def engine(self) -> Engine:
        """A call takes this once, and so sees one release from start to end."""
        if self.sync.engine is None:
            raise UnavailableError(f"this edge has no release yet: {self.sync.problem}")
        return self.sync.engine

    async def respond(self, request: RespondRequest) -> dict[str, Any]:
        """A `RespondResponse` as plain data, which is several times quicker to make."""
        started = time.perf_counter()
        engine, turns = self.engine(), request.turns()
        if len(turns) <= _INLINE_TURNS:
            plan = engine.plan(turns, request.min_confidence)
        else:
            plan = await self._aside(engine.plan, turns, request.min_confidence)
        blobs, gather = engine.manifest.clusters(), self._clusters.gather
        # The last tenth of the deadline is for reading other clusters from disk.
        patience, asked = 0.9 * self._deadline, time.perf_counter()
        got = await gather([blobs[i] for i in plan.clusters], patience)
        if len(got.clusters) == len(plan.clusters) and (added := engine.widen(plan, got.clusters)):
            got += await gather([blobs[i] for i in added], patience - (time.perf_counter() - asked))
        if degraded := len(got.clusters) < len(plan.clusters):
            others = await gather(self._stand_ins(plan, blobs), self._deadline / 10)
            got.clusters = others.clusters
        suggestions = engine.finish(plan, got.clusters, request.top_k)
        self._count(plan, got, degraded, bool(suggestions), time.perf_counter() - started)
        return {
            "status": "ok" if suggestions else "no_match",
            "release": engine.release,
            "degraded": degraded,
            "replies": [
                {"id": key, "text": text, "metadata": metadata, "confidence": confidence}
                for ((key, text, metadata), _), confidence in suggestions
            ],
            "stats": {
                "fetches": got.fetches,
                "bytes_fetched": got.bytes_fetched,
                "scored": plan.scored,
                "clusters": plan.clusters,
                "cache_hits": got.hits,
                "waited": got.waited,
            },
        }

    async def rank(self, request: RankRequest) -> RankResponse:
        scores = await self._aside(self.engine().rank, request.turns(), request.candidates)
        return RankResponse(scores=scores)

    def cache_report(self) -> CacheReport:
        engine, ram, disk = self.engine(), self._clusters.ram, self._clusters.disk

        def place(blob: Blob) -> Literal["ram", "disk", "server"]:
            return "ram" if blob.sha256 in ram else "disk" if blob in disk else "server"

        return CacheReport(
            release=engine.release,
            clusters=[place(blob) for blob in engine.manifest.clusters()],
            ram_bytes=ram.nbytes,
            disk_bytes=disk.index.nbytes,
        )

    async def forget_clusters(self) -> None:
        await self._clusters.keep_only([])

    async def _aside(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """On a thread apart from those that load clusters, so that no load queues behind it."""
        return await asyncio.get_running_loop().run_in_executor(self._worker, work, *arguments)

    def _stand_ins(self, plan: Plan, blobs: list[Blob]) -> list[Blob]:
        """The likeliest clusters among those that need no network."""
        likeliest = [blobs[index] for index in (-plan.odds).argsort()]
        return [blob for blob in likeliest if self._clusters.has(blob)][: SEARCHED + 1]

    def _count(self, plan: Plan, got: Gathered, degraded: bool, ok: bool, seconds: float) -> None:
        metrics = self.metrics
        metrics.latency.observe(seconds)
        metrics.hits.inc(got.hits)
        if misses := len(plan.clusters) - got.hits:
            metrics.misses.inc(misses)
        if degraded:
            metrics.degraded.inc()
        if not ok:
            metrics.no_match.inc()

    def _release_age(self) -> float:
        published_at = self.sync.engine and self.sync.engine.manifest.published_at
        return time.time() - published_at if published_at else math.nan
