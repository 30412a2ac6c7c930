"""Builds the message model: how the corpus spells, what it answers, and on what conditions."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from rejoinder.models.encoders import QuestionEncoder
from rejoinder.release.message_model import MessageModel, SilencedTopics
from rejoinder.text.fingerprints import Fingerprints
from rejoinder.text.normalising import normalise, words
from rejoinder.text.spelling import Spelling, slips, trigrams_of
from rejoinder.vectors import Int8s, Query
from rejoinder_build.corpus import Answer
from rejoinder_build.indexing.answer_details import find_conditions
from rejoinder_build.replies.logs import Logs
from rejoinder_build.vocabulary import Codes, country_names, frequent_words

# How many of a language's commonest words serve each purpose.
_LEGIBLE_WORDS = 20_000  # their letter trigrams tell words from gibberish
_SURE_WORDS = 12_000  # typos are corrected to them. The rest of a list has misspellings too
_REAL_WORDS = 100_000  # they are not taken for typos
_OWN_WORDS = 30_000  # typos are also corrected to this many of the corpus's words

# A word's probability is a mixture of its share of the corpus and its share of the language.
_CORPUS_WEIGHT = 0.8
_LANGUAGE_WEIGHT = 0.2
_COMMONEST_WORD_SHARE = 0.1  # by Zipf's law, the nth word has an nth of this
_SLIP_BITS = 9  # about one word in 500 is mistyped in a given way
# A large corpus has gibberish of its own, so there a word must occur more than once or twice.
_WORDS_PER_IGNORED_USE = 100_000
_MOST_IGNORED_USES = 2

_WORDS_NEAR_SILENCE = 1000
_LEAST_PLACE_CHARACTERS = 4  # shorter names of countries are abbreviations, which are also words


class Silenced(NamedTuple):
    vectors: Int8s
    encoder: QuestionEncoder

    def nearest_words(self, vocabulary: Sequence[str]) -> dict[str, int]:
        """The words that are nearest to a silenced topic, each with its cosine in hundredths."""
        if not len(self.vectors):
            return {}
        hundredths: Counter[str] = Counter()
        for word in vocabulary:
            cosine = float(Query(self.encoder(word)).cosines(self.vectors).max())
            hundredths[word] = round(100 * max(cosine, 0))
        return dict(hundredths.most_common(_WORDS_NEAR_SILENCE))


def build_message_model(
    logs: Logs,
    answered: Iterable[str],
    silenced: Silenced,
    answers: Sequence[Answer],
    silence: Sequence[str],
) -> MessageModel:
    places = _places(logs.languages)
    conditions = find_conditions(answers, places, logs.language_model)
    spelling = _spelling(logs, silence, conditions.places)
    answered_words = (_only_words(text) for text in answered)
    return MessageModel(
        spelling,
        Fingerprints.of(text for text in answered_words if text),
        SilencedTopics(silenced.vectors, silenced.nearest_words(list(spelling.costs))),
        conditions,
        logs.language_model,
    )


def _spelling(logs: Logs, silence: Sequence[str], places: Iterable[str]) -> Spelling:
    counts = Counter(_words_in(logs.texts))
    ignored_uses = min(counts.total() // _WORDS_PER_IGNORED_USE, _MOST_IGNORED_USES)
    own: Counter[str] = Counter()
    for word, count in counts.items():
        # Only public words count, as overlapping trigrams could be pieced together into a name.
        if (count > ignored_uses or len(word) == 1) and logs.is_public(word):
            own[word] = count
    # With several languages, each gets fewer words.
    divisor = len(logs.languages) ** 0.5
    ranks = _ranks(logs.languages, round(_REAL_WORDS / divisor), counts)
    legible = {word for word, rank in ranks.items() if rank <= _LEGIBLE_WORDS}
    trigrams = trigrams_of(legible.union(own))
    # A typo must not get a message past a silenced topic.
    own.update(word for word in _words_in(silence) if word in ranks or logs.is_public(word))
    costs, rare = _word_costs(own, ranks, _SURE_WORDS / divisor)
    # Places are never corrected, since "Austria" is no typo for "Australia".
    return Spelling(trigrams, costs, Fingerprints.of([*rare, *places]))


def _ranks(languages: Codes, count: int, corpus_words: Iterable[str]) -> dict[str, float]:
    """The languages' commonest words, each with its rank within one language.

    Their lists have emoji and other scripts too, which only the corpus may make legible.
    """
    wants_ascii = any(word.isascii() and word.isalpha() for word in corpus_words)
    wants_others = languages != ("en",)
    ranks: dict[str, float] = {}
    for place, entry in enumerate(frequent_words(languages, count)):
        for word in words(normalise(entry)):
            is_wanted = wants_ascii if word.isascii() else wants_others
            if is_wanted and word.isalpha():
                ranks.setdefault(word, 1 + place / len(languages))
    return ranks


def _word_costs(
    own: Counter[str], ranks: Mapping[str, float], sure: float
) -> tuple[dict[str, int], list[str]]:
    """The surprisal in bits of each word that a typo may be corrected to.

    Also returns the rarer words that are one edit from those, and are probably not typos.
    """
    total = max(own.total(), 1)

    def cost(word: str) -> int:
        in_language = _COMMONEST_WORD_SHARE / ranks[word] if word in ranks else 0
        probability = _CORPUS_WEIGHT * own[word] / total + _LANGUAGE_WEIGHT * in_language
        return round(-math.log2(probability))

    costs = {word: cost(word) for word, _ in own.most_common(_OWN_WORDS) if word.isalpha()}
    costs |= {word: cost(word) for word, rank in ranks.items() if rank <= sure}
    near = set(chain.from_iterable(map(_less_a_letter, costs)))
    rare = {}
    for word in ranks:
        if word not in costs and not near.isdisjoint(_less_a_letter(word)):
            rare[word] = cost(word)
    # A rare word is a typo after all, if it is likelier to come from one of the corpus's words.
    for word in costs.keys() & own.keys():
        for slip in slips(word):
            if rare.get(slip, 0) > costs[word] + _SLIP_BITS:
                del rare[slip]
    return costs, list(rare)


def _less_a_letter(word: str) -> Iterator[str]:
    """Two words that are one edit apart have one of these in common. The last is the word."""
    return (word[:place] + word[place + 1 :] for place in range(len(word) + 1))


def _places(languages: Codes) -> set[str]:
    names = chain.from_iterable(map(country_names, languages))
    return {place for place in map(_only_words, names) if len(place) >= _LEAST_PLACE_CHARACTERS}


def _words_in(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        yield from words(normalise(text))


def _only_words(text: str) -> str:
    return " ".join(words(normalise(text)))
