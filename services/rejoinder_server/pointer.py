"""The one value in a store that changes, and waiting for it to."""

import asyncio
from contextlib import suppress
from itertools import count
from typing import Literal

from pydantic import ValidationError, model_validator

from rejoinder.errors import ServiceError
from rejoinder.lazy import cached_property
from rejoinder.older.stores import upgraded_pointer
from rejoinder.release.blobs import Frozen, Key, Sha256, optional
from rejoinder.release.manifest import Manifest
from rejoinder_server.stores import Store

# How soon a change that another replica made is noticed.
_WATCH_SECONDS = 0.25


class Damaged(ServiceError):
    """The store has lost something that a publish can put back."""

    def __init__(self, what: str) -> None:
        super().__init__(503, f"{what}; publish the release or a backup to repair the store")


class UnknownPointer(ServiceError):
    """The pointer may be a newer version's, so not even a publish replaces it."""

    def __init__(self) -> None:
        super().__init__(503, "the store's pointer is damaged, or was written by a newer Rejoinder")


class Pointer(Frozen):
    """Names all that is live. It is stored as JSON."""

    format_version: Literal[1, 2] = 2
    current: Manifest
    previous: Manifest | None
    edits: list[Sha256]  # the edit log's segments, one for each layer of the overlay
    history: tuple[Sha256, ...] = optional(())  # the latest changes, oldest first

    _upgrade = model_validator(mode="before")(upgraded_pointer)

    @cached_property
    def live(self) -> frozenset[Key]:
        """What the live release and its edits need."""
        segments = [Key("private", sha256) for sha256 in self.edits]
        return frozenset(self.current.contents() + segments)

    def contents(self) -> frozenset[Key]:
        history = (Key("private", change) for change in self.history)
        return self.live.union(history, self.previous.contents() if self.previous else [])

    @cached_property
    def etag(self) -> str:
        return f'"{self.current.release_id()}"'

    @cached_property
    def manifest_json(self) -> bytes:
        return self.current.model_dump_json().encode()


def parse_pointer(stored: bytes | None) -> Pointer | None:
    try:
        return None if stored is None else Pointer.model_validate_json(stored)
    except ValidationError as error:
        if any(problem["type"] == "json_invalid" for problem in error.errors()):
            raise Damaged("the store's pointer is damaged") from error
        raise UnknownPointer from error


def published(pointer: Pointer | None) -> Pointer:
    if pointer is None:
        raise ServiceError(404, "nothing has been published yet")
    return pointer


class PointerWatch:
    """However many edges wait for a change, one task asks the store."""

    def __init__(self, store: Store) -> None:
        self.latest: Pointer | None = None
        self.waiting = 0
        self._store = store
        self._stored: bytes | None = None
        self._reads = count(1)
        self._latest_read = 0
        self._news = asyncio.Event()
        self._watching: asyncio.Task[None] | None = None
        self._stopped = False

    async def read(self) -> tuple[bytes | None, Pointer | None]:
        """The pointer as stored and as parsed. Every poll comes here, so it is parsed only once."""
        number = next(self._reads)
        stored = await self._store.pointer()
        pointer = self.latest if stored == self._stored else parse_pointer(stored)
        if number > self._latest_read:  # a slow read must not bring back an earlier pointer
            self._latest_read = number
            if stored != self._stored:
                self._stored = stored
                self.latest = pointer
                self._wake()
        return stored, pointer

    async def wait_for_other_than(self, etags: str) -> None:
        """Returns when `latest` is a release that `etags` does not name, or the server stops."""
        self.waiting += 1
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch())
        try:
            while not self._stopped and (self.latest is None or self.latest.etag in etags):
                await self._news.wait()
        finally:
            self.waiting -= 1

    def stop(self) -> None:
        self._stopped = True
        self._wake()

    async def _watch(self) -> None:
        while self.waiting:
            await asyncio.sleep(_WATCH_SECONDS)
            with suppress(ServiceError):  # each edge learns of it from its next request
                await self.read()

    def _wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()
