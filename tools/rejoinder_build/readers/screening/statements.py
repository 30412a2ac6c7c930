"""A sentence that replies keep repeating, and whether two of them speak of one fact."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from rejoinder.text.normalising import UNSPACED, normalise, word_set
from rejoinder.text.signatures import after_salutation, is_courtesy
from rejoinder.text.splitting import sentences_by_line
from rejoinder_build.corpus import Conversation

Fact = tuple[str, tuple[str, ...]]  # a frame, and the values in it

_NUMBER_WORDS = {
    word: str(number)
    for numbers, words in (
        (range(2, 13), "two three four five six seven eight nine ten eleven twelve"),
        (
            (14, 15, 20, 30, 40, 50, 60, 90),
            "fourteen fifteen twenty thirty forty fifty sixty ninety",
        ),
    )
    for number, word in zip(numbers, words.split(), strict=True)
}
_VALUE = re.compile(
    rf"(?:https?://|www\.)\S*\w|(?<![\w.+-])[\w.+-]++@[\w.-]*\w|\d++(?:[.,:]\d++)*+|\b(?:{'|'.join(_NUMBER_WORDS)})\b"
)
_UNIT = re.compile(
    rf"[ -]?(?:(?:business|working|calendar) )?([%€$£¥]|[{UNSPACED}]|[^\W\d]{{1,3}})"
)
_CURRENCIES = {"€": "eur", "$": "dol", "£": "pou", "usd": "dol", "gbp": "pou", "%": "per"}
_CLOCK = re.compile(r"\d\d?:\d\d")
_PERIODS = frozenset(("day", "wee", "mon", "yea", "hou"))
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+")
_STEM = re.compile(rf"(?=([{UNSPACED}]{{2}}))|\b([^\W\d_{UNSPACED}]{{4,5}})")
_PLAIN = word_set(
    """this that these those with from have will would could shoul your what when where which there
    they them then than about pleas thank hello just also does been were much many withi days weeks
    month hours euros dolla"""
)
_ASKING_AMOUNTS = word_set("cost costs take takes price total comes koste dauer cuest coûte")
_LONGEST_QUESTION = 300
_USES_READ = 40


def sentences_in(reply: str) -> list[str]:
    """Those that state something, without the greeting that makes each customer's differ."""
    text = after_salutation(reply) if _may_greet(reply.partition(" ")[0]) else reply
    sentences = (each.strip().rstrip(".!。！") for each in sentences_by_line(text))
    statements = (each for each in sentences if len(each) > 5 and each[-1] not in "?？")
    return [each[0].upper() + each[1:] for each in statements]


def _is_negated(text: str) -> bool:
    from rejoinder.text.acts import does  # and so numpy, which `--help` can do without

    return does("negated", text)


@lru_cache(maxsize=4096)
def _may_greet(first_word: str) -> bool:
    """Replies start with few different words, so this spares most of them the whole test."""
    return is_courtesy(first_word) or is_courtesy(f"{first_word} morning,")


@lru_cache(maxsize=2**16)
def stems_of(text: str) -> frozenset[str]:
    return frozenset(map("".join, _STEM.findall(normalise(text)))) - _PLAIN


def values_in(text: str) -> tuple[str, ...]:
    """Numbers and addresses."""
    return tuple(_NUMBER_WORDS.get(value, value) for value in _VALUE.findall(text.lower()))


class Occurrence(NamedTuple):
    conversation: Conversation
    position: int
    sentence: str  # as it stands there, but for its first letter

    @property
    def time(self) -> float:
        return self.conversation.times[self.position]

    @property
    def question(self) -> str:
        heard = reversed(self.conversation.heard_before(self.position))
        return next((turn.text for turn in heard if turn.role == "user"), "")

    @property
    def is_after_look_up(self) -> bool:
        return any(turn.role == "tool" for turn in self.conversation.heard_before(self.position))

    def has_heard(self, values: tuple[str, ...], names: frozenset[str]) -> bool:
        """Whether the customer, a tool or a variable gave any of these."""
        turns = self.conversation.heard_before(self.position)
        heard = " ".join([*(t.text for t in turns), *self.conversation.variables.values()]).lower()
        if any(name.lower() in heard for name in names):
            return True
        return any(value in heard for value in values) and not set(values).isdisjoint(
            values_in(heard)
        )


