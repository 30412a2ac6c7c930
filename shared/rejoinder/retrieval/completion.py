"""The ways in which learnt rows can go on from what an agent has typed."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from rejoinder.release.sentence_model import GAPS
from rejoinder.retrieval.sentences import Sentences, as_indices
from rejoinder.text.acts import does
from rejoinder.text.drafts import Draft, as_typed, rest_after
from rejoinder.text.splitting import sentence_starts
from rejoinder.vectors import Indices

_WORD_START = re.compile(r"(?<!\S)\S")
_CLAUSE_START = re.compile(r"(?:^|(?<=[,;:.!?] ))\S")
_MOST_WORDS = 6  # of a sentence's end, that are looked for within others
_LONGEST_WORDS = 200  # characters
_BEGUN_OTHERWISE = 0.5  # what is left of a row's chance where the agent's sentence began otherwise
_RETYPED = 0.5  # the chance that an agent who has typed a macro's start means that macro


class Completion(NamedTuple):
    rows: Indices  # that may fit
    # From a filled reply and its row, the draft as it would then be. None if it does not fit.
    extend: Callable[[str, int], str | None]
    trust: float = 1.0  # the chance that the agent means any of them


def as_next_sentence(sentences: Sentences, draft: Draft, rows: Indices) -> Completion:
    def extend(reply: str, row: int) -> str | None:
        starts = sentence_starts(reply)[sentences.rows.skipped[row] :]
        if not starts:
            return None
        rest = reply[starts[0] :]
        if draft.is_repeated_by(rest):
            return None
        return draft.followed_by(rest, GAPS[sentences.rows.gaps[row]])

    return Completion(rows, extend)


def rest_of_macro(sentences: Sentences, draft: Draft) -> Completion:
    """Rows that go on from the very sentences that the agent has just finished."""
    rows = as_indices(sentences.starting_with(draft.tails))
    rows = rows[sentences.has_several[rows] & (sentences.rows.skipped[rows] == 0)]
    return Completion(rows, lambda reply, _: draft.completed_by(reply), _RETYPED)


def from_start(sentences: Sentences, draft: Draft, edited: Collection[str]) -> Completion:
    """Rows that start as the agent did. An `edited` row is no longer what the index says."""
    rows = as_indices(sentences.starting_with(draft.tails) | sentences.with_ids(edited))
    return Completion(rows, lambda reply, _: draft.completed_by(reply, sentence_starts(reply)))


def from_within(sentences: Sentences, draft: Draft) -> Iterator[Completion]:
    """Rows that have the agent's last words, however they start. More words come first."""
    begun = draft.begun
    recent = _WORD_START.finditer(begun, max(len(begun) - _LONGEST_WORDS, 0))
    starts = [word.start() for word in recent][-_MOST_WORDS:]
    for start in starts[:-1]:
        yield _entered_at(_WORD_START, sentences, draft, as_typed(begun[start:]))
    # One word does not show that the rest will fit the agent's grammar. A clause's start does.
    if starts and (starts[-1] == 0 or _ends_clause(sentences, begun[: starts[-1]])):
        yield _entered_at(_CLAUSE_START, sentences, draft, as_typed(begun[starts[-1] :]))
    if _ends_clause(sentences, begun):
        yield _as_clause(sentences, draft)


def _entered_at(
    entries: re.Pattern[str], sentences: Sentences, draft: Draft, typed: str
) -> Completion:
    def extend(reply: str, _: int) -> str | None:
        for entry in entries.finditer(reply):
            start = entry.start()
            if as_typed(entry[0]) != typed[:1]:
                continue
            rest = rest_after(typed, reply[start:])
            # "It has shipped" must not come out of "I cannot say that it has shipped".
            if rest and not does("negated", reply[:start]):
                return draft.text + rest
        return None

    return Completion(as_indices(sentences.containing(typed)), extend, _BEGUN_OTHERWISE)


def _as_clause(sentences: Sentences, draft: Draft) -> Completion:
    """Any row, as the next clause of the agent's sentence."""
    opening = as_typed(draft.begun).rstrip(", ")

    def extend(reply: str, _: int) -> str | None:
        if draft.is_repeated_by(reply) or as_typed(reply).startswith(opening):
            return None
        keeps_capital = not reply[1:2].islower()  # "I", "I'm" and "DM"
        return draft.text + (reply if keeps_capital else reply[0].lower() + reply[1:])

    return Completion(np.arange(len(sentences.shares)), extend, _BEGUN_OTHERWISE)


def _ends_clause(sentences: Sentences, text: str) -> bool:
    """Whether it ends with a comma, or is an opening such as "Okay" that agents also punctuate."""
    if not text.endswith(" "):
        return False
    opening = as_typed(text).rstrip()
    return text.endswith(", ") or any(sentences.has_start(opening + mark) for mark in ",.!")
