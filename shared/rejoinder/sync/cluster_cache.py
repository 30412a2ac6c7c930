"""Gets the clusters that a call needs from RAM, disk or the server, within a deadline."""

import asyncio
import logging
import time
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from rejoinder.errors import RejoinderError, UnavailableError
from rejoinder.release.blobs import Blob
from rejoinder.release.cluster import Cluster
from rejoinder.sync.disk_cache import DiskCache
from rejoinder.sync.pacing import pauses
from rejoinder.sync.progress import DownloadProgress
from rejoinder.sync.ram_cache import RamCache
from rejoinder.sync.upstream import Upstream

log = logging.getLogger(__name__)

# An offline edge stops retrying once no call has lacked a cluster for this long.
_GIVE_UP_SECONDS = 300
# How often a call that is past its deadline checks that its downloads are still on time.
_RECHECK_SECONDS = 0.1


@dataclass(slots=True)
class Gathered:
    """The clusters that one call got, and what they cost it."""

    clusters: list[Cluster] = field(default_factory=list)
    hits: int = 0
    fetches: int = 0
    bytes_fetched: int = 0
    waited: bool = False  # for the network
    degraded: bool = False  # others stand in for one that was out of reach

    def add_costs(self, more: "Gathered") -> None:
        self.hits += more.hits
        self.fetches += more.fetches
        self.bytes_fetched += more.bytes_fetched
        self.waited |= more.waited
        self.degraded |= more.degraded


class _Loaded(NamedTuple):
    cluster: Cluster | None  # None if it could not be had
    was_on_disk: bool = False


class _Load(NamedTuple):
    task: asyncio.Task[_Loaded]
    progress: DownloadProgress


class ClusterCache:
    """Only the first call waits for a server that is down.

    After that a background task retries, and calls make do with what the caches hold.
    """

    def __init__(self, upstream: Upstream, ram: RamCache, disk: DiskCache) -> None:
        self.ram = ram
        self.disk = disk
        self.disk_failed = asyncio.Event()
        self.fetches = 0
        self.fetched_bytes = 0
        self._upstream = upstream
        # There is one thread, since unpacking briefly takes several times a cluster's size.
        self._unpacker = ThreadPoolExecutor(1)
        # Calls share a cluster's load and none owns it, so that none can cancel it for the others.
        self._loads: dict[Blob, _Load] = {}
        self._retrying: asyncio.Task[None] | None = None  # while the server counts as down
        self._last_missed: Blob
        self._last_missed_at: float
        self._is_failing = False  # only the first of a run of failures is logged

    def has(self, blob: Blob) -> bool:
        return blob in self.ram or blob in self.disk

    async def gather(self, blobs: Sequence[Blob], deadline: float, extension: float) -> Gathered:
        """As many of `blobs` as can be had by `deadline`, which is a time on the monotonic clock.

        It waits up to `extension` seconds more for downloads that are on course to end by then.
        """
        latest = deadline + extension
        gathered = Gathered()
        loads = {}
        for blob in blobs:
            cluster = self.ram.get(blob)
            if cluster is not None:
                gathered.clusters.append(cluster)
                gathered.hits += 1
            elif self._is_worth_waiting_for(blob, latest):
                loads[blob] = self._start_or_join_load(blob, gathered)
            else:
                self._note_missed(blob)
        if loads:
            await _wait_for(loads.values(), deadline, latest)
        for blob, load in loads.items():
            loaded = load.task.result() if load.task.done() else _Loaded(None)
            if loaded.cluster is not None:
                gathered.clusters.append(loaded.cluster)
            if loaded.was_on_disk:
                gathered.hits += 1
            else:
                gathered.waited = True
            if not load.task.done() and blob not in self.disk:
                self._note_missed(blob)
        return gathered

    async def prefetch(self, blobs: Sequence[Blob]) -> None:
        """Fills the disk with these, as far as its budget goes."""
        room = self.disk.budget
        for blob in blobs:
            room -= blob.size
            if room < 0:
                log.warning("the release does not fit in --disk-mb, so only a part is prefetched")
                return
            if self.disk.problem:
                return
            if await self.disk.get(blob) is None:
                await self._download(blob, Gathered())

    async def keep_only(self, blobs: Sequence[Blob]) -> None:
        self.ram.keep_only(blobs)
        await self.disk.keep_only(blobs)

    async def close(self) -> None:
        for load in self._loads.values():
            load.task.cancel()
        if self._retrying:
            self._retrying.cancel()
        self._unpacker.shutdown(cancel_futures=True)

    def _is_worth_waiting_for(self, blob: Blob, latest: float) -> bool:
        if not self._retrying or blob in self.disk:
            return True
        load = self._loads.get(blob)
        return load is not None and load.progress.will_end_by(latest)

    def _start_or_join_load(self, blob: Blob, caller: Gathered) -> _Load:
        """A download counts towards the costs of the `caller` that starts it."""
        if blob not in self._loads:
            progress = DownloadProgress(blob.size)
            task = asyncio.create_task(self._load(blob, caller, progress))
            self._loads[blob] = _Load(task, progress)
        return self._loads[blob]

    async def _load(self, blob: Blob, caller: Gathered, progress: DownloadProgress) -> _Loaded:
        try:
            saved = await self.disk.get(blob)
            data = saved or await self._download(blob, caller, progress)
            loop = asyncio.get_running_loop()
            cluster = await loop.run_in_executor(self._unpacker, self.ram.load, blob, data)
        except RejoinderError as error:
            if not self._is_failing:
                log.warning("could not fetch a cluster: %s", error)
            self._is_failing = True
            if isinstance(error, UnavailableError):  # one bad blob says nothing about the others
                self._note_missed(blob)
            return _Loaded(None)
        finally:
            del self._loads[blob]
        return _Loaded(cluster, was_on_disk=saved is not None)

    async def _download(
        self, blob: Blob, caller: Gathered, progress: DownloadProgress | None = None
    ) -> bytes:
        caller.fetches += 1
        self.fetches += 1
        data = await self._upstream.blob(blob, progress)
        caller.bytes_fetched += len(data)
        self.fetched_bytes += len(data)
        self._is_failing = False
        if self._retrying:
            self._retrying.cancel()
            self._retrying = None
            log.info("the server is back")
        await self.disk.put(blob, data)
        if self.disk.problem:
            self.disk_failed.set()
        return data

    def _note_missed(self, blob: Blob) -> None:
        """The server counts as down from now until a download succeeds."""
        self._last_missed = blob
        self._last_missed_at = time.monotonic()
        if self._retrying is None:
            self._retrying = asyncio.create_task(self._retry())

    async def _retry(self) -> None:
        for pause in pauses():
            await asyncio.sleep(pause)
            if time.monotonic() - self._last_missed_at > _GIVE_UP_SECONDS:
                break
            load = self._start_or_join_load(self._last_missed, Gathered())
            await asyncio.shield(load.task)
        self._retrying = None


async def _wait_for(loads: Collection[_Load], deadline: float, latest: float) -> None:
    """Waits until `deadline`, and then for as long as every load is on course for `latest`."""
    tasks = [load.task for load in loads]
    await asyncio.wait(tasks, timeout=deadline - time.monotonic())
    while True:
        pending = [load for load in loads if not load.task.done()]
        if not pending or not all(load.progress.will_end_by(latest) for load in pending):
            return
        await asyncio.wait(tasks, timeout=min(_RECHECK_SECONDS, latest - time.monotonic()))
