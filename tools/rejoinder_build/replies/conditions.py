"""Learns when a reply may be offered: after which results, mentions and earlier turns."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from rejoinder.release.rules import Fact
from rejoinder.text.normalising import normalise
from rejoinder.text.objections import Objection, objection_in
from rejoinder.text.spans import Words
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.templates import OPEN_VALUES, SLOT, Template, frame_of
from rejoinder_build.replies.uses import Use
from rejoinder_build.vocabulary import frequent_words

_ALWAYS = 0.98  # of a reply's uses: agents make mistakes too
_NEARLY_ALWAYS = 0.93  # will do where the other values hardly ever lead to the reply
_MOSTLY = 0.8
_AS_GOOD = 1.25  # a plainer condition may let this many times as many calls through
_MOST_LET_THROUGH = 0.8  # a condition that rules out fewer calls than a fifth says too little
_CHANCE = 0.05
_GRAMMAR_WORDS = 150
_VALUE_WORDS = 3
_REPEATED_SHARE = 0.01

Clause = tuple[Fact, ...]  # one of them must hold


class ResultConditions:
    """Finds the facts about tool results that hold whenever a reply is sent, but not otherwise."""

    def __init__(self, uses: Sequence[Use]) -> None:
        states = Counter(use.facts for use in uses)
        self._calls = np.array([*states.values()])
        self._states_with: defaultdict[Fact, list[int]] = defaultdict(list)
        for number, facts in enumerate(states):
            for fact in facts:
                self._states_with[fact].append(number)

    def of(self, uses: Sequence[Use]) -> list[Clause]:
        """Greedily, the clause that rules out most of the calls that the others let through."""
        if len({use.customer for use in uses}) < MIN_CUSTOMERS:
            return []
        candidates = {
            clause: self._holds(clause) for clause in sorted(self._clauses(uses), key=_precedence)
        }
        chosen, calls = [], self._calls
        while candidates:
            shares = {each: calls[holds].sum() / calls.sum() for each, holds in candidates.items()}
            least = min(shares.values())
            enough = max(least, min(_AS_GOOD * least, _MOST_LET_THROUGH))
            clause, share = next(each for each in shares.items() if each[1] <= enough)
            if share > _MOST_LET_THROUGH or share ** len(uses) > _CHANCE:
                break
            chosen.append(clause)
            calls = calls * candidates.pop(clause)
        return chosen

    def _clauses(self, uses: Sequence[Use]) -> Iterator[Clause]:
        counts = Counter(fact for use in uses for fact in use.facts)
        values: defaultdict[tuple[str, str], dict[Fact, float]] = defaultdict(dict)
        for fact, count in counts.items():
            if (
                count < MIN_CUSTOMERS
                or len({u.customer for u in uses if fact in u.facts}) < MIN_CUSTOMERS
            ):
                continue
            if count >= _ALWAYS * len(uses):
                yield (fact,)
            elif fact.test == "is":
                values[fact[:2]][fact] = count / self._calls[self._states_with[fact]].sum()
        for rates in values.values():  # "Sorry" may follow either `lost` or `delayed`
            usual = [fact for fact, rate in rates.items() if rate >= 0.1 * max(rates.values())]
            if (
                sum(counts[fact] for fact in usual) >= _NEARLY_ALWAYS * len(uses)
                and self._calls[self._holds(usual)].sum()
                <= _MOST_LET_THROUGH
                * self._calls[self._holds([Fact(*usual[0][:2], "exists")])].sum()
            ):
                yield tuple(sorted(usual))

    def _holds(self, clause: Sequence[Fact]) -> NDArray[np.bool_]:
        holds = np.zeros(len(self._calls), np.bool_)
        for fact in clause:
            holds[self._states_with[fact]] = True
        return holds


def _precedence(clause: Clause) -> tuple[object, ...]:
    """Among clauses that do about as well, a status is likelier to be the cause than a word is."""
    scope, _, test, words = clause[0]
    return ("is", "exists", "has").index(test), len(clause), scope != "latest", -len(words), clause


class MentionConditions:
    """Finds the values that are still in a template as words: the John of "Okay John".

    Such a reply is offered only in a conversation that has brought those words up.
    """

    def __init__(self, uses: Sequence[Use], language: str) -> None:
        self._grammar = frozenset(frequent_words(language, _GRAMMAR_WORDS))
        self._values: defaultdict[int, set[Words]] = defaultdict(set)
        said = Counter(word for use in uses for word in use.names if word.isalpha())
        copied = Counter(word for use in uses for word in use.names & use.mentioned)
        # Names that turn up in a reply almost only after they turned up in its conversation.
        self._personal = {word for word, count in said.items() if copied[word] >= _MOSTLY * count}
        for use in uses:
            frame = frame_of(use.words, use.slots)
            for setting, value in self._runs(frame, use.mentioned | use.names):
                if len(values := self._values[setting]) < OPEN_VALUES:
                    values.add(value)

    def of(self, template: Template) -> list[Clause]:
        def mostly(found: Counter[str]) -> set[str]:
            return {w for w in template.frame if found[w] >= _MOSTLY * len(template.uses)}

        names = mostly(Counter(word for use in template.uses for word in use.names))
        copied = mostly(Counter(word for use in template.uses for word in use.mentioned))
        words = names & (copied | self._personal)
        for setting, value in self._runs(template.frame, names | copied):
            if len(self._values[setting]) >= OPEN_VALUES:
                words.update(value)
        return [(Fact("mentioned", "", "has", word),) for word in sorted(words)]

    def _runs(self, frame: Words, suspects: Collection[str]) -> Iterator[tuple[int, Words]]:
        """Each short run of suspect words, with a hash of the words around it."""
        for first in range(len(frame)):
            for stop in range(first + 1, min(first + _VALUE_WORDS, len(frame)) + 1):
                if frame[stop - 1] not in suspects or frame[stop - 1] in self._grammar:
                    break
                if any(word != SLOT for word in frame[:first] + frame[stop:]):
                    yield hash((frame[:first], frame[stop:])), frame[first:stop]


def is_repeated(uses: Sequence[Use]) -> bool:
    repeated = sum(use.last_reply == use.turn.text for use in uses)
    return repeated > max(_REPEATED_SHARE * len(uses), 1)


def is_follow_up(uses: Sequence[Use]) -> bool:
    before = {use.last_reply for use in uses}
    return len(uses) >= MIN_CUSTOMERS and len(before) == 1 and None not in before


def objections_never_met(uses: Sequence[Use]) -> tuple[Objection, ...]:
    """A reply that can open a conversation meets all: "it doesn't fit" may be a new request."""
    if len(uses) < MIN_CUSTOMERS or any(use.last_reply is None for use in uses):
        return ()
    met = {objection_in(normalise(use.last_message)) for use in uses}
    return tuple(objection for objection in get_args(Objection) if objection not in met)
