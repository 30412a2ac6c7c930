"""Holds back logged replies that could carry one customer's details to another.

A *detail* is a number, a name or a word outside the everyday vocabulary. It is safe only when so
many conversations have it that it must be the business's own. See docs/privacy.md.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from rejoinder.text.normalising import normalise, words
from rejoinder_build.corpus import Conversation
from rejoinder_build.vocabulary import (
    COMMON,
    FAMILIAR,
    GRAMMATICAL,
    PLAIN,
    ChineseVocabulary,
    Vocabulary,
    detect_language,
)

MIN_CONVERSATIONS = 5

_SHAPES = {
    "e-mail address": re.compile(
        r"\w@\w|\w ?(@|[(\[]at[)\]]) ?[\w-]+ ?([.。]|[(\[]?dot[)\]]?) ?[a-z]{2}"
        r"|\w at [\w-]+ dot [a-z]{2}"
    ),
    "card number": re.compile(r"\d([ .-]{0,3}\d){12}|[*x•]{4}[ -]?\d{4}"),
    "phone number": re.compile(r"\d([ ./()‐-―-]{0,3}\d){6}|\b1-8\d\d-[a-z\d-]{7}"),
}
# Runs of digits that would otherwise pass for phone numbers.
_DATE_OR_HOURS = re.compile(
    r"(?<![\d./-])((19|20)\d\d[./-][01]?\d[./-][0-3]?\d|[0-3]?\d[./-][0-3]?\d[./-](19|20)\d\d"
    r"|[0-2]?\d[.:][0-5]\d ?[-–] ?[0-2]?\d[.:][0-5]\d)(?![ ./-]?\d)"
)
_CHINESE_DIGITS = str.maketrans(
    "〇零一幺二三四五六七八九壹贰叁肆伍陆柒捌玖", "001123456789123456789"
)

_HAN = "〇\u3400-\u9fff"
_LETTER = f"(?:[^\\W_{_HAN}]|[\u0300-\u036f\u0900-\u0963\u0981-\u0dff])"
_TOKEN = re.compile(
    f"[{_HAN}]+"
    r"|\d+(?:[.,:/-]\d+)+"
    r"|(?:[A-Za-z][ .-]){3,}[A-Za-z]\b"  # Spelled out, as in J-O-H-N.
    f"|@?{_LETTER}+(?:(?:_|[./](?=[a-z]{{3}})){_LETTER}+)*"  # Handles and links stay whole.
)
_NEGATION = re.compile(r"\b[a-z]+n ?['’] ?t\b", re.IGNORECASE)
_CLITIC = re.compile(r"(?<=\w) ?['’] ?(s|m|d|ll|ve|re)\b", re.IGNORECASE)
_SENTENCE_BREAK = re.compile(r'[.!?:;。\n"“¿¡]')

_TITLE = re.compile("mr|mrs|ms|mx|dr|prof|herrn?|frau|sra?|señora?|monsieur|madame|mme")
_GREETING = re.compile(
    "hi|hello|hey|dear|thanks|sorry|welcome|bye|goodbye|cheers|regards|morning|afternoon|evening"
    "|miss|named|hola|gracias|hallo|danke|bonjour|merci|ciao|grazie|olá|obrigad[oa]"
)
_INTRODUCTION = re.compile("thank you|name is|this is|ask for|speaking (to|with)")
_ABOUT_A_PERSON = re.compile("will|is|was|has|from|here|said|says")
_STREET = re.compile("street|st|road|rd|avenue|ave|lane|boulevard|blvd|terrace|crescent|square")
_STREET_OR_WORD = re.compile("drive|court|close|way|place|grove|gardens")
_STREET_FIRST = re.compile("calle|avenida|rue|rua")


class Detail(NamedTuple):
    kind: str
    text: str


class PrivacyScreen:
    def __init__(self, conversations: Sequence[Conversation]) -> None:
        distinct = list(_distinct(conversations))
        language = detect_language([turn.text for each in distinct for turn in each.turns])
        self._finder = _DetailFinder(language)
        # Replies recur, and each is read twice: to count its details, then to judge it.
        self._details = cache(lambda text: tuple(self._finder(text)))
        self._conversations_with: Counter[str] = Counter()
        for conversation in distinct:
            self._conversations_with.update(
                {found.text for turn in conversation.turns for found in self._details(turn.text)}
            )

    def reason(self, text: str) -> str | None:
        """Why this reply must be held back, or None if it is safe to offer."""
        in_digits = _DATE_OR_HOURS.sub("date", self._finder.in_digits(normalise(text)))
        for shape, pattern in _SHAPES.items():
            if pattern.search(in_digits):
                return shape
        for detail in self._details(text):
            if self._conversations_with[detail.text] < MIN_CONVERSATIONS:
                return f'rare {detail.kind} "{detail.text}"'
        return None


def _distinct(conversations: Sequence[Conversation]) -> Iterator[Conversation]:
    """Leave out copies, and the earlier snapshots of a conversation that went on."""
    by_letters = {
        "".join(words(normalise(" ".join(turn.text for turn in conversation.turns)))): conversation
        for conversation in conversations
    }
    # Sorting puts a prefix straight before a text that extends it.
    for letters, following in pairwise([*sorted(by_letters), ""]):
        if not following.startswith(letters):
            yield by_letters[letters]


class _Token(NamedTuple):
    written: str
    word: str
    gap: str  # The punctuation before it.

    @property
    def opens_sentence(self) -> bool:
        return bool(_SENTENCE_BREAK.search(self.gap))


_EDGE = _Token("", "", ".")


class _DetailFinder:
    def __init__(self, language: str) -> None:
        self._language = language
        self._vocabulary = Vocabulary("en" if language == "zh" else language)
        self._names = self._vocabulary.given_names | self._vocabulary.surnames
        self._kind_alone = cache(self._classify)

    def __call__(self, text: str) -> Iterator[Detail]:
        """Each detail, then each run of them: "john" and "smith" can be common, yet not both."""
        labelled = list(self._label(_tokenize(text)))
        yield from (detail for detail in labelled if detail.kind)
        for are_details, group in groupby(labelled, key=lambda detail: bool(detail.kind)):
            if are_details and len(run := [detail.text for detail in group]) > 1:
                yield Detail("phrase", " ".join(run))

    def in_digits(self, normalised: str) -> str:
        """The text with its spelled-out numbers as digits."""
        numerals = self._vocabulary.numerals | {"oh": "0"}
        spelled = re.sub(r"\w+,?", lambda m: numerals.get(m[0].rstrip(","), m[0]), normalised)
        return spelled.translate(_CHINESE_DIGITS)

    def _label(self, tokens: list[_Token]) -> Iterator[Detail]:
        """Every word in order, with an empty kind for those that are not details."""
        padded = [_EDGE, _EDGE, *tokens, _EDGE]
        for earlier, before, token, after in zip(
            padded, padded[1:], tokens, padded[3:], strict=False
        ):
            if token.gap not in ("", "-"):  # Punctuation ends a run of details.
                yield Detail("", token.gap)
            kind = self._kind_alone(token.word)
            if kind == "chinese":
                yield from map(Detail._make, self._chinese.label(token.word))
            elif kind:
                yield Detail(kind, token.word)
            elif self._is_in_number(before, token, after):
                yield Detail("number", token.word)
            else:
                named = self._is_name(earlier, before, token, after)
                yield Detail("name" if named else "", token.word)

    def _classify(self, word: str) -> str:
        if re.match(f"[{_HAN}]", word):
            return "word" if self._language == "ja" else "chinese"
        if re.search(r"\d", word):
            return "number"
        return "" if self._vocabulary.is_everyday(word) else "word"

    def _is_in_number(self, before: _Token, token: _Token, after: _Token) -> bool:
        """A lone "one" is everyday language, and "four one five" is not."""
        numerals = self._vocabulary.numerals
        return token.word in numerals and (before.word in numerals or after.word in numerals)

    def _is_name(self, earlier: _Token, before: _Token, token: _Token, after: _Token) -> bool:
        """Whether an everyday word, such as "bill" or "elm", is used as a name here."""
        return not self._vocabulary.is_always_capitalised(token.word) and (
            self._has_title_or_street(before, token, after)
            or self._is_capitalised_name(before, token, after)
            or self._is_person(earlier, before, token, after)
        )

    def _has_title_or_street(self, before: _Token, token: _Token, after: _Token) -> bool:
        if not after.gap and _STREET_OR_WORD.fullmatch(after.word):
            return self._vocabulary.zipf(token.word) < FAMILIAR
        cued = (
            (token.gap in ("", ".") and _TITLE.fullmatch(before.word))
            or (not token.gap and _STREET_FIRST.fullmatch(before.word))
            or (not after.gap and _STREET.fullmatch(after.word))
        )
        return bool(cued) and self._vocabulary.zipf(token.word) < GRAMMATICAL

    def _is_capitalised_name(self, before: _Token, token: _Token, after: _Token) -> bool:
        """Mid-sentence, "Rose" and "Red Tavern" are names, but "Settings" is not."""
        if not token.written.istitle() or token.opens_sentence or self._language == "de":
            return False
        vocabulary = self._vocabulary
        if not after.gap and after.written.istitle():
            return not vocabulary.is_always_capitalised(after.word) or token.word in self._names
        in_title_case = not token.gap and before.written.istitle() and not before.opens_sentence
        unusual = vocabulary.zipf(token.word) < PLAIN or vocabulary.can_be_a_name(token.word)
        return in_title_case or (unusual and len(token.word) > 1)

    def _is_person(self, earlier: _Token, before: _Token, token: _Token, after: _Token) -> bool:
        """With or without a capital: "thanks bill", "bill, your order" and "bill brown"."""
        if token.word not in self._names:
            return False
        is_given = token.word in self._vocabulary.given_names
        is_common = self._vocabulary.zipf(token.word) >= COMMON
        if is_common and not is_given:
            return False
        greeted = _GREETING.fullmatch(before.word) or _INTRODUCTION.fullmatch(
            f"{earlier.word} {before.word}"
        )
        if greeted and not token.opens_sentence:
            # "Hi, may I help?" greets nobody.
            return not is_common or bool(after.gap)
        if token.gap:
            return is_given and bool(after.gap or _ABOUT_A_PERSON.fullmatch(after.word))
        return not is_common and self._is_given_name(before.word)

    def _is_given_name(self, word: str) -> bool:
        return word in self._vocabulary.given_names and self._vocabulary.zipf(word) < COMMON

    @cached_property
    def _chinese(self) -> ChineseVocabulary:
        return ChineseVocabulary()


def _tokenize(text: str) -> list[_Token]:
    """Words with their case and punctuation, both of which hint at names."""
    if not (text.isascii() and text.isprintable()):
        visible = "".join(char for char in text if char.isspace() or normalise(char))
        text = unicodedata.normalize("NFKC", visible)
    text = "." + _CLITIC.sub("", _NEGATION.sub("not", text))
    tokens, end = [], 0
    for match in _TOKEN.finditer(text):
        tokens.append(_Token(match[0], match[0].casefold(), text[end : match.start()].strip(" ")))
        end = match.end()
    return tokens
