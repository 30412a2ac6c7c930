"""Tells which of a release's languages a text is in, by naive Bayes over words and trigrams."""

import weakref
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from rejoinder.text.normalising import normalise, words
from rejoinder.text.placeholders import fill_in
from rejoinder.text.spelling import trigrams_in

_READ_CHARACTERS = 400
# In bits. Any text may have a foreign word, so one word counts for only so much against a language.
_FOREIGN_WORD = 16
_ENGLISH_WORD = 6
_NAME = 2
_CLEAR_LEAD = 10


def keys_of(word: str) -> list[str]:
    is_spelt = word[:1].isalpha() and not any(map(str.isdigit, word))
    return [f" {word} ", *trigrams_in(word)] if is_spelt else []


class Languages:
    """`costs` has a row for each key, and in it that key's surprisal in each language."""

    def __init__(
        self,
        codes: Sequence[str] = (),
        keys: Iterable[str] = (),
        costs: NDArray[np.uint8] | None = None,
    ) -> None:
        self.codes = codes  # the commonest first. A release in one language has none
        self.rows = {key: row for row, key in enumerate(keys)}
        self.costs = np.empty(0, np.uint8) if costs is None else costs
        me = weakref.proxy(self)  # a cycle would keep a replaced release in memory
        self._word_costs = lru_cache(maxsize=4096)(partial(Languages._costs_of, me))
        self.of_reply = lru_cache(maxsize=1024)(partial(Languages._of_reply, me))

    def identify(self, texts: Iterable[str]) -> tuple[str, bool]:
        """The likeliest, and whether that is clear. It reads only as many texts as that takes."""
        total = np.zeros(len(self.codes), np.int64)
        for text in texts:
            for place, word in enumerate(words(text[:_READ_CHARACTERS])):
                is_name = place > 0 and word[0].isupper() and not text.isupper()
                total += self._word_costs(normalise(word), is_name)
            best, second, *_ = sorted(total.tolist())
            if second - best >= _CLEAR_LEAD:
                return self.codes[int(total.argmin())], True
        return self.codes[int(total.argmin())], False

    def _costs_of(self, word: str, is_name: bool) -> NDArray[np.int64]:
        rows = [self.rows[key] for key in keys_of(word) if key in self.rows]
        costs: NDArray[np.int64] = self.costs[rows].sum(axis=0, dtype=np.int64)
        most = costs.min() + (_NAME if is_name else _FOREIGN_WORD)
        if "en" in self.codes:  # titles and technical terms are often English
            most = min(most, costs[self.codes.index("en")] + _ENGLISH_WORD)
        return costs.clip(max=most)

    def _of_reply(self, text: str) -> Sequence[str]:
        """The languages that a reply can be sent in. One as short as "OK" suits them all."""
        code, is_clear = self.identify([fill_in(text, lambda _: " ")[0]])
        return [code] if is_clear else self.codes
