"""The embedded store: a folder, which several servers on one machine may share."""

import asyncio
import errno
import os
import re
import time
from collections.abc import Callable, Coroutine
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, get_args

from filelock import FileLock

from rejoinder.errors import InputError, ServiceError
from rejoinder.release.blobs import SHA256_PATTERN, Key, Namespace
from rejoinder.release.folder import write_atomically

P = ParamSpec("P")
T = TypeVar("T")


def _off_the_loop(operation: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(operation)
    async def run(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await asyncio.to_thread(operation, *args, **kwargs)
        except OSError as error:
            status = 507 if error.errno in (errno.ENOSPC, errno.EDQUOT) else 503
            raise ServiceError(status, f"the store's folder failed: {error.strerror}") from error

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
        for namespace in get_args(Namespace):
            (root / namespace).mkdir(parents=True, exist_ok=True)

    def _locked(self) -> FileLock:
        return FileLock(self._root / "lock")

    @_off_the_loop
    def get(self, key: Key) -> bytes | None:
        return _read(self._root / str(key))

    @_off_the_loop
    def put(self, key: Key, data: bytes) -> None:
        write_atomically(self._root / str(key), data)

    @_off_the_loop
    def touch(self, key: Key) -> int | None:
        path = self._root / str(key)
        with self._locked():
            if not path.exists():
                return None
            os.utime(path)
            return path.stat().st_size

    @_off_the_loop
    def list_keys(self) -> list[Key]:
        return [
            Key(namespace, path.name)
            for namespace in get_args(Namespace)
            for path in (self._root / namespace).iterdir()
            if re.match(SHA256_PATTERN, path.name)
        ]

    @_off_the_loop
    def delete_if_untouched(self, key: Key, seconds: float) -> bool:
        path = self._root / str(key)
        with self._locked():
            if not path.exists() or path.stat().st_mtime > time.time() - seconds:
                return False
            path.unlink()
            return True

    @_off_the_loop
    def pointer(self) -> bytes | None:
        return _read(self._pointer)

    @_off_the_loop
    def swap_pointer(self, expected: bytes | None, new: bytes) -> bool:
        with self._locked():
            if _read(self._pointer) != expected:
                return False
            write_atomically(self._pointer, new)
            return True

    async def close(self) -> None:
        """Nothing stays open between operations."""
