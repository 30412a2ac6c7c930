"""Runs a tokenizer's definition: with the library, and with kernels/word_pieces.c where it can."""

import json
from array import array
from collections.abc import Callable
from ctypes import addressof
from typing import Any, Protocol

import numpy as np
from tokenizers import Tokenizer

from rejoinder.kernels import MAX_WIDTH, VocabularyLayout, quick, writable


class Splitter(Protocol):
    def __call__(self, text: str) -> list[int]: ...

    def quickly(self, text: str) -> list[int]:
        """The same ids, or none if there is no quicker way to them."""


def splitter_of(definition: bytes) -> Splitter:
    parts = json.loads(definition)
    if _is_like_bert(parts):
        return _WordPieces(parts)
    del parts  # the library is about to need as much memory again
    return _Library(definition)


def _is_like_bert(parts: dict[str, Any]) -> bool:
    steps = {name for name, step in parts.items() if step} - {"version", "decoder"}
    return (
        steps == {"normalizer", "pre_tokenizer", "model"}
        and parts["model"].get("type") == "WordPiece"
        and parts["model"]["max_input_chars_per_word"] <= MAX_WIDTH
        and parts["pre_tokenizer"]["type"] == "BertPreTokenizer"
        and _spares_plain_text(parts["normalizer"])
    )


def _spares_plain_text(normalizer: dict[str, Any]) -> bool:
    if normalizer["type"] == "Replace":  # a build adds some, for other scripts
        return not str(normalizer["pattern"]).isascii()
    if normalizer["type"] == "Sequence":
        return all(map(_spares_plain_text, normalizer["normalizers"]))
    return bool(normalizer["type"] == "BertNormalizer")


class _Library:
    def __init__(self, definition: bytes) -> None:
        self._tokenizer = Tokenizer.from_buffer(definition)

    def __call__(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def quickly(self, text: str) -> list[int]:
        return []


class _WordPieces:
    """The library would take 9 MB to hold an English vocabulary, so it only finds the words."""

    def __init__(self, parts: dict[str, Any]) -> None:
        model = parts["model"]
        vocabulary, model["vocab"] = model["vocab"], {}
        tokenizer = Tokenizer.from_str(json.dumps(parts))
        self._normalise = tokenizer.normalizer.normalize_str
        self._words = tokenizer.pre_tokenizer.pre_tokenize_str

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
        words = self._words(self._normalise(text))
        return [token for word, _ in words for token in self._run(quick.split_word, word)]

    def quickly(self, text: str) -> list[int]:
        return self._run(quick.split_plain_text, text) if text.isascii() else []

    def _run(self, kernel: Callable[..., int], text: str) -> list[int]:
        encoded = text.encode()
        ids = array("i", [0]) * len(encoded)
        return ids[: kernel(addressof(self._layout), encoded, len(encoded), writable(ids))].tolist()
