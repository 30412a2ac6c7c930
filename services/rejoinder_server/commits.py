"""Makes a change to the store go live, by one swap of its pointer.

A change first writes its blobs, which is the slow part and holds up nobody. It then takes a turn,
and compares and swaps the pointer. If another change has landed meanwhile, it is made again on top
of that one during the turn, and has only the difference to store. So a publish finishes under a
stream of edits, and a removal waits only for turns.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from typing import Generic, NamedTuple, TypeVar

from rejoinder.errors import ServiceError
from rejoinder.release.manifest import Manifest
from rejoinder_server.blobs import Blobs
from rejoinder_server.edit_log import Log
from rejoinder_server.pointer import Damaged, Pointer, PointerWatch
from rejoinder_server.stored_logs import StoredLogs
from rejoinder_server.stores import Store
from rejoinder_server.trials import LoadedBuilds
from rejoinder_server.turns import TurnLock

log = logging.getLogger(__name__)

T = TypeVar("T")

# Nobody waits longer behind a change than its turn. One that overruns it gets a longer one next.
_TURN_SECONDS = (2, 2, 2, 4, 4, 8, 8, 16, 16, 32)
_CHANGES_AT_ONCE = 3  # apart from urgent ones, for which this leaves threads free


class State(NamedTuple):
    """What the store is to hold after a change."""

    current: Manifest
    previous: Manifest | None
    log: Log
    history: tuple[str, ...] = ()
    takes_back: bool = False  # a full store has room in reserve for a change that adds nothing

    def pointer(self) -> Pointer:
        """The log must have been stored."""
        segments = self.log.segments
        overlay = [self.log.layers[segment] for segment in segments]
        current = self.current.model_copy(update={"overlay": overlay})
        hashes = [str(segment.sha256) for segment in segments]
        return Pointer(current=current, previous=self.previous, edits=hashes, history=self.history)


# Gives the next state, and a result for its caller. It may run several times.
Update = Callable[[Pointer | None], Awaitable[tuple[State, T]]]


class _Attempt(NamedTuple, Generic[T]):
    based_on: bytes | None  # the stored pointer that the update was given
    state: State
    result: T


class Committer:
    def __init__(
        self,
        store: Store,
        watch: PointerWatch,
        blobs: Blobs,
        logs: StoredLogs,
        builds: LoadedBuilds,
    ) -> None:
        self._store = store
        self._watch = watch
        self._blobs = blobs
        self._logs = logs
        self._builds = builds
        self._changing = asyncio.Semaphore(_CHANGES_AT_ONCE)
        self._turns = TurnLock(store)

    async def commit(
        self, update: Update[T], urgent: bool = False, unreadable: bytes | None = None
    ) -> tuple[Pointer, T]:
        """An `urgent` change does not queue behind others.

        `unreadable` is a damaged pointer, which then counts as an empty store.
        """
        async with nullcontext() if urgent else self._changing:
            pointer, attempt = await self._swap(update, unreadable)
        log.info("release %s is live", pointer.current.release_id())
        self._logs.remember(attempt.state.log)
        self._builds.keep_only(pointer.current)
        with suppress(ServiceError):
            await self._watch.read()  # wakes the edges that wait on this replica
        return pointer, attempt.result

    async def _swap(
        self, update: Update[T], unreadable: bytes | None
    ) -> tuple[Pointer, _Attempt[T]]:
        attempt = await self._attempt(update, unreadable, earlier=None)
        for seconds in _TURN_SECONDS:
            async with self._turns.taken(seconds):
                if await self._store.pointer() != attempt.based_on:
                    attempt = await self._attempt(update, unreadable, earlier=attempt.state)
                pointer = attempt.state.pointer()
                new = pointer.model_dump_json().encode()
                if await self._store.swap_pointer(attempt.based_on, new):
                    return pointer, attempt
        raise ServiceError(503, "too many changes at once; this one was not made")

    async def _attempt(
        self, update: Update[T], unreadable: bytes | None, earlier: State | None
    ) -> _Attempt[T]:
        """Runs the update and stores its blobs, reusing those of an `earlier` attempt."""
        try:
            based_on, pointer = await self._watch.read()
        except Damaged:
            if unreadable is None:
                raise
            based_on = unreadable
            pointer = None
        state, result = await update(pointer)
        if earlier and earlier.current.build_id() == state.current.build_id():
            state = state._replace(log=await asyncio.to_thread(state.log.reusing, earlier.log))
        return _Attempt(based_on, state._replace(log=await self._store_log(state)), result)

    async def _store_log(self, state: State) -> Log:
        """Stores the segments and layers that are new."""
        trials = await self._builds.of(state.current)
        layers = {}
        for segment in state.log.segments:
            layer = state.log.layers.get(segment)
            if layer is None:
                data = await asyncio.to_thread(trials.maker.layer, segment.edits.values())
                layer = await self._blobs.write("blobs", data, state.takes_back)
                data = await asyncio.to_thread(segment.to_blob)
                segment.sha256 = (await self._blobs.write("private", data, state.takes_back)).sha256
            layers[segment] = layer
        return Log(state.log.segments, layers)
