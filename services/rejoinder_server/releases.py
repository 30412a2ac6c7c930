"""What is live, and every way of changing it. Each change is one swap of the store's pointer."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import nullcontext, suppress
from functools import partial
from typing import NamedTuple, TypeVar

from rejoinder.admin_api import Comparison, Differences, Published
from rejoinder.errors import ReleaseError, ServiceError
from rejoinder.release.blobs import Key
from rejoinder.release.manifest import Manifest
from rejoinder.release.overlay import Overlay
from rejoinder.retrieval.index import Index
from rejoinder_server.blobs import Blobs
from rejoinder_server.builds import Build
from rejoinder_server.catalogues import Catalogues
from rejoinder_server.comparing import compare
from rejoinder_server.edit_log import Layout, Log, Segment
from rejoinder_server.editing import PendingEdits
from rejoinder_server.history import KEPT_CHANGES, Change
from rejoinder_server.overlays import OverlayMaker
from rejoinder_server.pointer import Damaged, Pointer, PointerWatch
from rejoinder_server.replies import ReplySnapshot
from rejoinder_server.retiring import carried_over
from rejoinder_server.stored_logs import StoredLogs, laid_out
from rejoinder_server.stores import Store
from rejoinder_server.trials import Trials
from rejoinder_server.turns import Turns

log = logging.getLogger(__name__)

T = TypeVar("T")

# Nobody waits longer behind a change than its turn. One that overruns it gets a longer one next.
_TURN_SECONDS = (2, 2, 2, 4, 4, 8, 8, 16, 16, 32)
_CHANGES_AT_ONCE = 3  # apart from removals, for which this leaves threads free


class State(NamedTuple):
    current: Manifest
    previous: Manifest | None
    log: Log
    history: tuple[str, ...] = ()
    takes_back: bool = False  # a full store has room in reserve for such a change

    def pointer(self) -> Pointer:
        """Once the log has been stored."""
        segments = self.log.segments
        overlay = [self.log.layers[segment] for segment in segments]
        current = self.current.model_copy(update={"overlay": overlay})
        hashes = [str(segment.sha256) for segment in segments]
        return Pointer(current=current, previous=self.previous, edits=hashes, history=self.history)


class Releases:
    def __init__(self, store: Store) -> None:
        self.watch = PointerWatch(store)
        self.blobs = Blobs(store, self.watch)
        self._store = store
        self._catalogues = Catalogues(self.blobs)
        self._logs = StoredLogs(self.blobs)
        self._trials: dict[str, Trials] = {}  # by build
        self._rehearsing = asyncio.Lock()
        self._changing = asyncio.Semaphore(_CHANGES_AT_ONCE)
        self._turns = Turns(store)

    async def pointer(self) -> Pointer:
        _, pointer = await self.watch.read()
        return published(pointer)

    async def replies(self, pointer: Pointer | None = None) -> ReplySnapshot:
        pointer = pointer or await self.pointer()
        catalogue = await self._catalogues.of(pointer.current)
        return ReplySnapshot(catalogue, await self._logs.live(pointer, catalogue))

    async def known_among(self, ids: Collection[str]) -> set[str]:
        """Those of live replies, and of replies that a rollback would bring back."""
        pointer = await self.pointer()
        replies = await self.replies(pointer)
        known = await asyncio.to_thread(lambda: {reply.id for reply in replies.several(ids)})
        if pointer.previous and len(known) < len(ids):
            with suppress(Damaged):
                earlier = (await self._catalogues.of(pointer.previous)).beside(set(ids) - known)
                known |= await asyncio.to_thread(lambda: {key for key, entry in earlier if entry})
        return known

    async def edit(self, change: Callable[[PendingEdits], T], urgent: bool = False) -> T:
        """Store what `change` does to the latest replies.

        An `urgent` one does not queue. A full store takes it, and any other that adds nothing.
        """
        return await self._edit(lambda _, __, draft: change(draft), urgent)

    async def edit_in_sight(self, change: Callable[[Trials, Index, PendingEdits], T]) -> T:
        """As `edit`, for a change that depends on what the live release answers."""
        return await self._edit(partial(_in_sight, change))

    async def rehearse(self, job: Callable[[Trials, Index, PendingEdits], T]) -> T:
        """As `edit_in_sight`, but nothing is stored."""
        async with self._rehearsing:
            pointer = await self.pointer()
            trials, draft = (
                await self._trials_of(pointer.current),
                PendingEdits(await self.replies(pointer)),
            )
            return await asyncio.to_thread(_in_sight, job, trials, pointer.current, draft)

    async def _edit(
        self, change: Callable[[Trials, Manifest, PendingEdits], T], urgent: bool = False
    ) -> T:
        now = time.time()

        async def apply(pointer: Pointer | None) -> tuple[State, T]:
            pointer = published(pointer)
            draft, layout = (
                PendingEdits(await self.replies(pointer), now),
                Layout.of(pointer.current),
            )
            trials, history = await self._trials_of(pointer.current), pointer.history

            def edited() -> tuple[Log, Change, T]:
                result = change(trials, pointer.current, draft)
                edits = laid_out(draft.log, layout).appended(draft.changes, layout)
                return edits, Change.of(draft), result

            edits, made, result = await asyncio.to_thread(edited)
            takes_back = urgent or await asyncio.to_thread(draft.only_takes_back)
            if made.steps:
                data = await asyncio.to_thread(made.to_blob)
                stored = await self.blobs.write("private", data, takes_back)
                history = (*history, stored.sha256)[-KEPT_CHANGES:]
            return State(pointer.current, pointer.previous, edits, history, takes_back), result

        return (await self._commit(apply, urgent=urgent))[1]

    async def screen_older_corrections(self) -> None:
        """Make again the layers that an older server wrote with corrections in them."""

        async def unscreened(edits: Log) -> list[Segment]:
            found = []
            for segment, layer in edits.layers.items():
                if not any(edit.corrections for edit in segment.edits.values()):
                    continue
                if Overlay.is_unscreened(await self.blobs.read(Key("blobs", layer.sha256))):
                    found.append(segment)
            return found

        async def screen(pointer: Pointer | None) -> tuple[State, None]:
            pointer = published(pointer)
            edits = (await self.replies(pointer)).log
            stale = await unscreened(edits)
            layers = {key: layer for key, layer in edits.layers.items() if key not in stale}
            edits = Log(edits.segments, layers)
            return State(pointer.current, pointer.previous, edits, pointer.history, True), None

        _, pointer = await self.watch.read()
        if pointer and await unscreened((await self.replies(pointer)).log):
            await self._commit(screen)

    async def publish(self, manifest: Manifest, backup: str | None) -> Published:
        """Go live with `manifest`, under the edits made so far and those of a backup."""
        manifest = manifest.model_copy(update={"overlay": [], "published_at": time.time()})
        await self._require_whole(manifest)
        catalogue = await self._catalogues.of(manifest)
        saved = await self._logs.backup(backup, catalogue, Layout.of(manifest)) if backup else Log()
        try:
            await self.watch.read()
        except Damaged:
            report = await self._switch(manifest, saved, unreadable=await self._store.pointer())
            report.repairs.append(
                "The store's pointer was damaged, so the previous publish is lost, "
                "and so is every edit that this folder does not hold."
            )
            return report
        return await self._switch(manifest, saved)

    async def rollback(self, build: str | None) -> Published:
        pointer = await self.pointer()
        target = pointer.current if build == pointer.current.build_id() else pointer.previous
        if target is None:
            raise ServiceError(409, "there is no earlier publish to return to")
        if build not in (None, target.build_id()):
            raise ServiceError(409, f"the previous publish is no longer {build}")
        target = target.model_copy(update={"overlay": []})
        await self._require_whole(target)
        return await self._switch(target, Log(), takes_back=True)

    async def compare(self, old: Manifest, new: Manifest, limit: int) -> Comparison:
        pointer = await self.pointer()
        before = await self._replies_if_live(old, pointer)
        after = await self._replies_if_live(new, pointer)
        return await asyncio.to_thread(compare, before, after, limit)

    async def _replies_if_live(self, manifest: Manifest, pointer: Pointer) -> ReplySnapshot:
        """With the edits as a publish of this build, or a rollback to it, would leave them."""
        live = await self.replies(pointer)
        leaving, build = pointer.current.build_id(), manifest.build_id()
        if leaving == build:
            return live
        catalogue = await self._catalogues.of(manifest)

        def carried() -> Log:
            edits, _ = carried_over(live.log.edits, catalogue, leaving, build)
            return Log([Segment(edits.values())])

        return ReplySnapshot(catalogue, await asyncio.to_thread(carried))

    async def preview(self, manifest: Manifest, limit: int) -> Comparison:
        """What a publish would change. Damage to the store must not keep it from repairing that."""
        before = 0
        with suppress(Damaged):
            if pointer := (await self.watch.read())[1]:
                before = pointer.current.replies
                return await self.compare(pointer.current, manifest, limit)
        dropped = Differences(total=max(0, before - manifest.replies))
        return Comparison(before=before, after=manifest.replies, dropped=dropped)

    async def _switch(
        self,
        manifest: Manifest,
        saved: Log,
        unreadable: bytes | None = None,
        takes_back: bool = False,
    ) -> Published:
        catalogue, layout = await self._catalogues.of(manifest), Layout.of(manifest)
        build, touched = manifest.build_id(), set[Key]()

        async def advance(pointer: Pointer | None) -> tuple[State, Published]:
            report = Published(release="", orphaned=[])
            if pointer is None:
                return State(manifest, None, saved), report
            edited_under = catalogue
            with suppress(Damaged):
                edited_under = await self._catalogues.of(pointer.current)
            own, report.repairs = await self._logs.mended(pointer, edited_under, saved.edits)
            leaving = pointer.current.build_id()
            lacking = {key: edit for key, edit in saved.edits.items() if key not in own.edits}

            def kept() -> Log:
                return laid_out(own, layout).appended(lacking, layout) if own.edits else saved

            def rebased() -> Log:
                edits, report.retired = carried_over(own.edits | lacking, catalogue, leaving, build)
                return Log.of(edits.values(), layout)

            if leaving == build:
                edits = await asyncio.to_thread(kept)
                return State(pointer.current, pointer.previous, edits, pointer.history), report
            # Edges may still be on the release that drops out here, so its age starts now.
            for key in set(pointer.previous.contents() if pointer.previous else []) - touched:
                await self._store.touch(key)
                touched.add(key)
            previous = pointer.current.model_copy(update={"overlay": []})
            edits = await asyncio.to_thread(rebased)
            return State(manifest, previous, edits, pointer.history, takes_back), report

        pointer, report = await self._commit(advance, unreadable=unreadable)
        report.release = pointer.current.release_id()
        await asyncio.to_thread(_list_conflicts, await self.replies(pointer), report)
        return report

    async def _commit(
        self,
        change: Callable[[Pointer | None], Awaitable[tuple[State, T]]],
        urgent: bool = False,
        unreadable: bytes | None = None,
    ) -> tuple[Pointer, T]:
        """`unreadable` is a damaged pointer, which then counts as an empty store.

        The slow part, embedding and storing, holds up nobody. If another change lands meanwhile,
        this one is made again during a turn, and then has only the difference to store.
        """

        async def prepare(earlier: State | None) -> tuple[bytes | None, State, T]:
            try:
                seen, old = await self.watch.read()
            except Damaged:
                if unreadable is None:
                    raise
                seen, old = unreadable, None
            state, result = await change(old)
            if earlier and earlier.current.build_id() == state.current.build_id():
                layout = Layout.of(state.current)
                edits = await asyncio.to_thread(state.log.reusing, earlier.log, layout)
                state = state._replace(log=edits)
            return seen, await self._stored(state), result

        async with nullcontext() if urgent else self._changing:
            seen, state, result = await prepare(None)
            for seconds in _TURN_SECONDS:
                async with self._turns.taken(seconds):
                    if await self._store.pointer() != seen:
                        seen, state, result = await prepare(state)
                    new = state.pointer()
                    if await self._store.swap_pointer(seen, new.model_dump_json().encode()):
                        break
            else:
                raise ServiceError(503, "too many changes at once; this one was not made")
        log.info("release %s is live", new.current.release_id())
        self._logs.remember(state.log)
        self._trials = {key: t for key, t in self._trials.items() if key == new.current.build_id()}
        with suppress(ServiceError):
            await self.watch.read()  # wakes the edges that wait here
        return new, result

    async def _stored(self, state: State) -> State:
        """Store the segments and layers that are new."""
        maker, layers = (await self._trials_of(state.current)).maker, {}
        for segment in state.log.segments:
            if (layer := state.log.layers.get(segment)) is None or segment.sha256 is None:
                data = await asyncio.to_thread(maker.layer, segment.edits.values())
                layer = await self.blobs.write("blobs", data, state.takes_back)
                data = await asyncio.to_thread(segment.to_blob)
                segment.sha256 = (await self.blobs.write("private", data, state.takes_back)).sha256
            layers[segment] = layer
        return state._replace(log=Log(state.log.segments, layers))

    async def _trials_of(self, manifest: Manifest) -> Trials:
        key, catalogue = manifest.build_id(), await self._catalogues.of(manifest)
        if key not in self._trials:
            self._trials[key] = Trials(
                OverlayMaker(Build(manifest, catalogue, self.blobs.getter()))
            )
        return self._trials[key]

    async def _require_whole(self, manifest: Manifest) -> None:
        sizes = {blob.sha256: blob.size for blob in manifest.blobs()}
        for key in manifest.contents():
            size = await self.blobs.claim(key)
            if size is None or size != sizes.get(key.sha256, size):
                raise ReleaseError(f"the manifest names a missing blob: upload {key} first")


def _in_sight(
    job: Callable[[Trials, Index, PendingEdits], T],
    trials: Trials,
    live: Manifest,
    draft: PendingEdits,
) -> T:
    return job(trials, trials.live(live), draft)


def _list_conflicts(replies: ReplySnapshot, report: Published) -> None:
    for reply in replies.edited():
        if reply.orphaned:
            report.orphaned.append(reply)
        elif reply.hides_source and not reply.removed:
            report.hiding.append(reply)


def published(pointer: Pointer | None) -> Pointer:
    if pointer is None:
        raise ServiceError(404, "nothing has been published yet")
    return pointer
