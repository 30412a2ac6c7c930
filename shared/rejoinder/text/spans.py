"""Where values stand in a text: a field's value by its words, and a typed one by its shape."""

import re
import unicodedata
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from rejoinder.text.normalising import EMOJI, UNSPACED

T = TypeVar("T")

_MARKS = "\u0300-\u036f\u0900-\u0963\u0981-\u0dff"
# As `words`, but on text as it was written, and 12.50 is one token.
_TOKEN = re.compile(
    rf"\d+(?:[.,:]\d+)+|[{UNSPACED}{EMOJI}]|(?:[^\W_{UNSPACED}]|[{_MARKS}]){{1,100}}"
)
_ASCII_TOKEN = re.compile(r"[0-9]+(?:[.,:][0-9]+)+|[a-z0-9]{1,100}")
_ASCII_MARKS = bytes(byte for byte in range(128) if not chr(byte).isalnum())

Words = tuple[str, ...]


class Token(NamedTuple):
    word: str  # case-folded
    start: int
    end: int


def tokens_of(text: str) -> list[Token]:
    return [Token(_folded(match[0]), *match.span()) for match in _TOKEN.finditer(text)]


def words_of(text: str) -> Words:
    if text.isascii():  # the same, several times quicker
        return tuple(_ASCII_TOKEN.findall(text.lower()))
    return tuple(map(_folded, _TOKEN.findall(text)))


def letters_of(text: str) -> bytes:
    """The same for any two texts that have the same words, and far quicker to find."""
    plain = text if text.isascii() else "".join(words_of(text))
    return plain.encode().lower().translate(None, _ASCII_MARKS)


def _folded(token: str) -> str:
    return token.lower() if token.isascii() else unicodedata.normalize("NFKC", token).casefold()


class Span(NamedTuple, Generic[T]):
    first: int
    stop: int
    value: T


def find_values(words: Words, values: Mapping[Words, T]) -> list[Span[T]]:
    """Where these stand in `words`, in order. Of two that overlap, the longer is taken."""
    places: dict[str, list[int]] = {}
    for place, word in enumerate(words):
        places.setdefault(word, []).append(place)
    present = [value for value in values if value and value[0] in places]
    taken, spans = set[int](), []
    for value in sorted(present, key=len, reverse=True):
        for first in places[value[0]]:
            stop = first + len(value)
            if words[first:stop] == value and taken.isdisjoint(range(first, stop)):
                taken.update(range(first, stop))
                spans.append(Span(first, stop, values[value]))
    return sorted(spans, key=lambda span: span.first)


def names_and_numbers(
    text: str, tokens: Sequence[Token], ordinary: Container[str]
) -> Iterator[Span[str]]:
    """Each run of tokens that have a digit, or a capital and are no `ordinary` word.

    Its value is its shape: `Aa Aa` for a full name, and `A-9999` for an order number like K-4821.
    """
    first, shape = 0, ""
    for place, (word, start, end) in enumerate(tokens):
        gap = text[tokens[place - 1].end : start] if shape else ""
        is_code = text[end : end + 1] == "-" and text[end + 1 : end + 2].isdecimal()
        if is_code or any(map(str.isdecimal, word)):
            own = re.sub(r"\d", "9", re.sub(r"[^\W\d]+", "A", word))
        else:
            own = "Aa" if len(word) > 1 and text[start].isupper() and word not in ordinary else ""
        if shape and not (own and (gap == "-" or (gap == " " and own == shape[-2:] == "Aa"))):
            yield Span(first, place, shape)
            shape = gap = ""
        first, shape = first if shape else place, shape + gap + own
    if shape:
        yield Span(first, len(tokens), shape)