@dataclass(eq=False)
class Statement:
    text: str
    examples: Sequence[str] = ()  # of an approved answer
    uses: list[Occurrence] = field(default_factory=list)

    @cached_property
    def customers(self) -> int:
        return len({use.conversation.customer or id(use.conversation) for use in self.uses})

    def is_standing(self) -> bool:
        """As against one that repeats what its conversation brought up, or reports a look-up."""
        some, values, names = _spread(self.uses), self.values, self.names
        heard = [use.has_heard(values, names) for use in some] if values or names else ()
        looked_up = () if values else [use.is_after_look_up for use in some]
        return 2 * max(sum(heard), sum(looked_up)) < len(some)

    @cached_property
    def frame(self) -> str:
        """What stays the same when only a value changes."""
        return _VALUE.sub("#", normalise(self.text))

    @property
    def fact(self) -> Fact:
        return self.frame, self.values

    @cached_property
    def values(self) -> tuple[str, ...]:
        return values_in(self.text)

    @cached_property
    def quantities(self) -> dict[str, set[str]]:
        """Its values by what they count. Days, weeks and months all count time."""
        found: dict[str, set[str]] = {}
        text = normalise(self.text)
        for value in _VALUE.finditer(text):
            before, after = text[value.start() - 1 : value.start()], _UNIT.match(text, value.end())
            unit = before if before in _CURRENCIES else after[1] if after else ""
            unit = "clock" if _CLOCK.fullmatch(value[0]) else _CURRENCIES.get(unit, unit)
            amount = _NUMBER_WORDS.get(value[0], value[0])
            found.setdefault("time" if unit in _PERIODS else unit, set()).add(f"{amount} {unit}")
        return found

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(_NAME.findall(self.text))

    @cached_property
    def is_negated(self) -> bool:
        return _is_negated(self.text)

    @cached_property
    def stems(self) -> frozenset[str]:
        """Those that it shares with its opposite."""
        return frozenset(stem for stem in stems_of(self.frame) if not _is_negated(stem))

    @property
    def is_self_contained(self) -> bool:
        """Whether it says what it is about, which "It costs 5 euros" leaves to the question."""
        return len(self.stems - _ASKING_AMOUNTS) > 0

    @cached_property
    def asked(self) -> dict[str, float]:
        """For each stem, the share of its questions that have it."""
        some = self.examples or [use.question for use in _spread(self.uses)]
        counts = Counter(stem for text in some for stem in stems_of(text[:_LONGEST_QUESTION]))
        return {stem: count / len(some) for stem, count in counts.items()}

    @cached_property
    def keys(self) -> list[str]:
        """What another wording of its fact would share: words, or a unit and a word asked."""
        asked = sorted(stem for stem, share in self.asked.items() if share >= 0.5)
        by_unit = [f"{unit} {stem}" for unit in self.quantities for stem in asked]
        return [self.frame, *sorted(self.stems), *by_unit]

    def likeness_of_questions(self, other: "Statement") -> float:
        shared = sum(share * other.asked.get(stem, 0) for stem, share in self.asked.items())
        return shared and shared / math.hypot(*self.asked.values()) / math.hypot(
            *other.asked.values()
        )

    def is_of_another_thing(self, other: "Statement") -> bool:
        """As the price of a lamp is beside that of a vase, or express delivery beside any other."""
        own, others = self._only_here(other), other._only_here(self)
        if (own & self.stems or others & other.stems) and self.asked and other.asked:
            return True
        # Questions that are alike but for a word or two differ in their subject.
        is_close = max(len(own), len(others)) <= 2 and self.likeness_of_questions(other) >= 0.45
        return bool(own and others) and (is_close or not self.is_self_contained)

    def _only_here(self, other: "Statement") -> set[str]:
        usual = {stem for stem, share in self.asked.items() if share > 0.6}
        return usual - other.stems - other.asked.keys()


def _spread(uses: list[Occurrence]) -> list[Occurrence]:
    return uses[:: 1 + len(uses) // _USES_READ]


class StatementIndex:
    """Finds the few statements that share most words with one, without comparing every pair."""

    _COMMON = 300  # A word that more statements have tells nothing.
    _FEW = 10

    def __init__(self, statements: Iterable[Statement]) -> None:
        self._having: dict[str, list[Statement]] = {}
        for statement in statements:
            for key in statement.keys:
                self._having.setdefault(key, []).append(statement)

    def with_frame(self, statement: Statement) -> list[Statement]:
        return self._having.get(statement.frame, [])

    def near(self, statement: Statement) -> Iterator[Statement]:
        shared = Counter[Statement]()
        for key in statement.keys:
            if len(having := self._having.get(key, ())) <= self._COMMON:
                shared.update(having)
        return (each for each, _ in shared.most_common(self._FEW + 1) if each is not statement)
