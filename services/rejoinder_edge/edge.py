"""The edge's work, apart from HTTP."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar, TypeVarTuple

from rejoinder.api import CacheReport, RankRequest, RankResponse, RespondRequest
from rejoinder.errors import UnavailableError
from rejoinder.models.identifier import SEARCHED
from rejoinder.release.blobs import Blob
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.pipeline import advance, respond
from rejoinder.retrieval.plugins import Route
from rejoinder.retrieval.rank import rank
from rejoinder.sync.cluster_cache import ClusterCache, Gathered
from rejoinder.sync.disk_cache import DiskCache
from rejoinder.sync.follower import Follower
from rejoinder.sync.settings import Settings
from rejoinder.sync.upstream import Upstream
from rejoinder_edge.metrics import Metrics

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# Handing a call to a thread costs more than most calls do. Only long ones are worth it.
_INLINE_TURNS = 48


class Edge:
    def __init__(self, settings: Settings) -> None:
        self._upstream = Upstream(settings.server, settings.read_token, settings.deadline_seconds)
        disk = DiskCache(settings.cache_dir / "clusters", settings.disk_bytes)
        self._clusters = ClusterCache(self._upstream, disk, settings.ram_bytes)
        self.metrics = metrics = Metrics(self._clusters)
        self._deadline = settings.deadline_seconds
        self._worker = ThreadPoolExecutor(2)
        self.sync = Follower(settings, self._upstream, self._clusters)
        metrics.ram_bytes.set_function(lambda: self._clusters.ram.nbytes)
        metrics.disk_bytes.set_function(lambda: disk.index.nbytes)
        metrics.in_sync.set_function(lambda: self.sync.problem is None)
        metrics.release_age.set_function(self._release_age)

    async def run(self) -> None:
        try:
            await self.sync.run()
        finally:
            await self._upstream.close()

    def index(self) -> Index:
        """A call takes this once, and so sees one release from start to end."""
        if self.sync.index is None:
            raise UnavailableError(f"this edge has no release yet: {self.sync.problem}")
        return self.sync.index

    async def respond(self, request: RespondRequest) -> dict[str, Any]:
        """A `RespondResponse` as plain data, which is several times quicker to make."""
        started = time.perf_counter()
        index, asked = self.index(), Request.of(request)
        call, turns = respond(index, asked), asked.turns
        step = advance(call) if len(turns) <= _INLINE_TURNS else await self._aside(advance, call)
        got, needed, degraded = Gathered(), list[int](), False
        # The last tenth of the deadline is for reading other clusters from disk.
        patience_ends = time.perf_counter() + 0.9 * self._deadline
        while isinstance(step, Route):
            blobs, gather = index.manifest.clusters(), self._clusters.gather
            more = await gather(
                [blobs[i] for i in step.clusters], patience_ends - time.perf_counter()
            )
            if len(more.clusters) < len(step.clusters):
                degraded = True
                others = await gather(self._stand_ins(step, blobs), self._deadline / 10)
                more.clusters = others.clusters
            got, needed = got + more, [*needed, *step.clusters]
            step = advance(call, more.clusters)
        suggestions = step.suggestions
        self._count(needed, got, degraded, bool(suggestions), time.perf_counter() - started)
        return {
            **step.as_json(),
            "release": index.release,
            "degraded": degraded,
            "stats": {
                "fetches": got.fetches,
                "bytes_fetched": got.bytes_fetched,
                "scored": step.scored,
                "clusters": needed,
                "cache_hits": got.hits,
                "waited": got.waited,
            },
        }

    async def rank(self, request: RankRequest) -> RankResponse:
        scores = await self._aside(rank, self.index(), request.turns(), request.candidates)
        return RankResponse(scores=scores)

    def cache_report(self) -> CacheReport:
        index, ram, disk = self.index(), self._clusters.ram, self._clusters.disk

        def place(blob: Blob) -> Literal["ram", "disk", "server"]:
            return "ram" if blob.sha256 in ram else "disk" if blob in disk else "server"

        return CacheReport(
            release=index.release,
            clusters=[place(blob) for blob in index.manifest.clusters()],
            ram_bytes=ram.nbytes,
            disk_bytes=disk.index.nbytes,
        )

    async def forget_clusters(self) -> None:
        await self._clusters.keep_only([])

    async def _aside(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """On a thread apart from those that load clusters, so that no load queues behind it."""
        return await asyncio.get_running_loop().run_in_executor(self._worker, work, *arguments)

    def _stand_ins(self, route: Route, blobs: list[Blob]) -> list[Blob]:
        """The likeliest clusters among those that need no network."""
        likeliest = [blobs[number] for number in (-route.probabilities).argsort()]
        return [blob for blob in likeliest if self._clusters.has(blob)][: SEARCHED + 1]

    def _count(
        self, needed: list[int], got: Gathered, degraded: bool, ok: bool, seconds: float
    ) -> None:
        metrics = self.metrics
        metrics.latency.observe(seconds)
        metrics.hits.inc(got.hits)
        if misses := len(needed) - got.hits:
            metrics.misses.inc(misses)
        if degraded:
            metrics.degraded.inc()
        if not ok:
            metrics.no_match.inc()

    def _release_age(self) -> float:
        published_at = self.sync.index and self.sync.index.manifest.published_at
        return time.time() - published_at if published_at else math.nan
