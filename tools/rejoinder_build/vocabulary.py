"""Which language a corpus is in, and that language's commonest words."""

import pkgutil
import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from itertools import chain, islice

import wordfreq
from babel import Locale, localedata
from faker.providers import person
from wordfreq.tokens import simple_tokenize

from rejoinder.text.normalising import normalise, words

UNKNOWN_LANGUAGE = "und"

_SAMPLED_TEXTS = 500
_GRAMMAR_WORDS = 300
_NO_COUNTRIES = ("EU", "EZ", "QO", "UN", "XA", "XB", "ZZ")
_SCRIPTS = {"ja": "[\u3040-\u30ff]", "ko": "[\uac00-\ud7af]", "zh": "[\u3400-\u9fff]"}


def detect_language(texts: Sequence[str]) -> str:
    """The ISO 639 code of the main language: "und" if it is unknown, "en" if there are no words."""
    text = " ".join(normalise(text[:500]) for text in texts[:: len(texts) // _SAMPLED_TEXTS + 1])
    sample = [word for word in simple_tokenize(text) if word[0].isalpha()]
    if not sample:
        return "en"
    for language, script in _SCRIPTS.items():
        if len(re.findall(script, text)) > 0.3 * len(words(text)):
            return language

    def coverage(language: str) -> float:
        telling = _telling_words(language)
        return sum(word in telling for word in sample) / len(sample)

    if coverage("en") > 0.5:  # Spares the usual case from reading forty word lists.
        return "en"
    best = max(["en", *sorted(wordfreq.available_languages("small"))], key=coverage)
    return best if coverage(best) > 0.25 else UNKNOWN_LANGUAGE


def frequent_words(language: str, count: int) -> list[str]:
    """Up to `count` case-folded words, most frequent first; empty for an unknown language."""
    found: list[str] = []
    for size in ("small", "best"):
        path = wordfreq.available_languages(size).get(language)
        if path and len(found) < count:
            ranked = chain.from_iterable(wordfreq.read_cBpack(path))
            found = list(islice((word for word in ranked if not re.search(r"\d", word)), count))
    return found


def country_names(language: str) -> list[str]:
    """From the Unicode CLDR. Its other territories are continents, unions and test codes."""
    names = Locale(language).territories if localedata.exists(language) else {}
    return [name for code, name in names.items() if code.isalpha() and code not in _NO_COUNTRIES]


def locale_of(language: str) -> str:
    """The language in which dates and numbers are written."""
    return language if language != UNKNOWN_LANGUAGE and localedata.exists(language) else "en"


@cache
def given_names() -> frozenset[str]:
    """People's first names, in every language that Faker has them for."""
    names: set[str] = set()
    for module in pkgutil.iter_modules(person.__path__):
        provider = import_module(f"{person.__name__}.{module.name}").Provider
        if not isinstance(provider.first_names, property):
            names.update(name.casefold() for name in provider.first_names if len(name) > 2)
    return frozenset(names.difference(frequent_words("en", _GRAMMAR_WORDS)))  # "May", "Will"


@cache
def _telling_words(language: str) -> frozenset[str]:
    return frozenset(frequent_words(language, 1000))
