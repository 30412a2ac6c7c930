"""Looking after the store: finding damage, and deleting what nothing needs."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

from rejoinder.errors import ServiceError
from rejoinder.release.blobs import Key
from rejoinder_server.blobs import Blobs
from rejoinder_server.pointer import Damaged, PointerWatch
from rejoinder_server.stores import Store

# Checks are spaced by this many times their length, and so cost little whatever the store's size.
_REST_PER_SECOND = 500
_LONGEST_REST_SECONDS = 3600
_PATIENCE_SECONDS = 0.25  # a health probe waits no longer for a check


class _Check:
    """Reads some of the live values, which tells `Blobs` of any damage to them."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._running: asyncio.Task[None] | None = None
        self._due = 0.0

    async def start_if_due(self, keys: Iterable[Key]) -> None:
        if time.monotonic() >= self._due and (self._running is None or self._running.done()):
            self._running = asyncio.create_task(self._run(keys))
            await asyncio.wait([self._running], timeout=_PATIENCE_SECONDS)

    async def _run(self, keys: Iterable[Key]) -> None:
        started = time.monotonic()
        with suppress(ServiceError):  # a store that is out of reach shows by itself
            for key in keys:
                await self._blobs.is_sound(key)
        now = time.monotonic()
        self._due = now + min(_REST_PER_SECOND * (now - started), _LONGEST_REST_SECONDS)


class Upkeep:
    def __init__(self, store: Store, watch: PointerWatch, blobs: Blobs) -> None:
        self._store = store
        self._watch = watch
        self._blobs = blobs
        # The edit log is small, and so by itself it is checked far more often.
        self._log_check = _Check(blobs)
        self._release_check = _Check(blobs)

    async def problem(self) -> str | None:
        """What is wrong with the live release. Asking starts a check of it, if one is due."""
        if pointer := self._watch.latest:
            await self._log_check.start_if_due(Key("private", each) for each in pointer.edits)
            await self._release_check.start_if_due(pointer.live)
        for key in sorted(self._blobs.damaged()):
            if not await self._blobs.is_sound(key):  # another replica may have mended it
                return str(Damaged(f"{key} is missing or damaged"))
        return None

    async def collect(self, unused_seconds: float) -> int:
        """Deletes what neither the live release nor the previous one has needed for that long."""
        _, pointer = await self._watch.read()
        wanted = pointer.contents() if pointer else frozenset()
        deleted = 0
        for key in await self._store.list_keys():
            if key in wanted:
                await self._store.touch(key)
            elif await self._store.delete_if_untouched(key, unused_seconds):
                deleted += 1
        return deleted
