"""What a condition can say of a field: its very words, or the sort of value that it has."""

from collections.abc import Sequence
from functools import lru_cache

from rejoinder.text.spans import words_of
from rejoinder.text.value_formats import NUMBER

NOTHING, TEXT, ZERO = "<nothing>", "<text>", "0"
POSITIVE, SEVERAL, NEGATIVE = "<positive>", "<2+>", "<negative>"
SORTS = frozenset([NOTHING, TEXT, ZERO, POSITIVE, SEVERAL, NEGATIVE])
FLAGS = "true", "false"
CONTAINS = "~"  # before a phrase that the value must have

_READ_WORDS = 30


def sort_of(value: str) -> str:
    if not value or value in FLAGS:
        return value or NOTHING
    if not NUMBER.fullmatch(value):
        return TEXT
    return ZERO if not float(value) else NEGATIVE if value[0] == "-" else POSITIVE


def wording_of(value: str) -> str:
    """A number within prose is a detail of one conversation. One that stands alone is a code."""
    words = words_of(value)[:_READ_WORDS]
    if len(words) < 2:
        return words[0] if words else value or NOTHING
    return " ".join("#" if any(map(str.isdecimal, word)) else word for word in words)


@lru_cache(maxsize=1024)
def _states(value: str) -> tuple[str, ...]:
    sort = sort_of(value)
    return wording_of(value), sort, *[SEVERAL] * (sort == POSITIVE and float(value) > 1)


def is_in(value: str, states: Sequence[str]) -> bool:
    own = _states(value)
    return any(
        state in own or (state.startswith(CONTAINS) and f" {state[1:]} " in f" {own[0]} ")
        for state in states
    )
