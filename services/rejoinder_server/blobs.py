"""The store's values, checked against their hashes on the way in and on the way out."""

import asyncio
import hashlib
import logging
from collections.abc import AsyncIterable, AsyncIterator, Callable

from rejoinder.errors import InputError
from rejoinder.release.blobs import Blob, Key, Namespace
from rejoinder_server.pointer import Damaged, PointerWatch
from rejoinder_server.stores import Store
from rejoinder_server.stores.base import PART_BYTES, BlobPart

log = logging.getLogger(__name__)


class Blobs:
    def __init__(self, store: Store, watch: PointerWatch) -> None:
        self._store = store
        self._watch = watch
        self._damaged: set[Key] = set()

    def damaged(self) -> set[Key]:
        """What the live release needs, and was missing or damaged when it was last read."""
        self._damaged &= self._watch.latest.live if self._watch.latest else set()
        return set(self._damaged)

    async def parts(self, key: Key) -> AsyncIterator[BlobPart]:
        """A damaged value raises in place of its last part, so that no cache keeps it."""
        digest = hashlib.sha256()
        offset = 0
        while part := await self._store.get(key, offset):
            digest.update(part.data)
            offset += len(part.data)
            if offset < part.size and part.data:
                yield part
            elif offset == part.size and digest.hexdigest() == key.sha256:
                self._damaged.discard(key)
                yield part
                return
            else:
                break
        if self._watch.latest and key in self._watch.latest.live - self._damaged:
            log.error("%s is missing or damaged", key)
            self._damaged.add(key)
        raise Damaged(f"{key} is missing or damaged")

    async def read(self, key: Key) -> bytes:
        return b"".join([part.data async for part in self.parts(key)])

    def getter(self) -> Callable[[Key], bytes]:
        """A blocking form of `read`, for code that runs in a thread."""
        loop = asyncio.get_running_loop()
        return lambda key: asyncio.run_coroutine_threadsafe(self.read(key), loop).result()

    async def sound_size(self, key: Key) -> int | None:
        """The size of a value, or None if it is missing or damaged."""
        try:
            return sum([len(part.data) async for part in self.parts(key)])
        except Damaged:
            return None

    async def is_sound(self, key: Key) -> bool:
        return await self.sound_size(key) is not None

    async def claim(self, key: Key) -> int | None:
        """Keeps a value from the collector for a while, and returns its `sound_size`."""
        await self._store.touch(key)
        return await self.sound_size(key)

    async def write(self, namespace: Namespace, data: bytes, urgent: bool = False) -> Blob:
        async def whole() -> AsyncIterator[bytes]:
            yield data

        blob = Blob.of(data)
        await self.upload(Key(namespace, blob.sha256), whole(), urgent)
        return blob

    async def upload(self, key: Key, chunks: AsyncIterable[bytes], urgent: bool = False) -> None:
        async def checked() -> AsyncIterator[bytes]:
            digest = hashlib.sha256()
            held = bytearray()
            async for chunk in chunks:
                digest.update(chunk)
                held += chunk
                while len(held) > PART_BYTES:
                    yield bytes(held[:PART_BYTES])
                    del held[:PART_BYTES]
            if digest.hexdigest() != key.sha256:
                raise InputError("the body's SHA-256 is not the one in the path")
            yield bytes(held)

        await self._store.put(key, checked(), urgent)
        self._damaged.discard(key)
