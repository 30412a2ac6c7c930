from typing import Protocol

from rejoinder.release.blobs import Key


class Store(Protocol):
    """Immutable values by hash, and one pointer that changes by compare-and-swap.

    Every operation is atomic and concerns one key, which is all that Redis Cluster offers.
    Each raises ServiceError: 503 while the store is out of reach, 507 while it is full.
    """

    async def get(self, key: Key) -> bytes | None: ...

    async def put(self, key: Key, data: bytes) -> None: ...

    async def touch(self, key: Key) -> int | None:
        """Mark a value as wanted now. Returns its size, or None if it is missing."""

    async def list_keys(self) -> list[Key]: ...

    async def delete_if_untouched(self, key: Key, seconds: float) -> bool: ...

    async def pointer(self) -> bytes | None: ...

    async def swap_pointer(self, expected: bytes | None, new: bytes) -> bool:
        """False if someone else has moved the pointer since `expected` was read."""

    async def close(self) -> None: ...
