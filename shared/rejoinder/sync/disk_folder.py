"""A folder on the device's disk, which is read and written on threads."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from rejoinder.release.folder import write_atomically


class DiskFolder:
    def __init__(self, path: Path) -> None:
        self._path = path

    async def sizes(self) -> dict[str, int]:
        return await asyncio.to_thread(self._sizes)

    async def has(self, name: str) -> bool:
        return await asyncio.to_thread(os.access, self._path / name, os.R_OK)

    async def read(self, name: str, limit: int = -1) -> bytes:
        return await asyncio.to_thread(self._read, name, limit)

    async def write(self, name: str, data: bytes) -> None:
        await asyncio.to_thread(self._write, name, data)

    async def touch(self, name: str) -> None:
        await asyncio.to_thread(os.utime, self._path / name)

    async def delete(self, name: str) -> None:
        await asyncio.to_thread((self._path / name).unlink, missing_ok=True)

    def _sizes(self) -> dict[str, int]:
        self._path.mkdir(parents=True, exist_ok=True)
        for unfinished in self._path.glob(".partial-*"):  # a kill during a write leaves one
            with suppress(OSError):
                unfinished.unlink()
        paths = sorted(self._path.iterdir(), key=lambda path: path.stat().st_mtime)
        return {path.name: path.stat().st_size for path in paths}

    def _read(self, name: str, limit: int) -> bytes:
        with (self._path / name).open("rb") as file:
            return file.read(limit)

    def _write(self, name: str, data: bytes) -> None:
        self._path.mkdir(parents=True, exist_ok=True)
        write_atomically(self._path / name, data)
