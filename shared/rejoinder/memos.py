"""Memos that recognise a text by its hash, so that an edge does not keep what a customer wrote.

A conversation comes again with each new turn and each typed word, and memos spare reading it anew.
"""

import sys
from collections.abc import Callable, Hashable
from functools import wraps
from hashlib import blake2b
from typing import TypeVar

T = TypeVar("T")


def _digest(value: Hashable) -> int:
    return int.from_bytes(blake2b(repr(value).encode(), digest_size=8).digest())


# In a browser `hash` has 32 bits, and one conversation would now and then be taken for another.
memo_key: Callable[[Hashable], int] = hash if sys.hash_info.width >= 64 else _digest


class Memo(dict[int, T]):
    """It empties itself when it is full, which unlike evicting one entry needs no lock."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity

    def keep(self, key: int, value: T) -> T:
        if len(self) >= self._capacity:
            self.clear()
        self[key] = value
        return value


def memoised(capacity: int) -> Callable[[Callable[[str], T]], Callable[[str], T]]:
    """For a function of one text, whose result holds none of it and is never None."""

    def decorate(function: Callable[[str], T]) -> Callable[[str], T]:
        memo: Memo[T] = Memo(capacity)

        @wraps(function)
        def with_memo(text: str) -> T:
            # Python hashes a string's bytes, which a shorter string of wider characters can share.
            key = memo_key((text, len(text)))
            known = memo.get(key)
            return memo.keep(key, function(text)) if known is None else known

        return with_memo

    return decorate
