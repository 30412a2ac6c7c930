"""What every store must do, and the limits that they share."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple, Protocol

from rejoinder.release.blobs import Key
from rejoinder.release.usage import Counts
from rejoinder.sync_api import UsageBatch

PART_BYTES = 2**20
# The most counts that one edge may add in an hour. Edges choose their own names, so this contains
# a faulty app, and not someone who has the read token and means harm.
HOURLY_ALLOWANCE = 100_000
REMEMBERED_EDGES = 100_000  # whose last report's number is kept, so that none is counted twice
ABANDONED_UPLOAD_SECONDS = 3600
COUNTS_AT_ONCE = 1000


class BlobPart(NamedTuple):
    data: bytes
    size: int  # of the whole value


class Store(Protocol):
    """Immutable values by hash, one pointer that changes by compare-and-swap, and usage counts.

    Values travel in parts, so that a large one is never held whole. Every write is atomic. Each
    operation raises ServiceError: 503 while the store is out of reach, 507 while it is full.
    """

    async def get(self, key: Key, offset: int = 0) -> BlobPart | None:
        """The part that starts at `offset`, which is 0 or the end of another part."""

    async def put(self, key: Key, parts: AsyncIterator[bytes], urgent: bool = False) -> None:
        """Nothing is stored if `parts` raises. A full store still takes a small `urgent` value."""

    async def touch(self, key: Key) -> None:
        """Mark a value as wanted now."""

    async def list_keys(self) -> list[Key]: ...

    async def delete_if_untouched(self, key: Key, seconds: float) -> bool: ...

    async def pointer(self) -> bytes | None: ...

    async def swap_pointer(self, expected: bytes | None, new: bytes) -> bool:
        """False if someone else has moved the pointer since `expected` was read."""

    async def hold_turn(self, holder: str, seconds: float) -> bool:
        """Take the turn for that long, unless another has it. Zero seconds give it back.

        This works on a full store too.
        """

    async def add_usage(self, batch: UsageBatch) -> int | None:
        """Count a batch, unless some of it has been counted, and return its sender's last number.

        None if the sender is over its allowance.
        """

    async def raise_usage(self, counts: Counts) -> None:
        """Bring each count up to at least the given one."""

    async def usage(self, ids: Sequence[str]) -> Counts: ...

    def all_usage(self) -> AsyncIterator[Counts]:
        """Every count, a few at a time. A reply may come up twice."""

    async def close(self) -> None: ...
