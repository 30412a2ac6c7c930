"""The commonest words of each language, and the names of people and countries."""

import pkgutil
import re
from functools import cache
from importlib import import_module
from itertools import chain, islice, zip_longest

import wordfreq
from babel import Locale, localedata
from faker.providers import person

Codes = tuple[str, ...]  # a corpus's languages, the commonest first
UNKNOWN_LANGUAGE = "und"

# A name among this many commonest English words, such as "May" or "Will", is taken for the word.
_COMMON_WORDS = 300
_SHORTEST_NAME = 3
# The CLDR's territories include these unions and test codes. Its continents have numbers.
_NOT_COUNTRIES = ("EU", "EZ", "QO", "UN", "XA", "XB", "ZZ")
_DIGIT = re.compile(r"\d")


def frequent_words(languages: Codes, count: int) -> list[str]:
    """Up to `count` case-folded words of each known language, merged by rank."""
    lists = [_frequent_words(code, count) for code in languages]
    by_rank = chain.from_iterable(zip_longest(*lists, fillvalue=""))
    return [word for word in dict.fromkeys(by_rank) if word]


def _frequent_words(language: str, count: int) -> list[str]:
    found: list[str] = []
    for size in ("small", "best"):  # The larger list is only read if the small one is too short.
        path = wordfreq.available_languages(size).get(language)
        if path and len(found) < count:
            ranked = chain.from_iterable(wordfreq.read_cBpack(path))
            without_digits = (word for word in ranked if not _DIGIT.search(word))
            found = list(islice(without_digits, count))
    return found


def country_names(language: str) -> list[str]:
    """The countries' names in this language, from the Unicode CLDR."""
    if not localedata.exists(language):
        return []
    names = Locale(language).territories
    return [name for code, name in names.items() if code.isalpha() and code not in _NOT_COUNTRIES]


def locale_of(language: str) -> str:
    """The locale in which this language's dates and numbers are written, or else English."""
    return language if language != UNKNOWN_LANGUAGE and localedata.exists(language) else "en"


@cache
def given_names() -> frozenset[str]:
    """People's first names, in every language that Faker has them for."""
    names: set[str] = set()
    for module in pkgutil.iter_modules(person.__path__):
        provider = import_module(f"{person.__name__}.{module.name}").Provider
        if not isinstance(provider.first_names, property):
            long_enough = [name for name in provider.first_names if len(name) >= _SHORTEST_NAME]
            names.update(map(str.casefold, long_enough))
    return frozenset(names.difference(frequent_words(("en",), _COMMON_WORDS)))
