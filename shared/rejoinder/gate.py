"""What is decided about a message before any reply is looked for."""

import zlib
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rejoinder.packing import Int8s, as_lines, pack, unpack


def trigrams(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[i : i + 3] for i in range(len(word))]


def spellings_of(words: Iterable[str]) -> frozenset[str]:
    return frozenset(each for word in words if not word.isdecimal() for each in trigrams(word))


def fingerprint(words: Sequence[str]) -> int:
    return zlib.crc32(" ".join(words).encode())


@dataclass(frozen=True)
class Gate:
    # Letter triples of real words. An emoji or a Chinese character is a word, and so one triple.
    spellings: frozenset[str]
    # Sorted 32-bit fingerprints of the messages that the corpus answers.
    answered: NDArray[np.uint32]
    # Question vectors of the messages that must get no suggestion.
    silenced: Int8s

    @classmethod
    def of(cls, spellings: Iterable[str], answered: Iterable[list[str]], silenced: Int8s) -> Self:
        prints = np.unique(np.fromiter(map(fingerprint, answered), np.uint32))
        return cls(frozenset(spellings), prints, silenced)

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        arrays = unpack(blob)
        spellings = frozenset(arrays["spellings"].tobytes().decode().splitlines())
        return cls(spellings, arrays["answered"], arrays["silenced"])

    def to_blob(self) -> bytes:
        spellings = as_lines(spelling.encode() for spelling in sorted(self.spellings))
        return pack(spellings=spellings, answered=self.answered, silenced=self.silenced)

    def is_legible(self, words: Sequence[str], added: frozenset[str]) -> bool:
        """Whether enough of a message is spelt like the corpus's language to mean something.

        Spelling, not a dictionary, decides, so that typing slips and new names pass. Live edits
        bring `added` spellings.
        """
        needed = 0.4 * sum(map(len, words))
        for word in words:
            if word.isdecimal() or set(trigrams(word)) - self.spellings <= added:
                needed -= len(word)
                if needed <= 0:
                    return True
        return False

    def is_answered(self, words: Sequence[str]) -> bool:
        wanted, prints = fingerprint(words), self.answered.data
        place = bisect_left(prints, wanted)
        return place < len(prints) and prints[place] == wanted
