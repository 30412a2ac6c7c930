"""What is decided about a message before any reply is looked for."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rejoinder.release.conditions import AnswerConditions, Conditions
from rejoinder.release.packing import as_lines, pack, unpack
from rejoinder.text.spelling import RARE, Speller
from rejoinder.vectors import Int8s

# No word has one letter, or one short run of letters, five times over.
_MASHED = re.compile(r"(.{1,3}?)\1{4}")
_LONGEST_WORD = 64


def _trigrams(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[i : i + 3] for i in range(len(word))]


def trigrams_of(words: Iterable[str]) -> frozenset[str]:
    return frozenset(each for word in words if not word.isdecimal() for each in _trigrams(word))


def fingerprint(words: Sequence[str]) -> int:
    return zlib.crc32(" ".join(words).encode())


@dataclass(frozen=True)
class InputFilter:
    # Letter triples of real words. An emoji or a Chinese character is a word, and so one triple.
    trigrams: frozenset[str]
    # Sorted 32-bit fingerprints of the messages that the corpus answers.
    answered: NDArray[np.uint32]
    # Question vectors of the messages that must get no suggestion.
    silenced: Int8s
    speller: Speller = field(default_factory=lambda: Speller({}))
    # Of the approved answers that have any, by id.
    conditions: Mapping[str, Conditions] = field(default_factory=dict)
    places: frozenset[str] = frozenset()
    # The words nearest to a silenced message, each with its cosine in hundredths. They say which
    # sentences of a long text to read.
    warning_words: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, trigrams: Iterable[str], answered: Iterable[list[str]], silenced: Int8s) -> Self:
        prints = np.unique(np.fromiter(map(fingerprint, answered), np.uint32))
        return cls(frozenset(trigrams), prints, silenced)

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        arrays = unpack(blob)
        trigrams = frozenset(arrays["spellings"].tobytes().decode().splitlines())
        plain = cls(trigrams, arrays["answered"], arrays["silenced"])
        if "words" not in arrays:  # format 1
            return plain
        words = arrays["words"].tobytes().decode().splitlines()
        stored = AnswerConditions.model_validate_json(arrays["conditions"].tobytes())
        warnings = arrays.get("word_warnings", np.empty(0))
        return replace(
            plain,
            speller=Speller(dict(zip(words, arrays["word_costs"].tolist(), strict=True))),
            conditions=stored.by_id,
            places=frozenset(stored.places),
            warning_words={words[row]: warnings.item(row) for row in np.flatnonzero(warnings)},
        )

    def to_blob(self) -> bytes:
        trigrams = as_lines(trigram.encode() for trigram in sorted(self.trigrams))
        words = sorted(self.speller.costs)
        conditions = AnswerConditions(by_id=dict(self.conditions), places=sorted(self.places))
        return pack(
            spellings=trigrams,
            answered=self.answered,
            silenced=self.silenced,
            words=as_lines(word.encode() for word in words),
            word_costs=np.array([self.speller.costs[word] for word in words], np.uint8),
            word_warnings=np.array([self.warning_words.get(word, 0) for word in words], np.uint8),
            conditions=as_lines([conditions.model_dump_json(exclude_defaults=True).encode()]),
        )

    def is_legible(self, words: Sequence[str], added: frozenset[str], share: float) -> bool:
        """Whether enough of a message is spelt like the corpus's language to mean something.

        Spelling, not a dictionary, decides, so that typing slips and new names pass. Live edits
        bring `added` trigrams.
        """
        needed = share * sum(map(len, words))
        for word in words:
            if word.isdecimal() or self._is_spelt(word, added):
                needed -= len(word)
                if needed <= 0:
                    return True
        return False

    def _is_spelt(self, word: str, added: frozenset[str]) -> bool:
        if self.speller.costs.get(word, RARE) < RARE:
            return True
        if len(word) > _LONGEST_WORD or (len(word) >= 5 and _MASHED.search(word)):
            return False
        own = _trigrams(word)
        return self.trigrams.issuperset(own) or added.issuperset(set(own) - self.trigrams)

    def is_answered(self, words: Sequence[str]) -> bool:
        wanted, prints = fingerprint(words), self.answered.data
        place = bisect_left(prints, wanted)
        return place < len(prints) and prints[place] == wanted
