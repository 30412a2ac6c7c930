"""Builds the message model: how the corpus spells, what it answers, and on what conditions."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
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

_LEGIBLE_WORDS = 20_000
_OWN_WORDS = 30_000
_SURE_WORDS = 12_000  # beyond these, a language's list has common misspellings too
_REAL_WORDS = 100_000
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
    return MessageModel(
        spelling,
        Fingerprints.of(filter(None, (" ".join(words(normalise(text))) for text in answered))),
        SilencedTopics(silenced.vectors, silenced.nearest_words([*spelling.costs])),
        conditions,
        logs.language_model,
    )


def _spelling(logs: Logs, silence: Sequence[str], names: Iterable[str]) -> Spelling:
    counts = Counter(word for text in logs.texts for word in words(normalise(text)))
    least = min(counts.total() // _WORDS_PER_SLIP, 2)
    known = {word for word, count in counts.items() if count > least or len(word) == 1}
    # Overlapping trigrams could be pieced together into a customer's name.
    known = set(filter(logs.is_public, known))
    own = Counter({word: counts[word] for word in known})
    # Only the corpus may vouch for emoji and scripts, so a language's list must not bring any.
    has_latin = any(word.isascii() and word.isalpha() for word in counts)
    is_english, count = logs.languages == ("en",), len(logs.languages)
    ranks: dict[str, float] = {}
    for place, entry in enumerate(frequent_words(logs.languages, round(_REAL_WORDS / count**0.5))):
        for word in words(normalise(entry)):
            if word.isalpha() and (has_latin if word.isascii() else not is_english):
                ranks.setdefault(word, 1 + place / count)
    known.update(word for word, rank in ranks.items() if rank <= _LEGIBLE_WORDS)
    # A slip must not get a message past a silenced topic.
    said = (word for text in silence for word in words(normalise(text)))
    own.update(word for word in said if word in ranks or logs.is_public(word))
    costs, rare = _word_costs(own, ranks, _SURE_WORDS / count**0.5)
    # Austria is no slip for Australia.
    return Spelling(trigrams_of(known), costs, Fingerprints.of([*rare, *names]))


def _word_costs(
    own: Counter[str], ranks: Mapping[str, float], sure: float
) -> tuple[dict[str, int], list[str]]:
    """Surprisals in bits, of a mixture of the corpus and, by Zipf's law, the language.

    Also returns the rarer words that are one edit from these, and are probably no slips.
    """
    total = max(own.total(), 1)

    def cost(word: str) -> int:
        in_language = 0.1 / ranks[word] if word in ranks else 0
        return round(-math.log2(0.8 * own[word] / total + 0.2 * in_language))

    costs = {word: cost(word) for word, _ in own.most_common(_OWN_WORDS) if word.isalpha()}
    costs |= {word: cost(word) for word, rank in ranks.items() if rank <= sure}
    near = {each for word in costs for each in _less_a_letter(word)}
    rare = {w: cost(w) for w in ranks if w not in costs and not near.isdisjoint(_less_a_letter(w))}
    for word in costs.keys() & own.keys():
        for slip in slips(word):
            if rare.get(slip, 0) > costs[word] + _SLIP_BITS:
                del rare[slip]
    return costs, [*rare]


def _less_a_letter(word: str) -> Iterator[str]:
    """Two words that are one edit apart have one of these in common. The last is the word."""
    return (word[:place] + word[place + 1 :] for place in range(len(word) + 1))


def _places(languages: Codes) -> set[str]:
    """Shorter ones are abbreviations, which are also words."""
    places = (" ".join(words(normalise(name))) for c in languages for name in country_names(c))
    return {place for place in places if len(place) > 3}
