"""Samples that bound the time which a step takes on a large corpus."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def evenly_spaced(items: Sequence[T], most: int) -> Sequence[T]:
    """Every nth item, so that there are at most `most`. It draws no random numbers."""
    return items[:: 1 + len(items) // most]
