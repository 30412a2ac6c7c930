"""The parts of an edge that follows a server, put together on its host's event loop."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Literal

from rejoinder.api import CacheReport, FeedbackRequest
from rejoinder.errors import RejoinderError, UnavailableError
from rejoinder.models.identifier import SEARCHED
from rejoinder.release.blobs import Blob
from rejoinder.retrieval.call import Suggestion
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.plugins import Route
from rejoinder.sync.cluster_cache import ClusterCache, Gathered
from rejoinder.sync.disk_cache import DiskCache
from rejoinder.sync.feedback import Feedback
from rejoinder.sync.follower import Follower
from rejoinder.sync.host import Host
from rejoinder.sync.known_ids import KnownIds
from rejoinder.sync.ram_cache import RamCache
from rejoinder.sync.settings import Settings
from rejoinder.sync.upstream import Upstream

# This share of the deadline is kept for reading the clusters that stand in for a missing one.
_STAND_IN_SHARE = 0.1
_MAX_STAND_INS = SEARCHED + 1


class ServerSource:
    """A `Source` that follows a server, caches its clusters and sends it feedback."""

    def __init__(
        self, server: str, settings: Settings, new_host: Callable[[str, Settings], Host]
    ) -> None:
        self._server = server
        self._settings = settings
        self._new_host = new_host
        host = new_host(server, settings)
        self._host = host
        upstream = Upstream(host.link, settings.deadline)
        self.ram = RamCache(settings.cache_mb * 1e6)
        disk = DiskCache(host.folder("clusters"), settings.disk_mb * 1e6)
        self.clusters = ClusterCache(upstream, self.ram, disk)
        self._ids = KnownIds()
        self.follower = Follower(settings, host, upstream, self.clusters, self._ids.note_replaced)
        self._outbox = host.outbox
        self._feedback = Feedback(upstream, host, self._ids)

    @property
    def problem(self) -> str | None:
        problems = [each for each in (self.follower.problem, self._outbox.problem) if each]
        return "; ".join(problems) or None

    def start(self) -> None:
        self._host.start(self.follower.run, self._feedback.run)

    def open(self) -> None:
        self.start()
        self._host.submit(self.follower.first_poll).result()

    def index(self) -> Index:
        self._host.require_running()
        index = self.follower.index
        if index is None:
            raise UnavailableError(f"this edge has no release yet: {self.problem}")
        return index

    def gather(self, route: Route, blobs: Sequence[Blob], since: float) -> Future[Gathered]:
        return self._host.submit(self._gather, route, blobs, since)

    def note_offered(self, suggestions: Sequence[Suggestion]) -> None:
        for each in suggestions:
            self._ids.note_offered(each.reply.id)

    def record(self, report: FeedbackRequest) -> Future[None]:
        return self._host.submit(self._feedback.record, self.index(), report)

    def cache_report(self) -> CacheReport:
        index = self.index()
        return CacheReport(
            release=index.release,
            clusters=[self._place_of(blob) for blob in index.manifest.clusters()],
            ram_bytes=self.ram.nbytes,
            disk_bytes=self.clusters.disk.nbytes,
        )

    def clear_cache(self) -> Future[None]:
        return self._host.submit(self.clusters.keep_only, list[Blob]())

    def after_fork(self) -> "ServerSource":
        return ServerSource(self._server, self._settings, self._new_host)

    def close(self) -> None:
        last_jobs = self._deliver_what_is_left, self.clusters.close, self._host.link.close
        if self._host.stop(*last_jobs):
            self._outbox.close()
            self.ram.keep_only([])

    def _place_of(self, blob: Blob) -> Literal["ram", "disk", "server"]:
        if blob in self.ram:
            return "ram"
        return "disk" if blob in self.clusters.disk else "server"

    async def _gather(self, route: Route, blobs: Sequence[Blob], since: float) -> Gathered:
        stand_in_seconds = _STAND_IN_SHARE * self._settings.deadline
        deadline = since + self._settings.deadline - stand_in_seconds
        wanted = [blobs[number] for number in route.clusters]
        gathered = await self.clusters.gather(wanted, deadline, self._settings.deadline_extension)
        if len(gathered.clusters) < len(wanted):
            cached = self._likeliest_cached(route, blobs)
            deadline = time.monotonic() + stand_in_seconds
            stand_ins = await self.clusters.gather(cached, deadline, extension=0)
            gathered.clusters = stand_ins.clusters
            gathered.degraded = True
        return gathered

    def _likeliest_cached(self, route: Route, blobs: Sequence[Blob]) -> list[Blob]:
        likeliest_first = [blobs[number] for number in (-route.probabilities).argsort()]
        cached = [blob for blob in likeliest_first if self.clusters.has(blob)]
        return cached[:_MAX_STAND_INS]

    async def _deliver_what_is_left(self) -> None:
        with suppress(RejoinderError, TimeoutError):  # the rest stays on disk, for the next start
            async with asyncio.timeout(self._settings.deadline):
                await self._feedback.deliver()
