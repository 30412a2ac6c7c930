"""What is known about a language's words: which are everyday ones, names or numbers."""

import importlib
import math
import re
import statistics
import unicodedata
import warnings
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import chain, islice

import wordfreq
from faker.config import AVAILABLE_LOCALES
from simplemma.strategies.dictionaries import DefaultDictionaryFactory
from spylls.hunspell import Dictionary  # type: ignore[import-untyped]
from unicode_rbnf import RbnfEngine

from rejoinder.text import normalise, words

UNKNOWN_LANGUAGE = "und"

# On the Zipf scale, where 3 is once in a million words and 6 is once in a thousand.
EVERYDAY = 3.0
FAMILIAR = 4.3
COMMON = 5.3
GRAMMATICAL = 5.9
_TOO_COMMON_FOR_A_NAME = 5.6

_SAMPLED_TEXTS = 500
_TELLING_WORDS = 1000
_SCRIPTS = {"ja": "[\u3040-\u30ff]", "ko": "[\uac00-\ud7af]", "zh": "[\u3400-\u9fff]"}
# English capitalises these, so its dictionary takes them for names.
_ENGLISH_CAPITALISED = re.compile(
    "i|ok|id|tv|[ap]m|pin|sms|pdf|faq|wi|fi|wifi|internet|english"
    "|(mon|tues|wednes|thurs|fri|satur|sun)days?"
    "|january|february|march|july|september|october|november|december"
)


