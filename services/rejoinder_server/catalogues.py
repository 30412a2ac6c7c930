"""The catalogues of the builds that a server has at hand."""

import asyncio
import sqlite3
from collections.abc import Iterable

from rejoinder.errors import ReleaseError, ServiceError
from rejoinder.release.manifest import Manifest
from rejoinder.zstd import ZstdError
from rejoinder_server.blobs import Blobs
from rejoinder_server.catalogue import Catalogue

_KEPT = 3  # the live build, the previous one, and one on its way in


class Catalogues:
    """Indexes each build once, however many requests ask for it meanwhile."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._kept: dict[tuple[str, ...], asyncio.Task[Catalogue]] = {}

    async def of(self, manifest: Manifest) -> Catalogue:
        shards = tuple(manifest.catalogue)
        task = self._kept.pop(shards, None)
        if task is None or (task.done() and task.exception()):
            task = asyncio.create_task(self._index(shards))
        self._kept[shards] = task
        if len(self._kept) > _KEPT:
            least_recent = next(iter(self._kept))
            del self._kept[least_recent]
        return await asyncio.shield(task)

    async def _index(self, shards: Iterable[str]) -> Catalogue:
        try:
            return await asyncio.to_thread(Catalogue.from_shards, shards, self._blobs.getter())
        except (ZstdError, ValueError, TypeError, AttributeError) as error:
            raise ReleaseError("the manifest's catalogue is not a catalogue") from error
        except sqlite3.Error as error:
            raise ServiceError(503, f"the server's temporary folder failed: {error}") from error
