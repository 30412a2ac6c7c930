"""Finds the few of a million replies that have a word, many times as fast as a pattern would."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate


class Texts:
    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = list(texts)
        lower = [f"{text.lower()}\n" for text in self._texts]
        self._ends = list(accumulate(map(len, lower)))
        self._joined = "".join(lower)

    def having(self, words: Iterable[str]) -> set[str]:
        """Those that contain any of these, which are in lower case."""
        found = set()
        for word in words:
            place = self._joined.find(word)
            while place >= 0:
                number = bisect_right(self._ends, place)
                found.add(self._texts[number])
                place = self._joined.find(word, self._ends[number])
        return found
