"""Gives each running edge a folder of its own within a cache folder.

An edge deletes the blobs that it no longer needs, so two cannot work in one folder. The first slot
is the cache folder itself, and the others are `edge-2`, `edge-3` and so on inside it.
"""

import os
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from rejoinder.release.folder import write_atomically

_LOCK_FILE = "edge.lock"
_SAVED_STATE = "saved.json"
_BLOB_FOLDERS = "pinned", "clusters"


class CacheSlot:
    """The first slot that no other edge holds. It is free again once this process ends."""

    def __init__(self, cache: Path) -> None:
        self.path = cache
        self._lock: BinaryIO | None = None
        # An edge runs on without its disk, and reports the failure when it first writes.
        with suppress(OSError):
            self._claim(cache)
            self._catch_up(cache)

    def release(self) -> None:
        if self._lock:
            self._lock.close()

    def _claim(self, cache: Path) -> None:
        for number in count(1):
            self.path = cache if number == 1 else cache / f"edge-{number}"
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = _try_lock(self.path / _LOCK_FILE)
            if self._lock:
                return

    def _catch_up(self, cache: Path) -> None:
        """Take over the release that was saved last, so that any slot can start offline."""
        states = [*cache.glob(_SAVED_STATE), *cache.glob(f"edge-*/{_SAVED_STATE}")]
        if not states:
            return
        newest = max(states, key=lambda file: file.stat().st_mtime_ns)
        state = newest.read_bytes()
        own = self.path / _SAVED_STATE
        if own.exists() and own.read_bytes() == state:
            return
        for name in _BLOB_FOLDERS:
            _link_blobs(newest.parent / name, self.path / name)
        write_atomically(own, state)


def _link_blobs(source: Path, target: Path) -> None:
    """Blobs never change, so hard links are safe, and they take no space."""
    target.mkdir(exist_ok=True)
    for blob in source.glob("[!.]*"):
        # The other edge may be running, and may just have deleted the blob.
        with suppress(FileExistsError, FileNotFoundError):
            os.link(blob, target / blob.name)


def _try_lock(path: Path) -> BinaryIO | None:
    """The open file, which holds the lock until it is closed, or None if another process has it.

    filelock does the same, but importing it would cost an edge 1.5 MB.
    """
    file = path.open("ab")
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        file.close()
        return None
    return file
