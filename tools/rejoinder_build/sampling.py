"""Samples that bound the time which a step takes on a large corpus."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

_STAND_INS = 200


def evenly_spaced(items: Sequence[T], most: int) -> Sequence[T]:
    """Every nth item, so that there are at most `most`. It draws no random numbers."""
    return items[:: 1 + len(items) // most]


def stand_ins_for_held_out(training: Sequence[T]) -> Sequence[T]:
    """The conversations to fit on where none are held out."""
    return evenly_spaced(training, _STAND_INS)
