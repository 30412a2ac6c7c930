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
_DIGIT = re.compile(r"\d")
_LETTERS = re.compile(r"[^\W\d]+")
_HYPHEN_AND_DIGIT = re.compile(r"-\d")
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
        """The matches in order. Of two that start at one word, the longer is taken."""
        free = 0
        for first, word in enumerate(words):
            if first < free or word not in self._trie:
                continue
            node = self._trie
            found = None
            for place in range(first, len(words)):
                if words[place] not in node:
                    break
                node = node[words[place]]
                if _END in node:
                    found = Span(first, place + 1, node[_END])
            if found:
                free = found.stop
                yield found


def names_and_numbers(
    text: str, tokens: Sequence[Token], ordinary: Container[str]
) -> Iterator[Span[str]]:
    """Each run of tokens that have a digit, or a capital and are no `ordinary` word.

    Its value is its shape: `Aa Aa` for a full name, and `A-9999` for an order number like K-4821.
    """
    first = 0
    shape = ""  # of the run so far
    for place, token in enumerate(tokens):
        own = _shape_of(token, text, ordinary)
        if shape:
            gap = text[tokens[place - 1].end : token.start]
            is_next_name = gap == " " and own == "Aa" and shape.endswith("Aa")
            if own and (gap == "-" or is_next_name):
                shape += gap + own
                continue
            yield Span(first, place, shape)
        first = place
        shape = own
    if shape:
        yield Span(first, len(tokens), shape)


def _shape_of(token: Token, text: str, ordinary: Container[str]) -> str:
    word = token.word
    starts_code = _HYPHEN_AND_DIGIT.match(text, token.end)
    if starts_code or _DIGIT.search(word):
        return _DIGIT.sub("9", _LETTERS.sub("A", word))
    is_name = len(word) > 1 and text[token.start].isupper() and word not in ordinary
    return "Aa" if is_name else ""
