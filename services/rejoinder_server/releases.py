"""What is live, and every way of changing it. Each change is one swap of the store's pointer."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple, TypeVar

from pydantic import ValidationError

from rejoinder.admin_api import Published, StoredReply
from rejoinder.errors import ReleaseError, ServiceError
from rejoinder.release.blobs import Blob, Frozen, Key, Namespace, Sha256, sha256_of
from rejoinder.release.catalogue import EDITS, Edits, Entry, read_shard, shard_of
from rejoinder.release.manifest import Manifest
from rejoinder_server.overlays import OverlayMaker
from rejoinder_server.stores import Store

log = logging.getLogger(__name__)

T = TypeVar("T")

_SWAP_ATTEMPTS = 100


class Pointer(Frozen):
    format_version: Literal[1] = 1
    current: Manifest
    previous: Manifest | None
    edits: Sha256

    def contents(self) -> set[Key]:
        kept = [self.current, self.previous or self.current]
        return {Key("private", self.edits), *(key for m in kept for key in m.contents())}


class State(NamedTuple):
    current: Manifest
    previous: Manifest | None
    edits: Edits


class Releases:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._last_read: bytes | None = None
        self.last_seen: Pointer | None = None
        self._maker: OverlayMaker | None = None
        # Changes queue within one server. Between servers, the loser of a swap tries again.
        self._changing = asyncio.Lock()

    async def read_pointer(self) -> tuple[bytes | None, Pointer | None]:
        """As stored, and as parsed. Every poll of every edge comes here, so it parses only news."""
        stored = await self._store.pointer()
        if stored != self._last_read:
            try:
                self.last_seen = Pointer.model_validate_json(stored) if stored else None
            except ValidationError as error:
                message = "the store is damaged, or was written by a newer Rejoinder"
                raise ServiceError(503, message) from error
            self._last_read = stored
        return stored, self.last_seen

    async def pointer(self) -> Pointer:
        _, pointer = await self.read_pointer()
        return _published(pointer)

    async def state(self) -> State:
        return await self._state(await self.pointer())

    async def publish(self, manifest: Manifest, backup: str | None) -> Published:
        """Go live with `manifest`, under the edits made so far and those of a backup."""
        manifest = manifest.model_copy(update={"overlay": [], "published_at": time.time()})
        await self._require_whole(manifest)
        restored = await self._edits(backup) if backup else {}

        async def advance(state: State | None) -> State:
            if state is None:
                return State(manifest, None, restored)
            if state.current.build_id() == manifest.build_id():
                return state._replace(edits=restored | state.edits)
            # Edges may still be on the release that drops out here, so its age starts now.
            for key in state.previous.contents() if state.previous else []:
                await self._store.touch(key)
            return State(manifest, state.current, restored | state.edits)

        return await self._switch(advance)

    async def rollback(self) -> Published:
        target = (await self.pointer()).previous

        async def retreat(state: State | None) -> State:
            if state is None or target is None:
                raise ServiceError(409, "there is no earlier publish to return to")
            if state.current.build_id() == target.build_id():
                return state
            return State(target, state.current, state.edits)

        return await self._switch(retreat)

    async def edit(self, change: Callable[[State], Awaitable[StoredReply]]) -> StoredReply:
        """Record the reply that `change` makes of the latest state."""
        edited: StoredReply

        async def apply(state: State | None) -> State:
            nonlocal edited
            state = _published(state)
            edited = await change(state)
            return state._replace(edits=state.edits | {edited.id: edited})

        await self._commit(apply)
        return edited

    async def entries(self, manifest: Manifest, shard: int) -> list[Entry]:
        data = await self._require(Key("private", manifest.catalogue[shard]))
        return await asyncio.to_thread(read_shard, data)

    async def look_up(self, manifest: Manifest, ids: set[str]) -> dict[str, Entry]:
        return {
            entry.id: entry
            for shard in {shard_of(reply_id, len(manifest.catalogue)) for reply_id in ids}
            for entry in await self.entries(manifest, shard)
            if entry.id in ids
        }

    async def collect(self, unused_seconds: float) -> int:
        """Delete what neither the live release nor the previous one has needed for that long."""
        _, pointer = await self.read_pointer()
        wanted = pointer.contents() if pointer else set()
        deleted = 0
        for key in await self._store.list_keys():
            if key in wanted:
                await self._store.touch(key)
            else:
                deleted += await self._store.delete_if_untouched(key, unused_seconds)
        return deleted

    async def _switch(self, choose: Callable[[State | None], Awaitable[State]]) -> Published:
        """Change builds, and point each edit at its reply's place in the new source."""
        orphaned: list[StoredReply] = []

        async def rebase(old: State | None) -> State:
            state = await choose(old)
            from_source = {key: e for key, e in state.edits.items() if e.file is not None}
            entries = await self.look_up(state.current, set(from_source))
            orphaned[:] = [edit for key, edit in from_source.items() if key not in entries]
            moved = {key: entry.under(from_source[key]) for key, entry in entries.items()}
            return state._replace(edits=state.edits | moved)

        return Published(release=await self._commit(rebase), orphaned=orphaned)

    async def _commit(self, change: Callable[[State | None], Awaitable[State]]) -> str:
        async with self._changing:
            for attempt in range(_SWAP_ATTEMPTS):
                seen, old = await self.read_pointer()
                state = await change(await self._state(old) if old else None)
                overlay = await self._write_overlay(state, old.current.overlay if old else [])
                new = Pointer(
                    current=state.current.model_copy(update={"overlay": overlay}),
                    previous=state.previous,
                    edits=await self._write("private", EDITS.dump_json(state.edits)),
                )
                if await self._store.swap_pointer(seen, new.model_dump_json().encode()):
                    log.info("release %s is live", new.current.release_id())
                    return new.current.release_id()
                await asyncio.sleep(random.uniform(0, 0.005 * (attempt + 1)))
        raise ServiceError(503, "too many changes at once; this one was not made")

    async def _write_overlay(self, state: State, stored: list[Blob]) -> list[Blob]:
        if self._maker is None or self._maker.build_id != state.current.build_id():
            loop = asyncio.get_running_loop()

            def read(blob: Blob) -> bytes:
                reading = self._require(Key("blobs", blob.sha256))
                return asyncio.run_coroutine_threadsafe(reading, loop).result()

            self._maker = OverlayMaker(state.current, read)
        shards = {Blob.of(s): s for s in await asyncio.to_thread(self._maker.shards, state.edits)}
        for blob in shards.keys() - stored:
            await self._write("blobs", shards[blob])
        return list(shards)

    async def _write(self, namespace: Namespace, data: bytes) -> str:
        key = Key(namespace, sha256_of(data))
        await self._store.put(key, data)
        return key.sha256

    async def _require(self, key: Key) -> bytes:
        data = await self._store.get(key)
        if data is None:
            raise ReleaseError(f"the store lacks {key}")
        return data

    async def _require_whole(self, manifest: Manifest) -> None:
        sizes = {blob.sha256: blob.size for blob in manifest.blobs()}
        for key in manifest.contents():
            size = await self._store.touch(key)
            if size is None or size != sizes.get(key.sha256, size):
                raise ReleaseError(f"the manifest names a missing blob: upload {key} first")

    async def _edits(self, sha256: str) -> Edits:
        try:
            return EDITS.validate_json(await self._require(Key("private", sha256)))
        except ValidationError as error:
            raise ReleaseError(f"private/{sha256} is not an edit log") from error

    async def _state(self, pointer: Pointer) -> State:
        return State(pointer.current, pointer.previous, await self._edits(pointer.edits))


def _published(value: T | None) -> T:
    if value is None:
        raise ServiceError(404, "nothing has been published yet")
    return value
