"""Looking after the store: finding damage, and deleting what nothing needs."""

import asyncio
import time
from contextlib import suppress

from rejoinder.errors import ServiceError
from rejoinder_server.blobs import Blobs
from rejoinder_server.pointer import Damaged, PointerWatch
from rejoinder_server.stores import Store

# Checks are spaced by this many times their length, and so cost little whatever the store's size.
_REST_PER_SECOND = 500
_LEAST_REST_SECONDS = 5


class Upkeep:
    def __init__(self, store: Store, watch: PointerWatch, blobs: Blobs) -> None:
        self._store = store
        self._watch = watch
        self._blobs = blobs
        self._checking: asyncio.Task[None] | None = None
        self._next_check = 0.0

    async def problem(self) -> str | None:
        """What is wrong with the live release. Asking starts a check of it, if one is due."""
        if time.monotonic() >= self._next_check and (not self._checking or self._checking.done()):
            self._checking = asyncio.create_task(self._check())
            await asyncio.wait([self._checking], timeout=0.5)
        for key in sorted(self._blobs.damaged()):
            if await self._blobs.sound_size(key) is None:  # another replica may have mended it
                return str(Damaged(f"{key} is missing or damaged"))
        return None

    async def collect(self, unused_seconds: float) -> int:
        """Delete what neither the live release nor the previous one has needed for that long."""
        _, pointer = await self._watch.read()
        wanted = pointer.contents() if pointer else frozenset()
        deleted = 0
        for key in await self._store.list_keys():
            if key in wanted:
                await self._store.touch(key)
            else:
                deleted += await self._store.delete_if_untouched(key, unused_seconds)
        return deleted

    async def _check(self) -> None:
        started = time.monotonic()
        with suppress(ServiceError):  # a store that is out of reach shows by itself
            _, pointer = await self._watch.read()
            if pointer:
                for key in pointer.live:
                    await self._blobs.sound_size(key)
                now = time.monotonic()
                rest = min(max(_LEAST_REST_SECONDS, _REST_PER_SECOND * (now - started)), 3600)
                self._next_check = now + rest
