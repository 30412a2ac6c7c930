"""What is known of a language beforehand: its commonest words, and its names."""

import pkgutil
import re
from functools import cache
from importlib import import_module
from itertools import chain, islice, zip_longest

import wordfreq
from babel import Locale, localedata
from faker.providers import person

Codes = tuple[str, ...]  # of a corpus's languages, the commonest first
UNKNOWN_LANGUAGE = "und"

_GRAMMAR_WORDS = 300
_NO_COUNTRIES = ("EU", "EZ", "QO", "UN", "XA", "XB", "ZZ")
_DIGIT = re.compile(r"\d")


def frequent_words(languages: Codes, count: int) -> list[str]:
    """Up to `count` case-folded words of each, most frequent first. An unknown one has none."""
    ranked = zip_longest(*(_frequent_words(code, count) for code in languages))
    return [*filter(None, dict.fromkeys(chain.from_iterable(ranked)))]


def _frequent_words(language: str, count: int) -> list[str]:
    found: list[str] = []
    for size in ("small", "best"):
        path = wordfreq.available_languages(size).get(language)
        if path and len(found) < count:
            ranked = chain.from_iterable(wordfreq.read_cBpack(path))
            found = list(islice((word for word in ranked if not _DIGIT.search(word)), count))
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
    return frozenset(names.difference(frequent_words(("en",), _GRAMMAR_WORDS)))  # "May", "Will"
