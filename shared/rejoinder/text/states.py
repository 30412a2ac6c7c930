"""What a condition can say of a field: its very words, or the sort of value that it has."""

from collections.abc import Sequence
from functools import lru_cache

from rejoinder.text.spans import words_of
from rejoinder.text.value_formats import NUMBER

NOTHING = "<nothing>"
TEXT = "<text>"
ZERO = "0"
POSITIVE = "<positive>"
SEVERAL = "<2+>"
NEGATIVE = "<negative>"
SORTS = frozenset([NOTHING, TEXT, ZERO, POSITIVE, SEVERAL, NEGATIVE])
FLAGS = "true", "false"
CONTAINS = "~"  # before a phrase that the value must have

_READ_WORDS = 30


def sort_of(value: str) -> str:
    if not value or value in FLAGS:
        return value or NOTHING
    if not NUMBER.fullmatch(value):
        return TEXT
    if float(value) == 0:
        return ZERO
    return NEGATIVE if value[0] == "-" else POSITIVE


def wording_of(value: str) -> str:
    """A number within prose is a detail of one conversation. One that stands alone is a code."""
    words = words_of(value)[:_READ_WORDS]
    if len(words) < 2:
        return words[0] if words else value or NOTHING
    return " ".join(map(_without_number, words))


def _without_number(word: str) -> str:
    return "#" if any(map(str.isdecimal, word)) else word


@lru_cache(maxsize=1024)
def _states(value: str) -> tuple[str, ...]:
    sort = sort_of(value)
    if sort == POSITIVE and float(value) > 1:
        return wording_of(value), sort, SEVERAL
    return wording_of(value), sort


def is_in(value: str, states: Sequence[str]) -> bool:
    own = _states(value)
    for state in states:
        if state in own:
            return True
        if state[:1] == CONTAINS and f" {state[1:]} " in f" {own[0]} ":
            return True
    return False