def detect_language(texts: Sequence[str]) -> str:
    """The ISO 639 code of the main language: "und" if it is unknown, "en" if there are no words."""
    sampled = texts[:: len(texts) // _SAMPLED_TEXTS + 1]
    sample = [word for text in sampled for word in words(normalise(text[:500])) if word.isalpha()]
    if not sample:
        return "en"
    for language, script in _SCRIPTS.items():
        if len(re.findall(script, "".join(sample))) > 0.3 * len(sample):
            return language

    @cache
    def coverage(language: str) -> float:
        telling = set(frequent_words(language, _TELLING_WORDS))
        return sum(word in telling for word in sample) / len(sample)

    if coverage("en") > 0.5:  # Spares the usual case from reading forty word lists.
        return "en"
    best = max(["en", *sorted(wordfreq.available_languages("small"))], key=coverage)
    return best if coverage(best) > 0.25 else UNKNOWN_LANGUAGE


def frequent_words(language: str, count: int) -> list[str]:
    """Up to `count` case-folded words, most frequent first. None for an unknown language."""
    found: list[str] = []
    for size in ("small", "best"):
        path = wordfreq.available_languages(size).get(language)
        if path and len(found) < count:
            ranked = chain.from_iterable(wordfreq.read_cBpack(path))
            found = list(islice((word for word in ranked if not re.search(r"\d", word)), count))
    return found


class Vocabulary:
    """One language's words. Every method takes them case-folded."""

    def __init__(self, language: str) -> None:
        self.language = language
        locales = tuple(code for code in AVAILABLE_LOCALES if code.split("_")[0] == language)
        self.given_names = _faker_words("person", locales, "first_names")
        self.surnames = _faker_words("person", locales, "last_names")
        self.places = _faker_words("address", locales, "cities", "provinces", "states", "countries")
        self._listed_names = self.given_names | self.surnames | self.places
        try:
            self._lemmas = DefaultDictionaryFactory().get_dictionary(language)
        except ValueError:
            self._lemmas = {}

    def zipf(self, word: str) -> float:
        return _zipf(word, self.language)

    def is_everyday(self, word: str) -> bool:
        """Frequent in this form or its base form, and not mainly a name."""
        zipf = self.zipf(word)
        if len(word) == 1 or zipf >= GRAMMATICAL or self.is_always_capitalised(word):
            return True
        if word == word.upper() or not self._lemmas:
            return zipf >= COMMON  # Without capitals or a dictionary, any rarer word may be a name.
        lemma = self._common_lemma(word)
        if lemma is None:
            # The dictionaries lack some adverbs and compounds, which only frequency can vouch for.
            known_name = word in self._listed_names or word.title() in self._lemmas
            return zipf >= FAMILIAR and not known_name and not _is_english_proper_noun(word)
        return max(zipf, self.zipf(lemma)) >= EVERYDAY and not self._is_mainly_a_name(word)

    def can_be_a_name(self, word: str) -> bool:
        return word in self._listed_names or word.title() in self._lemmas

    def is_always_capitalised(self, word: str) -> bool:
        return self.language == "en" and bool(_ENGLISH_CAPITALISED.fullmatch(word))

    @cached_property
    def numerals(self) -> dict[str, str]:
        """The digits that each one-word number stands for."""
        if self.language not in RbnfEngine.get_supported_languages():
            return {}
        speller = RbnfEngine.for_language(self.language)
        values = [1000, *range(100, -1, -1)]  # Falling, so that "dos" ends up as 2 and not as 32.
        return {normalise(speller.format_number(n).text).split()[-1]: str(n) for n in values}

    def _common_lemma(self, word: str) -> str | None:
        """The base form, unless the word is unknown or only a proper noun."""
        if self.language == "de":  # Every noun has a capital, and case folding spells ß as ss.
            sharp = "ß".join(word.rsplit("ss", 1))
            forms = (word, word.title(), sharp, sharp.title())
            return next((self._lemmas[f].casefold() for f in forms if f in self._lemmas), None)
        lemma = self._lemmas.get(word)
        return lemma if lemma and lemma.islower() else None

    def _is_mainly_a_name(self, word: str) -> bool:
        """Tell "smith" from "bill": a dictionary has both in lower case."""
        zipf = self.zipf(word)
        if self.language == "en":
            return _is_english_proper_noun(word) or (
                word in self._listed_names and _behaves_like_an_english_name(word)
            )
        if word in self.given_names or word in self.places:
            return zipf < _TOO_COMMON_FOR_A_NAME
        if word in self.surnames and zipf < (FAMILIAR if word in self._lemmas else COMMON):
            return True
        return zipf < _TOO_COMMON_FOR_A_NAME and _is_english_proper_noun(word)


def _behaves_like_an_english_name(word: str) -> bool:
    """Words inflect and stay at home. Names seldom inflect, and are nearly as frequent abroad."""
    stem = word.removesuffix("e")
    forms = {f"{word}s", f"{word}es", f"{stem}ed", f"{stem}ing", word.removesuffix("s")} - {word}
    zipf = _zipf(word, "en")
    if zipf - max(_zipf(form, "en") for form in forms) < 1:
        return False
    abroad = statistics.median(_zipf(word, language) for language in ("de", "fr", "it"))
    if word in _faker_words("person", ("en_US", "en_GB"), "first_names"):
        return zipf - abroad < 1.1
    if word in _faker_words("person", ("en_US", "en_GB"), "last_names"):
        return zipf - abroad < 1.1 and zipf < 5  # Above that are the likes of "black" and "west".
    return zipf - abroad < 0.7 and zipf < 4.7


def _is_english_proper_noun(word: str) -> bool:
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
    speller = _english_speller()
    return bool(speller.lookup(unaccented.title()) and not speller.lookup(unaccented))


@cache
def _english_speller() -> Dictionary:
    """Stricter about capitals than the lemma lists, which accept "london"."""
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):  # It leaks its files.
        return Dictionary.from_files("en_US")


@cache
def _frequencies(language: str) -> dict[str, float]:
    known = language in wordfreq.available_languages("small")
    return wordfreq.get_frequency_dict(language, "small") if known else {}


def _zipf(word: str, language: str) -> float:
    return math.log10(_frequencies(language).get(word, 1e-9)) + 9


@cache
def _faker_words(provider: str, locales: tuple[str, ...], *lists: str) -> frozenset[str]:
    found: set[str] = set()
    for locale in locales:
        try:
            module = importlib.import_module(f"faker.providers.{provider}.{locale}")
        except ModuleNotFoundError:
            continue
        for name in lists:
            entries = getattr(module.Provider, name, ())
            if isinstance(entries, list | tuple | dict):
                found.update(entry.casefold() for entry in entries if isinstance(entry, str))
    return frozenset(found)
