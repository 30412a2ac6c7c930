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
_LEAST_TEXTS, _LEAST_SHARE = 3, 0.015  # for a language to count
_LISTED_WORDS = 5000  # of each language
_UNLISTED_BITS, _CLEAR_BITS = 16, 8
_KEYS_EACH = 5000
_LEAST_PROBABILITY = 2**-18
_OWN_SHARE = 0.3  # of the corpus's own words in the model, beside the language's
_LEAST_VOTES = 0.25  # of an answer's questions, for it to be offered in their language
_KANA = re.compile("[\u3040-\u30ff]")
# The marks of the Latin, Greek and Arabic scripts, and the dots of an Arabic word's last letter.
_ACCENT = re.compile("[\u0300-\u036f\u064b-\u0655]")
_DOTTED_END, _UNDOTTED = re.compile(r"[\u064a\u0629]\b"), {"\u064a": "\u0649", "\u0629": "\u0647"}


def detect_languages(texts: Sequence[str]) -> Codes:
    """ISO 639 codes, the commonest first: "und" if none is known, and "en" if there are no words.

    A language joins only for the texts that it explains clearly better than those before it, so
    that a Danish desk is not also taken for a Norwegian one.
    """
    sampled = (words(normalise(text[:500])) for text in texts[:: len(texts) // _SAMPLED_TEXTS + 1])
    sample = [own for said in sampled if (own := [word for word in said if word.isalpha()])]
    least = max(_LEAST_TEXTS, _LEAST_SHARE * len(sample))
    # This spares the usual case from reading forty word lists.
    if not sample or sum(not _covers("en", said) for said in sample) < min(least, len(sample) / 2):
        return ("en",)
    codes = sorted(wordfreq.available_languages("small"))
    savings = np.array([[_bits_saved(code, said) for said in sample] for code in codes])
    chosen, saved = list[str](), np.zeros(len(sample))
    while True:
        best = int((savings - saved).clip(min=0).sum(1).argmax())
        gains = savings[best] >= saved + _CLEAR_BITS
        explained = sum(_covers(codes[best], sample[row]) for row in np.flatnonzero(gains))
        if explained < (least if chosen else min(least, len(sample) / 4)):
            return tuple(chosen) or (UNKNOWN_LANGUAGE,)
        chosen.append(codes[best])
        saved = np.maximum(saved, savings[best])


def fit_languages(
    codes: Codes, documents: Iterable[Sequence[str]], is_public: Callable[[str], bool]
) -> Languages:
    """The texts of a document, such as an answer's questions, are mostly in one language."""
    if len(codes) < 2:
        return Languages()
    general = {code: _key_shares({w: 2**-b for w, b in _bits(code).items()}) for code in codes}
    first, own = _model(general), defaultdict[str, Counter[str]](Counter)
    for texts in documents:
        for text in texts:
            said = words(normalise(text))
            own[first.identify([text, *texts[:20]])[0]].update(filter(is_public, said))
    for code, counts in own.items():
        for key, share in _key_shares(counts).items():
            general[code][key] += _OWN_SHARE * share
    return _model(general)


def languages_of_answer(answer: Answer, languages: Languages) -> list[str]:
    """Those in which the owner says that it is asked for. None, where only its text can tell."""
    if not (languages.codes and answer.examples):
        return []
    found = [languages.identify([text]) for text in (*answer.examples, answer.text)]
    votes = Counter(code for code, is_clear in found if is_clear)
    return sorted(code for code, count in votes.items() if count >= _LEAST_VOTES * votes.total())


def without_accents(text: str) -> str:
    """As many people type it."""
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))
    return _DOTTED_END.sub(lambda letter: _UNDOTTED[letter[0]], plain)


@cache
def _bits(code: str) -> dict[str, float]:
    """Surprisals by Zipf's law, of words as `words` splits them."""
    bits: dict[str, float] = {}
    for rank, entry in enumerate(frequent_words((code,), _LISTED_WORDS), 10):
        for word in words(normalise(entry)):
            bits.setdefault(word, math.log2(rank))
    return bits


def _covers(code: str, said: Sequence[str]) -> bool:
    return 2 * sum(word in _bits(code) for word in said) >= len(said)


def _bits_saved(code: str, said: Sequence[str]) -> float:
    bits = _bits(code)
    if code == "ja" and not _KANA.search("".join(said)):  # it shares most other characters
        return 0
    return sum(_UNLISTED_BITS - bits[word] for word in said if word in bits)


def _key_shares(weights: Mapping[str, float]) -> defaultdict[str, float]:
    shares = defaultdict[str, float](float)
    total = sum(weight * len(keys_of(word)) for word, weight in weights.items())
    for word, weight in weights.items():
        for key in keys_of(word):
            shares[key] += weight / total
    return shares


def _model(shares: Mapping[str, Mapping[str, float]]) -> Languages:
    likeliest = (sorted(own, key=lambda key: -own[key])[:_KEYS_EACH] for own in shares.values())
    keys = sorted({key for own in likeliest for key in own})
    table = np.array([[own.get(key, 0) for own in shares.values()] for key in keys])
    costs = (-np.log2(table + _LEAST_PROBABILITY)).round().astype(np.uint8)
    return Languages([*shares], keys, costs)
