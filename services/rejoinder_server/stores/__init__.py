"""Where the server keeps everything. It keeps nothing itself, so any number can share a store."""

from pathlib import Path

from rejoinder.errors import InputError
from rejoinder_server.stores.base import Store
from rejoinder_server.stores.folder import FolderStore
from rejoinder_server.stores.redis import RedisStore

__all__ = ["Store", "open_store"]


def open_store(location: str) -> Store:
    if location.startswith(("redis://", "rediss://")):
        return RedisStore(location)
    if "://" in location:
        raise InputError("--store takes a folder, a redis:// URL or a rediss:// URL")
    return FolderStore(Path(location))
