"""Keeps the edge on the server's live release, and on the last good one when it cannot."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from rejoinder.errors import RejoinderError, UnavailableError
from rejoinder.loading import load_index
from rejoinder.release.blobs import Blob
from rejoinder.release.cluster import Cluster
from rejoinder.release.manifest import Manifest
from rejoinder.release.overlay import Overlay
from rejoinder.retrieval.index import Index
from rejoinder.sync.cluster_cache import ClusterCache
from rejoinder.sync.host import Host
from rejoinder.sync.offline_copy import OfflineCopy
from rejoinder.sync.pacing import PollSchedule, pauses
from rejoinder.sync.settings import Settings
from rejoinder.sync.taking_back import takes_back
from rejoinder.sync.trial import try_out
from rejoinder.sync.upstream import Upstream

log = logging.getLogger(__name__)


class Follower:
    """Polls the server, and switches `index` to each release that passes its trial calls.

    A removal applies as soon as it is seen, even if its release never loads. It is remembered
    through restarts and older backups, until a later edit restores that reply.
    """

    def __init__(
        self,
        settings: Settings,
        host: Host,
        upstream: Upstream,
        clusters: ClusterCache,
        before_leaving_build: Callable[[Index], None],
    ) -> None:
        self.index: Index | None = None
        self._settings = settings
        self._host = host
        self._upstream = upstream
        self._clusters = clusters
        self._copy = OfflineCopy(host.folder(""), host.folder("pinned"))
        self._before_leaving_build = before_leaving_build
        self._problem: str | None = "the first release is still being downloaded"
        self._on_server: Manifest | None = None  # whether or not it is usable
        self._layers: dict[Blob, Overlay] = {}
        self._pinned: set[Blob] = set()  # the blobs that loading has read, which a restart needs
        self._prefetched_build: str | None = None
        self._resumed = asyncio.Event()
        self._polled = asyncio.Event()
        self._switching = asyncio.Lock()

    @property
    def problem(self) -> str | None:
        """Why the edge may be behind its server, or would be after a restart."""
        return self._problem or self._disk_problem()

    async def run(self) -> None:
        await self._copy.open()
        await self._clusters.disk.open()
        if manifest := self._copy.manifest:
            await self._attempt(self._resume(manifest))
        self._resumed.set()
        await asyncio.gather(self._poll_forever(), self._save_once_the_disk_heals())

    async def first_poll(self) -> None:
        """Waits for the first poll to end. With a release on disk, it waits only one deadline."""
        await self._resumed.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._settings.deadline if self.index else None):
                await self._polled.wait()

    async def _poll_forever(self) -> None:
        schedule = PollSchedule(self._settings.poll_seconds)
        while True:
            known = self._on_server
            started = time.monotonic()
            failure = await self._attempt(self._poll(schedule.wait))
            self._polled.set()
            if self.index is None or isinstance(failure, UnavailableError):
                pause = schedule.failed()
            else:
                pause = schedule.answered(self._on_server != known, time.monotonic() - started)
            await asyncio.sleep(pause)

    async def _attempt(self, step: Awaitable[None]) -> Exception | None:
        """Runs a step, and records its failure as the problem, or clears the problem."""
        try:
            await step
        except Exception as error:  # a bad release may raise anything, and the old one serves on
            problem = _problem_in(error)
            if problem != self._problem:
                keeping = f"; keeping release {self.index.release}" if self.index else ""
                log.warning("cannot sync: %s%s", problem, keeping)
            self._problem = problem
            return error
        self._problem = None
        return None

    async def _resume(self, manifest: Manifest) -> None:
        overlay = await self._overlay(manifest)
        self.index = await self._load(manifest, overlay)
        self._on_server = manifest
        log.info("serving release %s from disk", self.index.release)
        self._note_failed_save()

    async def _poll(self, wait: float) -> None:
        manifest = await self._upstream.manifest(self._on_server, wait)
        if manifest is self._on_server and not self._serves(manifest):
            # This release has failed before, so it is tried again from scratch.
            manifest = await self._upstream.manifest(None, 0)
        self._on_server = manifest
        async with self._switching:
            if self._serves(manifest):
                await self._prefetch(manifest)
            else:
                await self._adopt(manifest)

    def _serves(self, manifest: Manifest) -> bool:
        return self.index is not None and self.index.release == manifest.release_id()

    async def _adopt(self, manifest: Manifest) -> None:
        overlay = await self._overlay(manifest)
        await self._apply_removals(overlay)
        index = await self._load(manifest, overlay)
        try:
            # This comes before the switch, so that an edge which is ready can go offline.
            await self._prefetch(manifest)
        finally:
            self._copy.manifest = manifest
            await self._save_release()
            self._note_failed_save()
            if self._copy.is_behind and await self._takes_back(index):
                await self._copy.discard_saved_release()
            self.index = index
            log.info("serving release %s", index.release)
        await self._clusters.keep_only(manifest.clusters())

    async def _apply_removals(self, overlay: Overlay) -> None:
        removed = await asyncio.to_thread(overlay.removals_after, self._copy.removed)
        if removed == self._copy.removed:
            return
        self._copy.removed = removed
        if self.index:
            self.index = self.index.without(frozenset(removed))
        await self._copy.save()
        self._note_failed_save()

    async def _takes_back(self, new: Index) -> bool:
        """A saved release that failed to load cannot be compared, and is not trusted."""
        return self.index is None or await asyncio.to_thread(takes_back, self.index, new)

    async def _prefetch(self, manifest: Manifest) -> None:
        is_wanted = self._settings.prefetch and not self._settings.exhaustive
        if is_wanted and self._prefetched_build != manifest.build_id():
            await self._clusters.prefetch(manifest.clusters())
            self._prefetched_build = None if self._clusters.disk.problem else manifest.build_id()

    def _note_failed_save(self) -> None:
        if self._copy.problem:
            self._clusters.disk_failed.set()

    async def _save_once_the_disk_heals(self) -> None:
        while True:
            await self._clusters.disk_failed.wait()
            for pause in pauses():
                await asyncio.sleep(pause)
                self._clusters.disk_failed.clear()
                await self._save_everything()
                if not self._disk_problem():
                    log.info("the disk cache works again")
                    break

    async def _save_everything(self) -> None:
        async with self._switching:
            await self._save_release()
            await self._clusters.disk.flush()
            if self.index:
                with suppress(RejoinderError):  # the next poll reports it
                    await self._prefetch(self.index.manifest)

    def _disk_problem(self) -> str | None:
        return self._copy.problem or self._clusters.disk.problem

    async def _overlay(self, manifest: Manifest) -> Overlay:
        """The live edits. An edit mostly adds one layer, and only that one is read."""
        layers = {}
        for blob in manifest.overlay:
            if blob in self._layers:
                layers[blob] = self._layers[blob]
            else:
                layers[blob] = await asyncio.to_thread(Overlay.from_blob, await self._blob(blob))
        self._layers = layers
        return await asyncio.to_thread(Overlay.layered, [layers[blob] for blob in manifest.overlay])

    async def _load(self, manifest: Manifest, overlay: Overlay) -> Index:
        sample = None
        if self.index and self.index.manifest.build_id() == manifest.build_id():
            index = await asyncio.to_thread(self.index.edited, manifest, overlay)
        else:
            if self.index:
                await asyncio.to_thread(self._before_leaving_build, self.index)
            index = await self._load_build(manifest)
            # Trying a real cluster costs a download, so it is done only with a release to lose.
            if self.index and manifest.clusters():
                smallest = min(manifest.clusters(), key=lambda blob: blob.size)
                data = await self._upstream.blob(smallest)
                sample = await asyncio.to_thread(Cluster.from_blob, data)
        index = await asyncio.to_thread(index.without, frozenset(self._copy.removed))
        await asyncio.to_thread(try_out, index, sample)
        return index

    async def _load_build(self, manifest: Manifest) -> Index:
        exhaustive = self._settings.exhaustive
        on_demand = set() if exhaustive else set(manifest.clusters())
        needed = [blob for blob in manifest.blobs() if blob not in on_demand]
        read = await self._host.reader(needed, self._copy.blobs, self._blob)
        return await asyncio.to_thread(load_index, manifest, read, exhaustive)

    async def _save_release(self) -> None:
        """Saves the offline copy, after fetching again any of its blobs that the disk has lost."""
        if manifest := self._copy.manifest:
            self._pinned &= {*manifest.blobs(), *self._layers}
            with suppress(RejoinderError):
                for blob in list(self._pinned):
                    if await self._copy.blobs.has_lost(blob):
                        await self._blob(blob)
        await self._copy.save()
        await self._copy.drop_unused()

    async def _blob(self, blob: Blob) -> bytes:
        data = await self._copy.blobs.get(blob)
        if data is None:
            data = await self._upstream.blob(blob)
            await self._copy.blobs.put(blob, data)
        self._pinned.add(blob)
        return data


def _problem_in(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError):
        return f"the release needs the {error.name} package, which this edge lacks"
    if isinstance(error, RejoinderError):
        return str(error)
    return f"bad release: {error!r}"
