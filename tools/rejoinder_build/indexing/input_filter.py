"""Builds the input filter: how the corpus spells, what it answers, and on what conditions."""

import math
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rejoinder.models.encoders import QuestionEncoder
from rejoinder.release.input_filter import InputFilter, trigrams_of
from rejoinder.text.normalising import normalise, words
from rejoinder.text.spelling import RARE, Speller, slips
from rejoinder.vectors import Int8s, Query
from rejoinder_build.corpus import Answer
from rejoinder_build.indexing.conditions import find_conditions
from rejoinder_build.vocabulary import country_names, frequent_words

_LANGUAGE_WORDS = 20_000
_SPELT_WORDS = 30_000  # of the language, and at most as many of the corpus
_INFLECTED_WORDS = 80_000  # of these, only the longer forms of the corpus's own words are kept
_SURE_WORDS = 12_000  # beyond these, the language's list has common misspellings too
_WARNINGS = 1000
_SLIP_BITS = 9  # about one word in 500 is mistyped in a given way
_WORDS_PER_SLIP = 100_000  # a large corpus has keyboard mashing of its own


class Silenced(NamedTuple):
    vectors: Int8s
    encoder: QuestionEncoder

    def nearest_words(self, vocabulary: Sequence[str]) -> dict[str, int]:
        """Each with its cosine, in hundredths."""
        if not len(self.vectors):
            return {}
        cosines = (Query(self.encoder(word)).cosines(self.vectors).max() for word in vocabulary)
        hundredths = (round(100 * max(float(cosine), 0)) for cosine in cosines)
        return dict(Counter(dict(zip(vocabulary, hundredths, strict=True))).most_common(_WARNINGS))


def build_input_filter(
    texts: Sequence[str],
    language: str,
    is_public: Callable[[str], bool],
    answered: Iterable[str],
    silenced: Silenced,
    answers: Sequence[Answer],
    silence: Sequence[str],
) -> InputFilter:
    """`is_public` says which of the corpus's words may reach a device."""
    counts = Counter(word for text in texts for word in words(normalise(text)))
    least = min(counts.total() // _WORDS_PER_SLIP, 2)
    known = {word for word, count in counts.items() if count > least or len(word) == 1}
    # Overlapping trigrams could be pieced together into a customer's name.
    known = set(filter(is_public, known))
    own = Counter({word: counts[word] for word in known})
    # Only the corpus may vouch for emoji and scripts, so the language's list must not bring any.
    letters = {letter for word in counts for letter in word if letter.isalpha()}
    has_latin = any(letter.isascii() for letter in letters)
    ranks: dict[str, int] = {}
    for rank, entry in enumerate(frequent_words(language, _INFLECTED_WORDS), 1):
        for word in words(normalise(entry)):
            if word.isalpha() and (has_latin if word.isascii() else language != "en"):
                ranks.setdefault(word, rank)
    known.update(word for word, rank in ranks.items() if rank <= _LANGUAGE_WORDS)
    # A slip must not get a message past a silenced topic.
    own.update(w for text in silence for w in words(normalise(text)) if w in ranks or is_public(w))

    conditions = find_conditions(answers, _places(language) if answers else set())
    costs = _word_costs(own, ranks, conditions.places)
    messages = (words(normalise(text)) for text in answered)
    return replace(
        InputFilter.of(trigrams_of(known), filter(None, messages), silenced.vectors),
        speller=Speller(costs),
        warning_words=silenced.nearest_words([word for word in costs if costs[word] < RARE]),
        conditions=conditions.by_id,
        places=frozenset(conditions.places),
    )


def _word_costs(own: Counter[str], ranks: dict[str, int], names: Iterable[str]) -> dict[str, int]:
    """Surprisals in bits, of a mixture of the corpus and, by Zipf's law, the language."""
    total = own.total()

    def cost(word: str) -> int:
        in_language = 0.1 / ranks[word] if word in ranks else 0
        return round(-math.log2(0.8 * own[word] / max(total, 1) + 0.2 * in_language))

    costs = {word: cost(word) for word, _ in own.most_common(_SPELT_WORDS) if word.isalpha()}
    costs |= {word: cost(word) for word, rank in ranks.items() if rank <= _SURE_WORDS}
    rare = {
        word: cost(word)
        for word, rank in ranks.items()
        if word not in costs and (rank <= _SPELT_WORDS or _extends(word, own))
    }
    for word, likely in costs.items():
        for slip in slips(word) if word in own else ():
            if rare.get(slip, 0) > likely + _SLIP_BITS:
                del rare[slip]
    # Austria is no slip for Australia.
    return dict.fromkeys([*rare, *filter(str.isalpha, names)], RARE) | costs


def _extends(word: str, stems: Container[str]) -> bool:
    """As "unblocked" does "unblock". It is then no slip for "unlocked"."""
    return any(word[:-ending] in stems for ending in (1, 2, 3) if len(word) - ending > 3)


def _places(language: str) -> set[str]:
    """Shorter ones are abbreviations, which are also words."""
    places = (" ".join(words(normalise(place))) for place in country_names(language))
    return {place for place in places if len(place) > 3}
