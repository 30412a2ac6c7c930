"""The sentences that replies keep repeating, and what two of them must share to state one fact.

Sentences are compared by their words and values, and not by their meaning.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from rejoinder.text.normalising import UNSPACED, normalise, word_set
from rejoinder.text.signatures import after_salutation, is_courtesy
from rejoinder.text.splitting import sentences_by_line
from rejoinder_build.corpus import Conversation

Fact = tuple[str, tuple[str, ...]]  # a sentence with `#` for each value, and those values

_NUMBER_WORDS = {
    "two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7", "eight": "8",
    "nine": "9", "ten": "10", "eleven": "11", "twelve": "12", "fourteen": "14", "fifteen": "15",
    "twenty": "20", "thirty": "30", "forty": "40", "fifty": "50", "sixty": "60", "ninety": "90",
}  # fmt: skip
_VALUE = re.compile(
    r"(?:https?://|www\.)\S*\w"
    r"|(?<![\w.+-])[\w.+-]++@[\w.-]*\w"
    r"|\d++(?:[.,:]\d++)*+"
    rf"|\b(?:{'|'.join(_NUMBER_WORDS)})\b"
)
# A unit is a symbol, or the first three letters of the word after a number.
_UNIT = re.compile(
    rf"[ -]?(?:(?:business|working|calendar) )?([%€$£¥]|[{UNSPACED}]|[^\W\d]{{1,3}})"
)
_CURRENCIES = {"€": "eur", "$": "dol", "£": "pou", "usd": "dol", "gbp": "pou", "%": "per"}
_CLOCK = re.compile(r"\d\d?:\d\d")
_PERIODS = frozenset(("day", "wee", "mon", "yea", "hou"))
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+")
# A stem is a word's first five letters or, in a script with no spaces, any two characters.
_STEM = re.compile(rf"(?=([{UNSPACED}]{{2}}))|\b([^\W\d_{UNSPACED}]{{4,5}})")
_STOP_STEMS = word_set(
    """this that these those with from have will would could shoul your what when where which there
    they them then than about pleas thank hello just also does been were much many withi days weeks
    month hours euros dolla"""
)
_AMOUNT_STEMS = word_set("cost costs take takes price total comes koste dauer cuest coûte")
_SHORTEST_STATEMENT = 6  # characters
_LONGEST_QUESTION = 300  # Only this many characters of a question are read.
_USES_READ = 40  # A statement with more uses is judged by a sample of them.

# The share of a statement's questions that must have a stem, for it to be a search key, and for
# it to name the statement's subject.
_KEY_SHARE = 0.5
_SUBJECT_SHARE = 0.6
# Questions that are this alike, but for this many stems, differ in their subject.
_CLOSE_QUESTIONS = 0.45
_MOST_SUBJECT_STEMS = 2

_MOST_SHARING_A_KEY = 300  # A key that more statements have tells nothing.
_NEAREST = 10


def sentences_in(reply: str) -> list[str]:
    """The reply's sentences that are no questions, capitalised and without their full stops.

    The greeting goes, because it would make the first sentence differ for each customer.
    """
    first_word = reply.partition(" ")[0]
    text = after_salutation(reply) if _may_greet(first_word) else reply
    sentences = []
    for written in sentences_by_line(text):
        sentence = written.strip().rstrip(".!。！")
        if len(sentence) >= _SHORTEST_STATEMENT and sentence[-1] not in "?？":
            sentences.append(sentence[0].upper() + sentence[1:])
    return sentences


def _is_negated(text: str) -> bool:
    from rejoinder.text.acts import does  # It loads numpy, which `--help` can do without.

    return does("negated", text)


@lru_cache(maxsize=4096)
def _may_greet(first_word: str) -> bool:
    """A quick, cached test that spares most replies the search for a salutation."""
    return is_courtesy(first_word) or is_courtesy(f"{first_word} morning,")


@lru_cache(maxsize=2**16)
def stems_of(text: str) -> frozenset[str]:
    stems = frozenset(pair or start for pair, start in _STEM.findall(normalise(text)))
    return stems - _STOP_STEMS


def values_in(text: str) -> tuple[str, ...]:
    """The numbers, links and mail addresses in the text."""
    return tuple(_NUMBER_WORDS.get(value, value) for value in _VALUE.findall(text.lower()))


class Occurrence(NamedTuple):
    """One use of a sentence in the logs."""

    conversation: Conversation
    position: int
    sentence: str  # as `sentences_in` gives it

    @property
    def time(self) -> float:
        return self.conversation.times[self.position]

    @property
    def question(self) -> str:
        """The user's last message before it."""
        for turn in reversed(self.conversation.heard_before(self.position)):
            if turn.role == "user":
                return turn.text
        return ""

    @property
    def is_after_look_up(self) -> bool:
        return any(turn.role == "tool" for turn in self.conversation.heard_before(self.position))

    def has_heard(self, values: tuple[str, ...], names: frozenset[str]) -> bool:
        """Whether the customer, a tool or a variable gave any of these."""
        texts = [turn.text for turn in self.conversation.heard_before(self.position)]
        texts += self.conversation.variables.values()
        heard = " ".join(texts).lower()
        if any(name.lower() in heard for name in names):
            return True
        if not any(value in heard for value in values):  # This is much quicker than the pattern.
            return False
        return not set(values).isdisjoint(values_in(heard))


