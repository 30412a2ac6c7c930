"""Counts replies, and finds the few that contain a word, many times as fast as a pattern would."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, chain

from rejoinder_build.corpus import Conversation


def count_replies(logs: Iterable[Conversation]) -> Counter[str]:
    return Counter(chain.from_iterable(conversation.assistant_texts() for conversation in logs))


class SubstringSearch:
    """Joins many texts into one string, so that a single `find` passes over all of them."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = list(texts)
        lower = [f"{text.lower()}\n" for text in self._texts]
        self._ends = list(accumulate(map(len, lower)))
        self._joined = "".join(lower)

    def having(self, words: Iterable[str]) -> set[str]:
        """The texts that contain any of these words, which must be in lower case."""
        found = set()
        for word in words:
            place = self._joined.find(word)
            while place >= 0:
                number = bisect_right(self._ends, place)
                found.add(self._texts[number])
                place = self._joined.find(word, self._ends[number])
        return found
