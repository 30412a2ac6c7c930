"""What is known about a language's words: which are everyday ones, names or numbers."""

import importlib
import math
import re
import statistics
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import chain, islice, pairwise

import rjieba
import wordfreq
from faker.config import AVAILABLE_LOCALES
from simplemma.strategies.dictionaries import DefaultDictionaryFactory
from spylls.hunspell import Dictionary  # type: ignore[import-untyped]
from unicode_rbnf import RbnfEngine
from wordfreq.tokens import simple_tokenize

from rejoinder.text.normalising import normalise, words

UNKNOWN_LANGUAGE = "und"

# On the Zipf scale, where 3 is once in a million words and 6 is once in a thousand.
EVERYDAY = 3.0
PLAIN = 4.0
FAMILIAR = 4.3
COMMON = 5.3
GRAMMATICAL = 5.9
_TOO_COMMON_FOR_A_NAME = 5.6

_DICTIONARIES = DefaultDictionaryFactory()  # Loads each on first use, and keeps it.
_SAMPLED_TEXTS = 500
_SCRIPTS = {"ja": "[\u3040-\u30ff]", "ko": "[\uac00-\ud7af]", "zh": "[\u3400-\u9fff]"}
# English capitalises these, so its dictionary takes them for names.
_ENGLISH_CAPITALISED = re.compile(
    "i|ok|id|tv|[ap]m|mrs?|ms|dr|pin|sms|pdf|faq|usb|url|vat|wi|fi|wifi|internet|english"
    "|(mon|tues|wednes|thurs|fri|satur|sun)days?"
    "|january|february|march|july|september|october|november|december"
)

_CHINESE_NUMBER = re.compile("[〇零一幺二两三四五六七八九十百千万亿壹贰叁肆伍陆柒捌玖拾佰仟]{2,}")
# Everyday words that look like numbers, or that the tagger takes for places.
_CHINESE_LOOKALIKE = re.compile(
    "万一|千万|一一|一两|东西|城市|外国|美丽|英雄|福利"
    "|哥哥|太阳|上市|深度|入口|关联|新鲜|中断|新建|加盟"
)
# The commonest surnames, less those that are also words on their own.
_CHINESE_SURNAME = re.compile(
    "[小老]?[王李张刘陈杨赵吴徐孙朱胡郭林罗郑梁宋唐韩冯邓曹彭肖潘袁董蒋蔡]"
)
_CHINESE_TITLE = re.compile("先生|女士|小姐|老师|经理|师傅|医生|太太|同学|阿姨|总|哥|姐")
_CHINESE_STREET = re.compile("路|街|巷|村|镇|大道|小区|花园|公寓|大厦")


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
            self._lemmas = _DICTIONARIES.get_dictionary(language)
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
            frequent = zipf >= PLAIN
            return frequent and not known_name and not _is_english_proper_noun(word)
        root = re.sub("^(un|re)(?=.{4})", "", lemma) if self.language == "en" else lemma
        frequent = max(map(self.zipf, (word, lemma, root))) >= EVERYDAY
        return frequent and not self._is_mainly_a_name(word)

    def can_be_a_name(self, word: str) -> bool:
        listed = word in self._listed_names or word.title() in self._lemmas
        return listed or self._common_lemma(word) is None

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
        if lemma is None and self.language == "en" and word.isalpha():
            return word if _english_speller().lookup(word) else None
        return lemma if lemma and lemma.islower() else None

    def _is_mainly_a_name(self, word: str) -> bool:
        """Tell "smith" from "bill": a dictionary has both in lower case."""
        zipf = self.zipf(word)
        if self.language == "en":
            return _is_english_proper_noun(word) or (
                word in self._listed_names and _behaves_like_an_english_name(word)
            )
        if word in self.places:
            return True
        if word in self.given_names:
            return zipf < _TOO_COMMON_FOR_A_NAME
        if word in self.surnames and zipf < (FAMILIAR if word in self._lemmas else COMMON):
            return True
        # German capitals say nothing, so ask English whether the noun is a proper one.
        return self.language == "de" and word not in self._lemmas and _is_english_proper_noun(word)


class ChineseVocabulary:
    """Chinese has neither spaces nor capitals, so a segmenter finds its words and tags names."""

    def __init__(self) -> None:
        self._words = Vocabulary("zh")
        self._zipf = self._words.zipf

    def label(self, run: str) -> Iterator[tuple[str, str]]:
        """(kind, word) for a run of characters. The kind of an everyday word is empty."""
        for number in _CHINESE_NUMBER.findall(run):
            if not _CHINESE_LOOKALIKE.fullmatch(number):
                yield from (("number", number), ("", ""))
        for (word, tag), (following, next_tag) in pairwise([*rjieba.tag(run), ("", "")]):
            if self._starts_name(word, tag, following, next_tag):
                yield "name", word + following
            elif self._is_name(word, tag):
                yield "name", word
            else:
                yield "" if self._is_everyday(word, tag) else "word", word

    def _starts_name(self, word: str, tag: str, following: str, next_tag: str) -> bool:
        """Catch the names and streets that the segmenter cuts in two."""
        if _CHINESE_STREET.fullmatch(following):
            return len(word) > 1 and self._zipf(word) < GRAMMATICAL
        if _CHINESE_SURNAME.fullmatch(word):
            return True
        if word not in self._words.surnames:
            return False
        if _CHINESE_TITLE.fullmatch(following):
            return True
        if not following or max(self._zipf(word), self._zipf(following)) >= GRAMMATICAL:
            return False
        is_given = following in self._words.given_names or next_tag.startswith(("nr", "ns"))
        return is_given or (tag == "nr" and self._zipf(word) < 4.7)

    def _is_name(self, word: str, tag: str) -> bool:
        if len(word) == 1 or _CHINESE_LOOKALIKE.fullmatch(word) or word.endswith(("您", "你")):
            return False
        if tag in ("ns", "nt", "nrt") or word in self._words.places:
            return True
        if tag.startswith("nr"):  # The tagger takes "thanks" and "customer" for people too.
            return len(word) > 2 or self._zipf(word) < FAMILIAR
        looks_named = _CHINESE_SURNAME.match(word) or _CHINESE_TITLE.fullmatch(word[1:])
        return bool(looks_named) and self._zipf(word) < EVERYDAY

    def _is_everyday(self, word: str, tag: str) -> bool:
        """The segmenter keeps set phrases whole, so judge an unlisted one by its parts."""
        if self._zipf(word) >= EVERYDAY:
            return True
        pairs = (first + second for first, second in pairwise(word))
        covered = "".join(pair for pair in pairs if self._zipf(pair) >= EVERYDAY)
        if tag.startswith("n") and not covered:
            return False
        return all(char in covered or self._zipf(char) >= 4 for char in word)


def _behaves_like_an_english_name(word: str) -> bool:
    """Words inflect and stay at home. Names seldom inflect, and are nearly as frequent abroad."""
    forms = {word.removesuffix("e") + ending for ending in ("es", "ed", "er", "ing")}
    forms = (forms | {f"{word}s", word.removesuffix("s")}) - {word}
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
def _telling_words(language: str) -> frozenset[str]:
    return frozenset(frequent_words(language, 1000))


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
