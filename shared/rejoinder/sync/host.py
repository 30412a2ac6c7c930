"""What following a server needs from the place where the edge runs: a process, or a browser.

The rest of this package is coroutines on one event loop. They reach threads only through that
loop's executor, which in a browser does the work in place.
"""

from collections.abc import AsyncIterator, Callable, Container, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple, Protocol, TypeVar, TypeVarTuple

from rejoinder.loading import ReadBlob
from rejoinder.release.blobs import Blob
from rejoinder.sync.outbox import Outbox

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

Job = Callable[[], Coroutine[Any, Any, None]]
FetchBlob = Callable[[Blob], Coroutine[Any, Any, bytes]]


class Folder(Protocol):
    """Named values that outlast the edge. Each method raises OSError if the storage fails."""

    async def sizes(self) -> dict[str, int]:
        """Each value's size by its name, with the least recently written or touched first."""

    async def has(self, name: str) -> bool: ...

    async def read(self, name: str, limit: int = -1) -> bytes:
        """Raises FileNotFoundError if there is no such value. It may stop at `limit` bytes."""

    async def write(self, name: str, data: bytes) -> None:
        """Writes the whole value, or nothing."""

    async def touch(self, name: str) -> None: ...

    async def delete(self, name: str) -> None: ...


class StreamedResponse(NamedTuple):
    status: int
    chunks: AsyncIterator[bytes]


class Link(Protocol):
    """HTTP to the server. It raises UnavailableError if that cannot be reached."""

    key_name: str  # what an error message calls the key

    def request(
        self, method: str, path: str, headers: dict[str, str], content: bytes | None
    ) -> AbstractAsyncContextManager[StreamedResponse]: ...

    def turn_to_wait(self) -> AbstractAsyncContextManager[object]:
        """Surrounds a request that the server may hold open."""

    async def close(self) -> None: ...


class Host(Protocol):
    """An edge's network, storage and event loop."""

    @property
    def link(self) -> Link: ...

    @property
    def outbox(self) -> Outbox: ...

    def folder(self, name: str) -> Folder: ...

    async def on_outbox(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Runs something that uses the outbox, and returns once its changes are stored."""

    async def reader(
        self, needed: Sequence[Blob], stored: Container[Blob], fetch: FetchBlob
    ) -> ReadBlob:
        """A plain function that gives any of the needed blobs, for use in the loop's executor."""

    def start(self, *endless: Job) -> None:
        """Starts jobs that run on the loop until it is stopped."""

    def require_running(self) -> None:
        """Raises UnavailableError once the loop is stopped."""

    def submit(
        self, work: Callable[[*Arguments], Coroutine[Any, Any, T]], *arguments: *Arguments
    ) -> Future[T]:
        """Runs a coroutine on the loop."""

    def stop(self, *last: Job) -> bool:
        """Cancels the endless jobs, runs `last`, and ends the loop. False if none was running."""
