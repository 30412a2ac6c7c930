"""Runs a tokenizer's definition on a word or a few."""

import json
from array import array
from collections.abc import Callable
from ctypes import addressof
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from rejoinder.kernels import VocabularyLayout, quick, writable

Splitter = Callable[[str], list[int]]

_LONGEST_PIECE = 64  # characters: every piece gets as much room as the longest


def splitter_of(definition: bytes) -> Splitter:
    if _is_plain_word_piece(parts := json.loads(definition)):
        return _WordPieces(parts)
    del parts
    tokenizer = Tokenizer.from_buffer(definition)
    return lambda text: tokenizer.encode(text, add_special_tokens=False).ids


def _is_plain_word_piece(parts: dict[str, Any]) -> bool:
    steps = {name for name, step in parts.items() if step} - {"version", "decoder"}
    return (
        steps == {"normalizer", "pre_tokenizer", "model"}
        and parts["model"].get("type") == "WordPiece"
        and max(map(len, parts["model"]["vocab"])) <= _LONGEST_PIECE
    )


class _WordPieces:
    """The library finds the words, but would take 9 MB to hold an English vocabulary."""

    def __init__(self, parts: dict[str, Any]) -> None:
        model = parts["model"]
        vocabulary, model["vocab"] = model["vocab"], {}
        self._unknown: int = vocabulary[model["unk_token"]]
        self._longest_word = model["max_input_chars_per_word"]
        tokenizer = Tokenizer.from_str(json.dumps(parts))
        self._normalise = tokenizer.normalizer.normalize_str
        self._words = tokenizer.pre_tokenizer.pre_tokenize_str

        width = 1 + max(len(piece.encode()) for piece in vocabulary)
        pieces = np.fromiter(map(str.encode, vocabulary), f"S{width}", len(vocabulary))
        ids = np.fromiter(vocabulary.values(), np.int32)[pieces.argsort()]
        pieces.sort()
        self._arrays = pieces, ids
        continuing = model["continuing_subword_prefix"].encode()
        self._layout = VocabularyLayout(
            pieces.ctypes.data, ids.ctypes.data, continuing, len(ids), width
        )

    def __call__(self, text: str) -> list[int]:
        ids: list[int] = []
        for word, _ in self._words(self._normalise(text)):
            ids += (len(word) <= self._longest_word and self._pieces(word)) or [self._unknown]
        return ids

    def _pieces(self, word: str) -> list[int]:
        encoded = word.encode()
        ids = array("i", [0]) * len(encoded)
        count = quick.split_word(addressof(self._layout), encoded, len(encoded), writable(ids))
        return ids[:count].tolist()
