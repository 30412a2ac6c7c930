"""Where a reply states a field's or a variable's value. Builds and corrections both use this."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from rejoinder.text.records import AS_ASKED
from rejoinder.text.spans import Token, Words, tokens_of, words_of
from rejoinder.text.states import FLAGS
from rejoinder.text.value_formats import Style, spellings


class Spelt(NamedTuple):
    """A value in one format."""

    key: str
    form: str
    text: str
    words: Words


def values_among(said: set[str], fields: Mapping[str, str], style: Style) -> list[Spelt]:
    """The fields' values, in each format whose words were all `said`."""
    found = []
    for key, value in fields.items():
        if value not in FLAGS and not key.endswith(AS_ASKED):
            for form, text, words in _forms(value, style):
                if said.issuperset(words):
                    found.append(Spelt(key, form, text, words))
    return found


def extent_of(value: str, tokens: Sequence[Token], text: str) -> tuple[int, int]:
    """The start and end of a value with these tokens. Its own full stop or sign goes with it."""
    own = tokens_of(value)
    opening = value[: own[0].start]
    closing = value[own[-1].end :]
    start = len(text[: tokens[0].start].removesuffix(opening))
    end = tokens[-1].end
    return start, end + len(closing) if text.startswith(closing, end) else end


@lru_cache(maxsize=2**16)
def _forms(value: str, style: Style) -> list[tuple[str, str, Words]]:
    forms = []
    for form, text in spellings(value, style):
        if words := words_of(text):
            forms.append((form, text, words))
    return forms
