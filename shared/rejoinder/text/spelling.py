"""How a release's languages are spelt: which messages are legible, and which words are slips."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from rejoinder.text.fingerprints import Fingerprints
from rejoinder.text.normalising import LETTER, MARKS

# A word's cost is its surprisal in bits. One at this cost is left alone, but never corrected to.
RARE = 255
EVERYDAY_BITS = 15  # the cost of the rarest word that is in everyday use

_SHORTEST = 3  # letters of a word that is corrected
_LONGEST = 24
_MOST_CORRECTIONS = 24  # in one text, which bounds the work
_ALPHABET = 40  # the commonest letters, which a correction may put in
_STRAY_LETTER = 5  # bits: a wrong letter is one of many, while a lost or doubled one is not
# Parts of addresses, paths and codes are not words.
_WORD = re.compile(rf"(?<![\w{MARKS}@/.'-])(?:(?!\d){LETTER})++(?![\w@/]|[.-]\w)")
_BETWEEN_MARKS = re.compile(rf"(?:\w|[^{MARKS}])+")
_HELD_KEY = re.compile(r"(.)\1{2,}")
# No word has one letter, or one short run of letters, five times over.
_MASHED = re.compile(r"(.{1,3}?)\1{4}")
_LONGEST_LEGIBLE = 64
# Of a message's bytes, since a Chinese character says as much as three Latin letters.
_LEGIBLE_SHARE = 0.4
_LONG_WORD = 12  # bytes: a long name or compound counts for no more than this


def trigrams_in(word: str) -> list[str]:
    """A Chinese character is one trigram. Vowel signs combine freely, so they part trigrams."""
    runs = [word] if word.isalnum() else _BETWEEN_MARKS.findall(word)
    trigrams = []
    for run in runs:
        padded = f" {run} "
        trigrams += [padded[start : start + 3] for start in range(len(run))]
    return trigrams


def trigrams_of(words: Iterable[str]) -> frozenset[str]:
    trigrams: set[str] = set()
    for word in words:
        if not word.isdecimal():
            trigrams.update(trigrams_in(word))
    return frozenset(trigrams)


class Spelling:
    def __init__(
        self, trigrams: frozenset[str], costs: Mapping[str, int], rare_words: Fingerprints
    ) -> None:
        self.trigrams = trigrams  # of real words
        self.rare_words = rare_words  # real ones, which would otherwise be taken for slips
        self.costs = costs
        letters = Counter("".join(word for word in costs if len(word) >= _SHORTEST))
        self._alphabet = sorted(letters, key=lambda letter: (-letters[letter], letter))[:_ALPHABET]

    def is_legible(self, words: Sequence[str], added: Set[str]) -> bool:
        """Spelling, not a dictionary, decides, so that typing slips and new names pass.

        Live edits bring `added` trigrams.
        """
        sizes = [min(len(word.encode()), _LONG_WORD) for word in words]
        needed = _LEGIBLE_SHARE * sum(sizes)
        for word, size in zip(words, sizes, strict=True):
            if word.isdecimal() or self._is_spelt(word, added):
                needed -= size
                if needed <= 0:
                    return True
        return False

    def _is_spelt(self, word: str, added: Set[str]) -> bool:
        if self.costs.get(word, RARE) < RARE:
            return True
        if len(word) > _LONGEST_LEGIBLE or _MASHED.search(word):
            return False
        return all(each in self.trigrams or each in added for each in trigrams_in(word))

    def knows(self, words: Iterable[str]) -> bool:
        return all(map(self.costs.__contains__, words))

    def correct(self, normalised: str) -> str:
        """A word that is not known becomes the likeliest one within one edit."""
        tried: dict[str, str] = {}

        def corrected(match: re.Match[str]) -> str:
            word = match[0]
            is_doubtful = word not in self.costs and _SHORTEST <= len(word) <= _LONGEST
            if is_doubtful and word not in tried and len(tried) < _MOST_CORRECTIONS:
                tried[word] = word if word in self.rare_words else self._likeliest(word)
            return tried.get(word, word)

        return _WORD.sub(corrected, normalised)

    def _likeliest(self, word: str) -> str:
        costs = self.costs
        found = [(costs[near], near) for near in costs.keys() & self._likely_sources(word)]
        # Nearly any three letters are one stray letter from a word.
        if len(word) > _SHORTEST:
            strays = costs.keys() & self._without_a_stray_letter(word)
            found += [(costs[near] + _STRAY_LETTER, near) for near in strays]
        cost, best = min(found, default=(RARE, word))
        return best if cost < RARE else word

    def _likely_sources(self, word: str) -> list[str]:
        """The words of which this is one of the `slips`, or that had a key held down."""
        sources: list[str] = []
        if len(set(word)) > 1:
            sources += _HELD_KEY.sub(r"\1", word), _HELD_KEY.sub(r"\1\1", word)
        for place in range(len(word) + 1):
            head = word[:place]
            tail = word[place:]
            if len(tail) > 1 and tail[0] == tail[1]:
                sources.append(head + tail[1:])
            elif len(tail) > 1:
                sources.append(head + tail[1] + tail[0] + tail[2:])
            sources += [head + letter + tail for letter in self._alphabet]
        return sources

    def _without_a_stray_letter(self, word: str) -> list[str]:
        sources = []
        for place in range(len(word)):
            head = word[:place]
            tail = word[place + 1 :]
            sources += [head + letter + tail for letter in ("", *self._alphabet)]
        return sources


def slips(word: str) -> Iterator[str]:
    """The commonest ways to mistype a word: a letter lost or doubled, or two swapped."""
    for place in range(1, len(word)):
        head = word[:place]
        letter = word[place]
        tail = word[place + 1 :]
        yield head + tail
        yield head + letter * 2 + tail
        yield head + tail[:1] + letter + tail[1:]
