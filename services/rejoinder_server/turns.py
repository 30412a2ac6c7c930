"""Taking turns at the pointer, across all replicas, so that a slow change gets its chance."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from rejoinder.errors import ServiceError
from rejoinder_server.stores import Store

_ASK_SECONDS = 0.005


class TurnLock:
    """A lock that lapses by itself. Correctness rests on the pointer's swap, and not on this."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._queue = asyncio.Lock()  # only the first of the waiting changes asks the store

    @asynccontextmanager
    async def taken(self, seconds: float) -> AsyncIterator[None]:
        holder = secrets.token_hex(8)
        async with self._queue:
            while not await self._store.hold_turn(holder, seconds):  # noqa: ASYNC110
                await asyncio.sleep(_ASK_SECONDS)
        try:
            yield
        finally:
            with suppress(ServiceError):
                await self._store.hold_turn(holder, 0)
