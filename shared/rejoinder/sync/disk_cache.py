"""Blobs on the device's disk. A disk that fails costs fetches, never answers."""

import logging
import os
import re
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rejoinder.release.blobs import SHA256_PATTERN, Blob
from rejoinder.release.folder import write_atomically
from rejoinder.sync.lru import Lru

log = logging.getLogger(__name__)


@contextmanager
def surviving_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        log.warning("carrying on without the disk cache: %s", error)


class DiskCache:
    """Safe to use from several threads. Nothing is read back without checking its hash."""

    def __init__(self, folder: Path, budget: float) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self.index: Lru[bool] = Lru(budget)
        with surviving_disk_errors():
            folder.mkdir(parents=True, exist_ok=True)
            for path in sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime):
                if re.match(SHA256_PATTERN, path.name):
                    self._admit(path.name, path.stat().st_size)
                elif path.name.startswith(".partial-"):
                    self._delete(path.name)

    def __contains__(self, blob: Blob) -> bool:
        return blob.sha256 in self.index

    def get(self, blob: Blob) -> bytes | None:
        if blob not in self:
            return None
        path, data = self._folder / blob.sha256, b""
        with suppress(OSError), path.open("rb") as file:
            data = file.read(blob.size + 1)
            os.utime(path)  # so that the order of use outlives a restart
        if not blob.matches(data):
            log.warning("dropping damaged blob %s from the disk cache", blob.sha256)
            self._delete(blob.sha256)
            return None
        with self._lock:
            self.index.get(blob.sha256)
        return data

    def put(self, blob: Blob, data: bytes) -> None:
        if blob.size <= self.index.budget:
            with surviving_disk_errors():
                self._folder.mkdir(parents=True, exist_ok=True)
                write_atomically(self._folder / blob.sha256, data)
                self._admit(blob.sha256, blob.size)

    def keep_only(self, blobs: Collection[Blob]) -> None:
        with self._lock:
            unwanted = set(self.index.names()) - {blob.sha256 for blob in blobs}
        for name in unwanted:
            self._delete(name)

    def _admit(self, name: str, size: int) -> None:
        with self._lock:
            evicted = self.index.put(name, True, size)
        for victim in evicted:
            self._delete(victim)

    def _delete(self, name: str) -> None:
        with self._lock:
            self.index.discard(name)
        with surviving_disk_errors():
            (self._folder / name).unlink(missing_ok=True)
