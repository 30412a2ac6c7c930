"""The one value in a store that changes, and waiting for it to."""

import asyncio
from contextlib import suppress
from itertools import count
from typing import Annotated, Literal

from pydantic import BeforeValidator, ValidationError

from rejoinder.errors import ServiceError
from rejoinder.lazy import cached_property
from rejoinder.release.blobs import Frozen, Key, Sha256, added
from rejoinder.release.manifest import Manifest
from rejoinder_server.stores import Store

# How soon a change that another replica made is noticed.
_WATCH_SECONDS = 0.25


class Damaged(ServiceError):
    """The store has lost something that a publish can put back."""

    def __init__(self, what: str) -> None:
        super().__init__(503, f"{what}; publish the release or a backup to repair the store")


class Pointer(Frozen):
    format_version: Literal[1, 2] = 2
    current: Manifest
    previous: Manifest | None
    # The edit log's segments, one for each layer of the overlay. Format 1 has a single document.
    edits: Annotated[list[Sha256], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
    history: tuple[Sha256, ...] = added(())  # the latest changes, oldest first

    @cached_property
    def live(self) -> frozenset[Key]:
        return frozenset([*self.current.contents(), *(Key("private", s) for s in self.edits)])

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
        message = "the store's pointer is damaged, or was written by a newer Rejoinder"
        raise ServiceError(503, message) from error


class PointerWatch:
    """However many edges wait for a change, one task asks the store."""

    def __init__(self, store: Store) -> None:
        self.latest: Pointer | None = None
        self.waiting = 0
        self._store = store
        self._stored: bytes | None = None
        self._reads, self._latest_read = count(1), 0
        self._news = asyncio.Event()
        self._watching: asyncio.Task[None] | None = None
        self._stopped = False

    async def read(self) -> tuple[bytes | None, Pointer | None]:
        """As stored, and as parsed. Every poll of every edge comes here, so it parses only news."""
        number = next(self._reads)
        stored = await self._store.pointer()
        pointer = self.latest if stored == self._stored else parse_pointer(stored)
        if number > self._latest_read:  # a slow read must not turn the clock back
            self._latest_read = number
            if stored != self._stored:
                self._stored, self.latest = stored, pointer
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
