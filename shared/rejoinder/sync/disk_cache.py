"""Blobs in the device's storage. Storage that fails costs fetches, never answers."""

import asyncio
import logging
import math
import re
from collections.abc import Collection
from contextlib import suppress

from cachetools import LRUCache

from rejoinder.release.blobs import SHA256_PATTERN, Blob
from rejoinder.sync.host import Folder

log = logging.getLogger(__name__)

_SPARE_BYTES = 8e6


def disk_problem(error: OSError, before: str | None) -> str:
    """What /readyz shows while a disk fails. It is logged once, however often it is retried."""
    problem = f"carrying on without the disk cache: {error.strerror or error}"
    if problem != before:
        log.warning("%s", problem)
    return problem


class DiskCache:
    """Holds up to `budget` bytes, and drops the least recently used blob first.

    A blob's hash is checked whenever it is read back. Up to `spare` bytes that the disk refuses
    stay in RAM, until a `flush` succeeds.
    """

    def __init__(self, folder: Folder, budget: float, spare: float = _SPARE_BYTES) -> None:
        self.budget = budget
        self.problem: str | None = None
        self._folder = folder
        self._sizes: LRUCache[str, int] = LRUCache(budget, getsizeof=int)
        self._unsaved: LRUCache[str, bytes] = LRUCache(min(spare, budget), len)
        self._is_listed = False

    def __contains__(self, blob: object) -> bool:
        if not isinstance(blob, Blob):
            return False
        return blob.sha256 in self._sizes or blob.sha256 in self._unsaved

    @property
    def nbytes(self) -> int:
        return int(self._sizes.currsize)

    async def open(self) -> None:
        with suppress(OSError):  # the first write reports a failed disk
            await self._list()

    async def has_lost(self, blob: Blob) -> bool:
        """Whether something else has deleted the blob, or the disk was replaced."""
        with suppress(OSError):
            return blob.sha256 not in self._unsaved and not await self._folder.has(blob.sha256)
        return False

    async def get(self, blob: Blob) -> bytes | None:
        if self._sizes.get(blob.sha256) is None:  # unlike `in`, this counts as a use
            return self._unsaved.get(blob.sha256)
        data = b""
        with suppress(OSError):
            # One byte more shows a file that has grown, without reading all of it.
            data = await self._folder.read(blob.sha256, blob.size + 1)
            if self.budget < math.inf:  # so that the order of use outlives a restart
                await self._folder.touch(blob.sha256)
        if not await asyncio.to_thread(blob.matches, data):
            log.warning("dropping damaged blob %s from the disk cache", blob.sha256)
            await self._delete(blob.sha256)
            return None
        return data

    async def put(self, blob: Blob, data: bytes) -> None:
        if blob.size > self.budget:
            return
        is_saved = await self._write(blob.sha256, data)
        if not is_saved and blob.size <= self._unsaved.maxsize:
            self._unsaved[blob.sha256] = data

    async def flush(self) -> None:
        for name, data in dict(self._unsaved).items():
            if not await self._write(name, data):
                return
        self.problem = None

    async def keep_only(self, blobs: Collection[Blob]) -> None:
        held = {*self._sizes, *self._unsaved}
        wanted = {blob.sha256 for blob in blobs}
        for name in held - wanted:
            await self._delete(name)

    async def _write(self, name: str, data: bytes) -> bool:
        try:
            await self._list()
            await self._folder.write(name, data)
        except OSError as error:
            self.problem = disk_problem(error, self.problem)
            return False
        await self._admit(name, len(data))
        return True

    async def _list(self) -> None:
        if self._is_listed:
            return
        for name, size in (await self._folder.sizes()).items():
            if re.match(SHA256_PATTERN, name):
                await self._admit(name, size)
        self._is_listed = True

    async def _admit(self, name: str, size: int) -> None:
        """Counts a file that is on the disk, and deletes others until the budget is kept."""
        if size > self.budget:
            await self._delete(name)
            return
        self._unsaved.pop(name, None)
        self._sizes.pop(name, None)
        while self.nbytes + size > self.budget:
            least_recent, _ = self._sizes.popitem()
            await self._delete(least_recent)
        self._sizes[name] = size

    async def _delete(self, name: str) -> None:
        self._sizes.pop(name, None)
        self._unsaved.pop(name, None)
        with suppress(OSError):
            await self._folder.delete(name)
