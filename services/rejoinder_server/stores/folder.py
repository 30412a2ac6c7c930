"""The embedded store: a folder, which several servers on one machine may share.

pointer.json        what is live
blobs/<sha256>      what devices may read
private/<sha256>    what only the admin API may read
usage.sqlite        usage counts
reserve             room that is given up when the disk is full
lock                held while a file is judged and then replaced or deleted
turn-<holder>-<s>   present during a turn
"""

import asyncio
import errno
import os
import re
import sqlite3
import time
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, get_args

from filelock import FileLock

from rejoinder.errors import InputError, ServiceError
from rejoinder.release.blobs import SHA256_PATTERN, Key, Namespace
from rejoinder.release.folder import write_atomically
from rejoinder.release.usage import Counts
from rejoinder.sync_api import UsageBatch
from rejoinder_server.stores.base import ABANDONED_UPLOAD_SECONDS, PART_BYTES, BlobPart
from rejoinder_server.stores.folder_usage import UsageFile

P = ParamSpec("P")
T = TypeVar("T")

_FULL = (errno.ENOSPC, errno.EDQUOT)
# A file of this size is given up when the disk is full, so that replies can still be removed.
_RESERVE_BYTES = 2 * 2**20
_LOCK_POLL_SECONDS = 0.002
# The store has its own threads, so that an edge's read never queues behind the admin API's work.
_THREADS = ThreadPoolExecutor(8)


def _off_the_loop(operation: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(operation)
    async def run(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await asyncio.wrap_future(_THREADS.submit(operation, *args, **kwargs))
        except OSError as error:
            status = 507 if error.errno in _FULL else 503
            raise ServiceError(status, f"the store's folder failed: {error.strerror}") from error
        except sqlite3.Error as error:
            status = 507 if error.sqlite_errorcode == sqlite3.SQLITE_FULL else 503
            raise ServiceError(status, f"the store's usage.sqlite failed: {error}") from error

    return run


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


class FolderStore:
    def __init__(self, root: Path) -> None:
        if (root / "manifest.json").exists():
            raise InputError(
                f"{root} is a release, not a store. Give --store a folder of its own, "
                f"then run: rejoinder publish {root} --server URL"
            )
        self._root = root
        self._pointer = root / "pointer.json"
        self._reserve = root / "reserve"
        self._usage = UsageFile(root / "usage.sqlite")
        # Otherwise a fleet's uploads would take every thread, only to wait for SQLite's lock.
        self._counting = asyncio.Lock()
        for namespace in get_args(Namespace):
            (root / namespace).mkdir(parents=True, exist_ok=True)

    @_off_the_loop
    def get(self, key: Key, offset: int = 0) -> BlobPart | None:
        with suppress(FileNotFoundError), (self._root / str(key)).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            return BlobPart(os.pread(file.fileno(), min(size, PART_BYTES), offset), size)
        return None

    async def put(self, key: Key, parts: AsyncIterator[bytes], urgent: bool = False) -> None:
        path = self._root / str(key)
        partial = path.with_name(f".partial-{uuid.uuid4().hex}")
        size = 0
        try:
            async for part in parts:
                await self._write(partial, size, part, urgent)
                size += len(part)
            await self._install(partial, path)
        finally:
            with suppress(OSError):
                partial.unlink()

    @_off_the_loop
    def touch(self, key: Key) -> None:
        with self._locked(), suppress(FileNotFoundError):
            os.utime(self._root / str(key))

    @_off_the_loop
    def list_keys(self) -> list[Key]:
        for partial in self._root.glob("*/.partial-*"):  # left by a server that was killed
            self._delete_if_older(partial, ABANDONED_UPLOAD_SECONDS)
        keys = []
        for namespace in get_args(Namespace):
            for path in self._root.glob(f"{namespace}/*"):
                if re.match(SHA256_PATTERN, path.name):
                    keys.append(Key(namespace, path.name))
        return keys

    @_off_the_loop
    def delete_if_untouched(self, key: Key, seconds: float) -> bool:
        return self._delete_if_older(self._root / str(key), seconds)

    @_off_the_loop
    def pointer(self) -> bytes | None:
        return _read(self._pointer)

    @_off_the_loop
    def swap_pointer(self, expected: bytes | None, new: bytes) -> bool:
        with self._locked():
            if _read(self._pointer) != expected:
                return False
            self._with_reserve(lambda: write_atomically(self._pointer, new))
            return True

    @_off_the_loop
    def hold_turn(self, holder: str, seconds: float) -> bool:
        """The file is empty, with the holder and length in its name, so a full disk takes it."""
        with self._locked():
            for turn in self._root.glob("turn-*-*"):
                _, other, length = turn.name.split("-")
                age = abs(time.time() - turn.stat().st_mtime)  # the clock may have been set back
                if other != holder and age < float(length):
                    return False
                turn.unlink()
            if seconds:
                self._with_reserve((self._root / f"turn-{holder}-{seconds:f}").touch)
            return True

    async def add_usage(self, batch: UsageBatch) -> int | None:
        async with self._counting:
            return await _off_the_loop(self._usage.add)(batch)

    @_off_the_loop
    def raise_usage(self, counts: Counts) -> None:
        self._usage.raise_to(counts)

    @_off_the_loop
    def usage(self, ids: Sequence[str]) -> Counts:
        return self._usage.of(ids)

    async def all_usage(self) -> AsyncIterator[Counts]:
        last = ""
        while counts := await _off_the_loop(self._usage.after)(last):
            yield counts
            last = next(reversed(counts))

    async def close(self) -> None:
        """Nothing stays open between operations."""

    def _locked(self) -> AbstractContextManager[object]:
        return FileLock(self._root / "lock").acquire(poll_interval=_LOCK_POLL_SECONDS)

    @_off_the_loop
    def _write(self, path: Path, offset: int, data: bytes, urgent: bool) -> None:
        def write() -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            with path.open("r+b") as file:
                file.seek(offset)
                file.write(data)

        if urgent:
            self._with_reserve(write)
        else:
            self._fill_reserve()
            write()

    @_off_the_loop
    def _install(self, partial: Path, path: Path) -> None:
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        # Under the lock, so that the collector cannot judge the old file and delete the new one.
        with self._locked():
            os.utime(partial)
            partial.replace(path)

    def _fill_reserve(self) -> None:
        self._root.mkdir(parents=True, exist_ok=True)
        with self._reserve.open("ab") as file:
            # Random, because a file system may compress zeros away.
            file.write(os.urandom(max(0, _RESERVE_BYTES - file.tell())))

    def _with_reserve(self, write: Callable[[], None]) -> None:
        try:
            write()
        except OSError as error:
            if error.errno not in _FULL:
                raise
            self._reserve.unlink(missing_ok=True)
            write()

    def _delete_if_older(self, path: Path, seconds: float) -> bool:
        with self._locked(), suppress(FileNotFoundError):
            if path.stat().st_mtime <= time.time() - seconds:
                path.unlink()
                return True
        return False
