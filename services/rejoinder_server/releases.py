"""The live release and its replies: reading them, editing them and trying an edit first."""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TypeVar

from rejoinder.release.manifest import Manifest
from rejoinder.retrieval.index import Index
from rejoinder_server.blobs import Blobs
from rejoinder_server.catalogue import Catalogue
from rejoinder_server.catalogues import Catalogues
from rejoinder_server.commits import Committer, State
from rejoinder_server.editing import PendingEdits
from rejoinder_server.history import KEPT_CHANGES, Change
from rejoinder_server.older import UpgradingLogs
from rejoinder_server.pointer import Damaged, Pointer, PointerWatch, published
from rejoinder_server.replies import ReplySnapshot
from rejoinder_server.stores import Store
from rejoinder_server.trials import LoadedBuilds, Trials

T = TypeVar("T")

# Work that needs the live release's index as well as its replies. It runs in a thread.
IndexJob = Callable[[Trials, Index, PendingEdits], T]


class Releases:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.watch = PointerWatch(store)
        self.blobs = Blobs(store, self.watch)
        self.catalogues = Catalogues(self.blobs)
        self.logs = UpgradingLogs(self.blobs, self.catalogues)
        self._builds = LoadedBuilds(self.blobs, self.catalogues)
        self.committer = Committer(store, self.watch, self.blobs, self.logs, self._builds)
        self._rehearsing = asyncio.Lock()

    async def pointer(self) -> Pointer:
        _, pointer = await self.watch.read()
        return published(pointer)

    async def replies(self, pointer: Pointer | None = None) -> ReplySnapshot:
        pointer = pointer or await self.pointer()
        catalogue = await self.catalogues.of(pointer.current)
        return ReplySnapshot(catalogue, await self.logs.live(pointer))

    async def known_among(self, ids: Collection[str]) -> set[str]:
        """The ids of live replies, and of replies that a rollback would bring back."""
        pointer = await self.pointer()
        replies = await self.replies(pointer)
        known = await asyncio.to_thread(lambda: {reply.id for reply in replies.several(ids)})
        if pointer.previous and len(known) < len(ids):
            with suppress(Damaged):
                previous = await self.catalogues.of(pointer.previous)
                known |= await asyncio.to_thread(_built_among, previous, set(ids) - known)
        return known

    async def edit(self, change: Callable[[PendingEdits], T], urgent: bool = False) -> T:
        """Stores what `change` does to the latest replies.

        An `urgent` change does not queue. A full store takes it, and any other that adds nothing.
        """
        return await self._edit(lambda _trials, _manifest, draft: change(draft), urgent)

    async def edit_with_index(self, job: IndexJob[T]) -> T:
        """Stores a change that depends on what the live release answers."""
        return await self._edit(lambda trials, live, draft: job(trials, trials.live(live), draft))

    async def rehearse(self, job: IndexJob[T]) -> T:
        """Runs a job as `edit_with_index` does, but stores nothing."""
        async with self._rehearsing:
            pointer = await self.pointer()
            trials = await self._builds.of(pointer.current)
            draft = PendingEdits(await self.replies(pointer))
            index = await asyncio.to_thread(trials.live, pointer.current)
            return await asyncio.to_thread(job, trials, index, draft)

    async def remake_outdated_layers(self) -> None:
        async def update(pointer: Pointer | None) -> tuple[State, None]:
            pointer = published(pointer)
            log = await self.logs.live(pointer)
            log = log.without_layers(await self.logs.outdated(log))
            state = State(pointer.current, pointer.previous, log, pointer.history, takes_back=True)
            return state, None

        _, pointer = await self.watch.read()
        if pointer and await self.logs.outdated(await self.logs.live(pointer)):
            await self.committer.commit(update)

    async def _edit(
        self, change: Callable[[Trials, Manifest, PendingEdits], T], urgent: bool = False
    ) -> T:
        now = time.time()  # the same in every attempt, so that a later one can reuse stored blobs

        async def update(pointer: Pointer | None) -> tuple[State, T]:
            pointer = published(pointer)
            draft = PendingEdits(await self.replies(pointer), now)
            trials = await self._builds.of(pointer.current)
            result = await asyncio.to_thread(change, trials, pointer.current, draft)
            log = await asyncio.to_thread(draft.log.appended, draft.changes)
            takes_back = urgent or await asyncio.to_thread(draft.only_takes_back)
            history = await self._history_with(draft, pointer.history, takes_back)
            return State(pointer.current, pointer.previous, log, history, takes_back), result

        _, result = await self.committer.commit(update, urgent)
        return result

    async def _history_with(
        self, draft: PendingEdits, history: tuple[str, ...], takes_back: bool
    ) -> tuple[str, ...]:
        change = await asyncio.to_thread(Change.of, draft)
        if not change.steps:
            return history
        data = await asyncio.to_thread(change.to_blob)
        stored = await self.blobs.write("private", data, takes_back)
        return (*history, stored.sha256)[-KEPT_CHANGES:]


def _built_among(catalogue: Catalogue, ids: Collection[str]) -> set[str]:
    return {key for key, entry in catalogue.beside(ids) if entry}
