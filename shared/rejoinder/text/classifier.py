"""The small convolutional network that both `acts` and `labels` read a sentence with.

A token's vector is the sum of the rows for itself and for its runs of letters, so a misspelt or
unseen word still means something. Filters slide over a few tokens at a time, and each keeps its
strongest response. A hidden layer turns those into logits. kernels/classifier.c runs it.
"""

import re
from collections.abc import Mapping
from ctypes import addressof, c_double
from functools import lru_cache
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from rejoinder.kernels import ClassifierLayout, quick
from rejoinder.text.normalising import LETTER

EDGE = " "  # the token before and after a text

# A word with its apostrophes, a placeholder, any other word, or a lone character.
_TOKEN = re.compile(rf"[a-z']{{1,24}}(?!\w)|\{{+ ?[\w.-]{{1,40}} ?\}}+|{LETTER}{{1,24}}|\S")
_RUN_LENGTHS = (3, 4, 5)


def tokens_of(text: str) -> list[str]:
    return [EDGE, EDGE, *_TOKEN.findall(text), EDGE, EDGE]


def keys_of(token: str) -> list[int]:
    """The hash of the whole token, and then those of its runs of letters."""
    is_value = token[0] == "{" or any(map(str.isdecimal, token))
    word = "<0>" if is_value else "<" + token.replace("'", "") + ">"
    pieces = [word]
    for length in _RUN_LENGTHS:
        if length < len(word):
            pieces += [word[start : start + length] for start in range(len(word) - length + 1)]
    return [crc32(piece.encode(errors="replace")) for piece in pieces]


class Classifier:
    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        """Each layer has a row for each of its inputs. `keys` ascend, and name the `rows`."""
        self._keys = weights["keys"]
        self._rows = weights["rows"]
        self._vector = lru_cache(maxsize=8192)(self._sum_rows)
        self._layout = ClassifierLayout(weights)
        self._new_logits = c_double * self._layout.outputs

    def logits(self, normalised: str) -> list[float]:
        tokens = tokens_of(normalised)
        vectors = b"".join(map(self._vector, tokens))
        logits = self._new_logits()
        quick.classify(addressof(self._layout), vectors, len(tokens), logits)
        return list(logits)

    def _sum_rows(self, token: str) -> bytes:
        keys = np.array(keys_of(token), np.uint32)
        places = self._keys.searchsorted(keys)
        is_known = self._keys.take(places, mode="clip") == keys
        rows = self._rows.take(places[is_known], axis=0)
        vector: NDArray[np.int16] = np.add.reduce(rows, dtype=np.int16)
        return vector.tobytes()
