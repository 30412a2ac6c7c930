"""Which languages a corpus is in, and the model by which an edge tells them apart."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

import numpy as np
import wordfreq

from rejoinder.text.languages import Languages, keys_of
from rejoinder.text.normalising import normalise, words
from rejoinder_build.corpus import Answer
from rejoinder_build.vocabulary import UNKNOWN_LANGUAGE, Codes, frequent_words

_SAMPLED_TEXTS = 1500
_SAMPLED_CHARACTERS = 500  # from the start of each text
# A language counts if it explains this many of the sampled texts, and this share of them.
_LEAST_TEXTS = 3
_LEAST_SHARE = 0.015
_LEAST_SHARE_OF_FEW = 0.25  # In a very small sample, this share is enough for the first language.
_LISTED_WORDS = 5000  # in each language's word list
_FIRST_RANK = 10  # the rank that a list's commonest word gets in Zipf's law
_UNLISTED_BITS = 16  # the surprisal of a word that is not in the list
_CLEAR_BITS = 8  # A language explains a text clearly better if it saves this much more.

_KEYS_A_LANGUAGE = 5000  # The model keeps only each language's likeliest keys.
_LEAST_PROBABILITY = 2**-18  # It is added to each key's, so that an unseen key has a finite cost.
_CORPUS_WEIGHT = 0.3  # The corpus's own words have this weight, and the word list has 1.
_CONTEXT_TEXTS = 20  # This many of a document's texts help to tell the language of each.
_LEAST_VOTES = 0.25  # An answer is offered in a language that has this share of its questions.

_KANA = re.compile("[\u3040-\u30ff]")
# The combining marks of the Latin, Greek and Arabic scripts.
_ACCENT = re.compile("[\u0300-\u036f\u064b-\u0655]")
# The two letters whose dots are often left off at the end of an Arabic word.
_DOTTED_END = re.compile(r"[\u064a\u0629]\b")
_UNDOTTED = {"\u064a": "\u0649", "\u0629": "\u0647"}


def detect_languages(texts: Sequence[str]) -> Codes:
    """ISO 639 codes, the commonest first: "und" if none is known, and "en" if there are no words.

    A language joins only for the texts that it explains clearly better than those before it, so
    that a Danish desk is not also taken for a Norwegian one.
    """
    sample = _sample(texts)
    least = max(_LEAST_TEXTS, _LEAST_SHARE * len(sample))
    # Checking English first spares the usual case from reading forty word lists.
    not_english = [said for said in sample if not _covers("en", said)]
    if not sample or len(not_english) < min(least, len(sample) / 2):
        return ("en",)

    codes = sorted(wordfreq.available_languages("small"))
    savings = np.zeros((len(codes), len(sample)))
    for row, code in enumerate(codes):
        savings[row] = [_bits_saved(code, said) for said in sample]

    chosen: list[str] = []
    saved = np.zeros(len(sample))  # for each text, by the best of the chosen languages
    needed = min(least, _LEAST_SHARE_OF_FEW * len(sample))
    while True:
        gains = (savings - saved).clip(min=0).sum(axis=1)
        best = int(gains.argmax())
        improved = np.flatnonzero(savings[best] >= saved + _CLEAR_BITS)
        explained = [text for text in improved if _covers(codes[best], sample[text])]
        if len(explained) < needed:
            return tuple(chosen) or (UNKNOWN_LANGUAGE,)
        chosen.append(codes[best])
        saved = np.maximum(saved, savings[best])
        needed = least


def fit_languages(
    codes: Codes, documents: Iterable[Sequence[str]], is_public: Callable[[str], bool]
) -> Languages:
    """Fits the model to the languages' word lists, and then adds the corpus's public words.

    The texts of a document, such as an answer's questions, should be mostly in one language.
    """
    if len(codes) < 2:
        return Languages()
    shares = {code: _key_shares(_frequencies(code)) for code in codes}
    general_model = _model(shares)
    word_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for texts in documents:
        for text in texts:
            code, _ = general_model.identify([text, *texts[:_CONTEXT_TEXTS]])
            word_counts[code].update(filter(is_public, words(normalise(text))))
    for code, counts in word_counts.items():
        for key, share in _key_shares(counts).items():
            shares[code][key] += _CORPUS_WEIGHT * share
    return _model(shares)


def languages_of_answer(answer: Answer, languages: Languages) -> list[str]:
    """The languages in which an answer is asked for. Empty if it has no example questions."""
    if not (languages.codes and answer.examples):
        return []
    found = [languages.identify([text]) for text in (*answer.examples, answer.text)]
    votes = Counter(code for code, is_clear in found if is_clear)
    return sorted(code for code, count in votes.items() if count >= _LEAST_VOTES * votes.total())


def without_accents(text: str) -> str:
    """The text as many people type it, with no accents and no dots on a last Arabic letter."""
    decomposed = unicodedata.normalize("NFD", text)
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", decomposed))
    return _DOTTED_END.sub(lambda letter: _UNDOTTED[letter[0]], plain)


def _sample(texts: Sequence[str]) -> list[list[str]]:
    """The alphabetic words of texts from all over the corpus. Texts with none are left out."""
    step = len(texts) // _SAMPLED_TEXTS + 1
    sample = []
    for text in texts[::step]:
        said = words(normalise(text[:_SAMPLED_CHARACTERS]))
        alphabetic = [word for word in said if word.isalpha()]
        if alphabetic:
            sample.append(alphabetic)
    return sample


@cache
def _bits(code: str) -> dict[str, float]:
    """The surprisal of each listed word, estimated from its rank by Zipf's law."""
    bits: dict[str, float] = {}
    for rank, entry in enumerate(frequent_words((code,), _LISTED_WORDS), _FIRST_RANK):
        for word in words(normalise(entry)):
            bits.setdefault(word, math.log2(rank))
    return bits


def _frequencies(code: str) -> dict[str, float]:
    return {word: 2**-bits for word, bits in _bits(code).items()}


def _covers(code: str, said: Sequence[str]) -> bool:
    """Whether the language's list has at least half of these words."""
    bits = _bits(code)
    listed = [word for word in said if word in bits]
    return len(listed) >= len(said) / 2


def _bits_saved(code: str, said: Sequence[str]) -> float:
    """How much less surprising the words are with the language's list than without it."""
    bits = _bits(code)
    # Japanese shares most of its other characters with Chinese.
    if code == "ja" and not _KANA.search("".join(said)):
        return 0
    return sum(_UNLISTED_BITS - bits[word] for word in said if word in bits)


def _key_shares(weights: Mapping[str, float]) -> defaultdict[str, float]:
    """Turns the weights of words into a distribution over the model's keys."""
    shares: defaultdict[str, float] = defaultdict(float)
    total = sum(weight * len(keys_of(word)) for word, weight in weights.items())
    for word, weight in weights.items():
        for key in keys_of(word):
            shares[key] += weight / total
    return shares


def _model(shares: Mapping[str, Mapping[str, float]]) -> Languages:
    """A table of each key's cost in bits, with a column for each language."""
    kept: set[str] = set()
    for distribution in shares.values():
        likeliest_first = sorted(distribution, key=distribution.__getitem__, reverse=True)
        kept.update(likeliest_first[:_KEYS_A_LANGUAGE])
    keys = sorted(kept)
    probabilities = np.zeros((len(keys), len(shares)))
    for column, distribution in enumerate(shares.values()):
        probabilities[:, column] = [distribution.get(key, 0) for key in keys]
    costs = -np.log2(probabilities + _LEAST_PROBABILITY)
    return Languages(list(shares), keys, costs.round().astype(np.uint8))