@dataclass(eq=False)
class Statement:
    """A sentence of an approved answer, with its examples, or of the logs, with its uses."""

    text: str
    examples: Sequence[str] = ()
    uses: list[Occurrence] = field(default_factory=list)

    @cached_property
    def customers(self) -> int:
        return len({use.conversation.customer or id(use.conversation) for use in self.uses})

    def is_general(self) -> bool:
        """Whether it holds for anyone, and does not mostly repeat its conversation or a look-up."""
        sample = _sampled(self.uses)
        repeating = []
        if self.values or self.names:
            repeating = [use for use in sample if use.has_heard(self.values, self.names)]
        looked_up = []
        if not self.values:
            looked_up = [use for use in sample if use.is_after_look_up]
        return max(len(repeating), len(looked_up)) < len(sample) / 2

    @cached_property
    def frame(self) -> str:
        """The text with `#` for each value, which stays the same when only a value changes."""
        return _VALUE.sub("#", normalise(self.text))

    @property
    def fact(self) -> Fact:
        return self.frame, self.values

    @cached_property
    def values(self) -> tuple[str, ...]:
        return values_in(self.text)

    @cached_property
    def quantities(self) -> dict[str, set[str]]:
        """Its values with their units, by what they measure. Days and weeks both measure time."""
        found: dict[str, set[str]] = {}
        for value in _VALUE.finditer(normalise(self.text)):
            unit = _unit_of(value)
            measure = "time" if unit in _PERIODS else unit
            amount = _NUMBER_WORDS.get(value[0], value[0])
            found.setdefault(measure, set()).add(f"{amount} {unit}")
        return found

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(_NAME.findall(self.text))

    @cached_property
    def is_negated(self) -> bool:
        return _is_negated(self.text)

    @cached_property
    def stems(self) -> frozenset[str]:
        """Its stems without negations, so that a sentence and its opposite have the same ones."""
        return frozenset(stem for stem in stems_of(self.frame) if not _is_negated(stem))

    @property
    def is_self_contained(self) -> bool:
        """Whether it says what it is about, which "It costs 5 euros" leaves to the question."""
        return bool(self.stems - _AMOUNT_STEMS)

    @cached_property
    def asked(self) -> dict[str, float]:
        """For each stem, the share of the statement's questions that have it."""
        questions = self.examples or [use.question for use in _sampled(self.uses)]
        counts: Counter[str] = Counter()
        for question in questions:
            counts.update(stems_of(question[:_LONGEST_QUESTION]))
        return {stem: count / len(questions) for stem, count in counts.items()}

    @cached_property
    def keys(self) -> list[str]:
        """What another wording of its fact may share: a frame, a stem, or a measure and a topic."""
        keys = [self.frame, *sorted(self.stems)]
        topics = sorted(stem for stem, share in self.asked.items() if share >= _KEY_SHARE)
        for measure in self.quantities:
            keys += [f"{measure} {topic}" for topic in topics]
        return keys

    def question_similarity(self, other: "Statement") -> float:
        """The cosine between the stems of the two statements' questions."""
        product = sum(share * other.asked.get(stem, 0) for stem, share in self.asked.items())
        if not product:
            return 0.0
        return product / math.hypot(*self.asked.values()) / math.hypot(*other.asked.values())

    def is_of_another_thing(self, other: "Statement") -> bool:
        """Whether the subjects differ, as with the price of a lamp and the price of a vase."""
        own = self._subject_beside(other)
        others = other._subject_beside(self)
        names_its_subject = own & self.stems or others & other.stems
        if names_its_subject and self.asked and other.asked:
            return True
        if not (own and others):
            return False
        differ_little = max(len(own), len(others)) <= _MOST_SUBJECT_STEMS
        is_close = differ_little and self.question_similarity(other) >= _CLOSE_QUESTIONS
        return is_close or not self.is_self_contained

    def _subject_beside(self, other: "Statement") -> set[str]:
        """The stems that most of its questions have, and that the other has nowhere."""
        usual = {stem for stem, share in self.asked.items() if share > _SUBJECT_SHARE}
        return usual - other.stems - other.asked.keys()


def _unit_of(value: re.Match[str]) -> str:
    if _CLOCK.fullmatch(value[0]):
        return "clock"
    before = value.string[value.start() - 1 : value.start()]
    if before in _CURRENCIES:
        return _CURRENCIES[before]
    after = _UNIT.match(value.string, value.end())
    return _CURRENCIES.get(after[1], after[1]) if after else ""


def _sampled(uses: list[Occurrence]) -> list[Occurrence]:
    step = 1 + len(uses) // _USES_READ
    return uses[::step]


class StatementIndex:
    """Finds the few statements that share most keys with one, without comparing every pair."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self._by_key: dict[str, list[Statement]] = {}
        for statement in statements:
            for key in statement.keys:
                self._by_key.setdefault(key, []).append(statement)

    def with_frame(self, frame: str) -> list[Statement]:
        return self._by_key.get(frame, [])

    def near(self, statement: Statement) -> list[Statement]:
        shared: Counter[Statement] = Counter()
        for key in statement.keys:
            sharing = self._by_key.get(key, ())
            if len(sharing) <= _MOST_SHARING_A_KEY:
                shared.update(sharing)
        nearest = shared.most_common(_NEAREST + 1)  # The statement itself may be among them.
        return [other for other, _ in nearest if other is not statement]
