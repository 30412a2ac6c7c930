"""A least-recently-used map that is bounded in bytes."""

from collections import OrderedDict
from typing import Generic, TypeVar

T = TypeVar("T")


class Lru(Generic[T]):
    def __init__(self, budget: float) -> None:
        self.budget = budget
        self.nbytes = 0
        self._entries: OrderedDict[str, tuple[T, int]] = OrderedDict()

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def names(self) -> list[str]:
        return list(self._entries)

    def get(self, key: str) -> T | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: str, value: T, size: int) -> list[str]:
        """Returns the keys that had to go. A value over the whole budget displaces only itself."""
        self.discard(key)
        if size > self.budget:
            return [key]
        self._entries[key] = value, size
        self.nbytes += size
        evicted = []
        while self.nbytes > self.budget:
            evicted.append(next(iter(self._entries)))
            self.discard(evicted[-1])
        return evicted

    def discard(self, key: str) -> None:
        if key in self._entries:
            self.nbytes -= self._entries.pop(key)[1]
