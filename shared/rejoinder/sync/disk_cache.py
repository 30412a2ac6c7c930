"""Blobs on the device's disk. A disk that fails costs fetches, never answers."""

import logging
import os
import re
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from cachetools import LRUCache

from rejoinder.release.blobs import SHA256_PATTERN, Blob
from rejoinder.release.folder import write_atomically

log = logging.getLogger(__name__)


def write_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)


def delete_file(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def disk_problem(error: OSError, before: str | None) -> str:
    """What /readyz shows while a disk fails. It is logged once, however often it is retried."""
    problem = f"carrying on without the disk cache: {error.strerror or error}"
    if problem != before:
        log.warning("%s", problem)
    return problem


class _FileSizes(LRUCache[str, int]):
    def __init__(self, folder: Path, budget: float) -> None:
        super().__init__(budget, getsizeof=int)
        self._folder = folder

    def popitem(self) -> tuple[str, int]:
        name, size = super().popitem()
        delete_file(self._folder / name)
        return name, size


class DiskCache:
    """Safe to use from several threads. Nothing is read back without checking its hash.

    Up to `spare` bytes that the disk refuses stay in RAM, until a `flush` succeeds.
    """

    def __init__(self, folder: Path, budget: float, spare: float = 8e6) -> None:
        self.budget = budget
        self.problem: str | None = None
        self._folder = folder
        self._lock = threading.Lock()
        self._files = _FileSizes(folder, budget)
        self._unsaved: LRUCache[str, bytes] = LRUCache(min(spare, budget), len)
        self._is_listed = False
        with suppress(OSError):  # the first write reports it
            self._list()

    def __contains__(self, blob: Blob) -> bool:
        return blob.sha256 in self._files or blob.sha256 in self._unsaved

    @property
    def nbytes(self) -> int:
        return int(self._files.currsize)

    def has_lost(self, blob: Blob) -> bool:
        """Whether something else deleted it, or the disk was replaced."""
        name = blob.sha256
        return name not in self._unsaved and not os.access(self._folder / name, os.R_OK)

    def get(self, blob: Blob) -> bytes | None:
        with self._lock:
            if self._files.get(blob.sha256) is None:
                return self._unsaved.get(blob.sha256)
        path, data = self._folder / blob.sha256, b""
        with suppress(OSError), path.open("rb") as file:
            data = file.read(blob.size + 1)
            os.utime(path)  # so that the order of use outlives a restart
        if not blob.matches(data):
            log.warning("dropping damaged blob %s from the disk cache", blob.sha256)
            self._delete(blob.sha256)
            return None
        return data

    def put(self, blob: Blob, data: bytes) -> None:
        if blob.size > self.budget:
            return
        if not self._write(blob.sha256, data) and blob.size <= self._unsaved.maxsize:
            with self._lock:
                self._unsaved[blob.sha256] = data

    def flush(self) -> None:
        with self._lock:
            unsaved = dict(self._unsaved)
        if all(self._write(name, data) for name, data in unsaved.items()):
            self.problem = None

    def keep_only(self, blobs: Collection[Blob]) -> None:
        with self._lock:
            unwanted = {*self._files, *self._unsaved} - {blob.sha256 for blob in blobs}
        for name in unwanted:
            self._delete(name)

    def _write(self, name: str, data: bytes) -> bool:
        try:
            if not self._is_listed:
                self._list()
            write_file(self._folder / name, data)
        except OSError as error:
            self.problem = disk_problem(error, self.problem)
            return False
        self._admit(name, len(data))
        return True

    def _list(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime):
            if re.match(SHA256_PATTERN, path.name):
                self._admit(path.name, path.stat().st_size)
            elif path.name.startswith(".partial-"):
                delete_file(path)
        self._is_listed = True

    def _admit(self, name: str, size: int) -> None:
        if size > self.budget:
            return self._delete(name)
        with self._lock:
            self._unsaved.pop(name, None)
            self._files[name] = size
        return None

    def _delete(self, name: str) -> None:
        with self._lock:
            self._files.pop(name, None)
            self._unsaved.pop(name, None)
        delete_file(self._folder / name)
