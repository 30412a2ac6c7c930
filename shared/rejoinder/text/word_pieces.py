"""Runs a tokenizer's definition. The default ones need no library, which a browser lacks."""

import json
import string
import unicodedata
from array import array
from collections.abc import Callable
from ctypes import addressof
from typing import Any, Protocol

import numpy as np

from rejoinder.errors import needing
from rejoinder.kernels import MAX_WIDTH, VocabularyLayout, quick, writable
from rejoinder.text.token_normalizers import Normalizer, normalizer_of
from rejoinder.text.unigram import WORD_START, Unigram

_SENTENCE_PIECE_WORDS = [
    {"type": "WhitespaceSplit"},
    {"type": "Metaspace", "replacement": WORD_START, "prepend_scheme": "always", "split": True},
]


class Splitter(Protocol):
    def __call__(self, text: str) -> list[int]: ...

    def quickly(self, text: str) -> list[int]:
        """The same ids, or none if there is no quicker way to them."""


def splitter_of(definition: bytes) -> Splitter:
    parts = json.loads(definition)
    steps = {name for name, step in parts.items() if step} - {"version", "decoder"}
    normalise = normalizer_of(parts.get("normalizer") or {})
    if normalise and steps == {"normalizer", "pre_tokenizer", "model"}:
        if _is_like_bert(parts):
            return _WordPieces(parts["model"], normalise)
        if _is_like_sentence_piece(parts):
            return Unigram(parts["model"], normalise)
    del parts  # the library is about to need as much memory again
    return _Library(definition)


def _is_like_bert(parts: dict[str, Any]) -> bool:
    return (
        parts["model"].get("type") == "WordPiece"
        and parts["model"]["max_input_chars_per_word"] <= MAX_WIDTH
        and parts["pre_tokenizer"]["type"] == "BertPreTokenizer"
        and _spares_plain_text(parts["normalizer"])
    )


def _is_like_sentence_piece(parts: dict[str, Any]) -> bool:
    model = parts["model"]
    return (
        model.get("type") == "Unigram"
        and model["unk_id"] is not None
        and not model.get("byte_fallback")
        and parts["pre_tokenizer"].get("pretokenizers") == _SENTENCE_PIECE_WORDS
    )


def _spares_plain_text(normalizer: dict[str, Any]) -> bool:
    if normalizer["type"] == "Replace":  # a build adds some, for other scripts
        return not str(normalizer["pattern"]).isascii()
    if normalizer["type"] == "Sequence":
        return all(map(_spares_plain_text, normalizer["normalizers"]))
    return bool(normalizer["type"] == "BertNormalizer")


class _Library:
    def __init__(self, definition: bytes) -> None:
        with needing("tokenizers"):
            from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_buffer(definition)

    def __call__(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def quickly(self, text: str) -> list[int]:
        return []


class _WordPieces:
    """BERT's model, which kernels/word_pieces.c runs."""

    def __init__(self, model: dict[str, Any], normalise: Normalizer) -> None:
        self._normalise = normalise
        vocabulary = model["vocab"]
        self._slots = np.full((2 * len(vocabulary), 2), -1, np.int32)
        self._layout = VocabularyLayout(
            "\0".join(vocabulary).encode(),
            model["continuing_subword_prefix"].encode(),
            self._slots.ctypes.data,
            len(self._slots),
            max(len(piece.encode()) for piece in vocabulary),
            model["max_input_chars_per_word"],
            vocabulary[model["unk_token"]],
        )
        ids = array("i", vocabulary.values())
        quick.fill_slots(addressof(self._layout), writable(ids), len(ids))

    def __call__(self, text: str) -> list[int]:
        words = "".join(map(_apart_if_punctuation, self._normalise(text))).split()
        ids = []
        for word in words:
            ids += self._run(quick.split_word, word)
        return ids

    def quickly(self, text: str) -> list[int]:
        return self._run(quick.split_plain_text, text) if text.isascii() else []

    def _run(self, kernel: Callable[..., int], text: str) -> list[int]:
        encoded = text.encode()
        ids = array("i", [0]) * len(encoded)
        count = kernel(addressof(self._layout), encoded, len(encoded), writable(ids))
        return ids[:count].tolist()


def _apart_if_punctuation(character: str) -> str:
    is_mark = character in string.punctuation or unicodedata.category(character).startswith("P")
    return f" {character} " if is_mark else character
