"""Where values stand in a text: a field's value by its words, and a typed one by its shape."""

import re
import unicodedata
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from rejoinder.text.normalising import WORD

T = TypeVar("T")

# A word, but 12.50 is one token.
_TOKEN = re.compile(rf"\d+(?:[.,:]\d+)+|{WORD.pattern}")
_ASCII_TOKEN = re.compile(r"[0-9]+(?:[.,:][0-9]+)+|[a-z0-9]+")
_ASCII_MARKS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_LONGEST_PHRASE = 48  # words
_END = ""  # in a trie, the key of the value that ends there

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


class Phrases(Generic[T]):
    """Finds any of some runs of words, in time that grows only with the text's length."""

    def __init__(self, values: Mapping[Words, T]) -> None:
        self._trie: dict[str, Any] = {}
        for words, value in values.items():
            if 0 < len(words) <= _LONGEST_PHRASE:
                node = self._trie
                for word in words:
                    node = node.setdefault(word, {})
                node[_END] = value

    def find(self, words: Words) -> Iterator[Span[T]]:
        """In order. Of two that start at one word, the longer is taken."""
        free = 0
        for first, word in enumerate(words):
            if first < free or word not in self._trie:
                continue
            node, found = self._trie, None
            for place in range(first, len(words)):
                if words[place] not in node:
                    break
                node = node[words[place]]
                if _END in node:
                    found = place + 1, node[_END]
            if found:
                free = found[0]
                yield Span(first, *found)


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
