"""Decides which logged statements have been replaced, by an approved one or by a later one."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise
from math import comb
from typing import NamedTuple

from rejoinder_build.readers.screening.statements import Occurrence, Statement, StatementIndex

LEAST_USES = 3  # A sentence counts as repeated from this many uses.
# With fewer customers, the privacy rule would leave no new wording to offer in the old one's place.
LEAST_CUSTOMERS = 5

# Thresholds of `Statement.question_similarity`.
_SAME_QUESTIONS = 0.55
_LIKE_QUESTIONS = 0.3
_LEAST_SHARED_STEMS = 0.3  # as a share of all the stems of two sentences

_LEAST_SPAN = 24 * 3600  # seconds from the old wording's first use to the new one's last
_SIGNIFICANCE = 0.01  # the chance of so clean a change, if agents picked a wording at random
# Some agents go on with the old wording after a change. Such late uses are limited in number, as a
# share of all the old wording's uses, and as a share of the new wording's uses after the change.
_MOST_LATE = 20
_OLD_USES_PER_LATE_USE = 3
_LATE_USES_PER_NEW_USE = 0.25


class Replacement(NamedTuple):
    old: Statement
    new: Statement
    cause: str  # as a summary words it


def contradicted(logged: list[Statement], approved: list[Statement]) -> Iterator[Replacement]:
    """The logged statements that an approved one contradicts."""
    if not approved:
        return
    index = StatementIndex(approved)
    for old in logged:
        if not old.values and len(old.uses) < LEAST_USES:
            continue
        near = index.near(old)
        # One answer may give the price of a small item, and another that of a large one.
        if old.values and any(set(old.values) <= set(other.values) for other in near):
            continue
        for new in near:
            if _contradicts(new, old):
                yield Replacement(old, new, f"contradicted by the approved {new.text!r}")
                break


def superseded(logged: list[Statement]) -> Iterator[Replacement]:
    """The statements whose place a later one took. The order of rows never stands in for dates."""
    times = {statement: _times(statement) for statement in logged}
    dated = [statement for statement in logged if len(times[statement]) >= LEAST_USES]
    index = StatementIndex(dated)
    frame_times: dict[str, list[float]] = {}
    for frame in {statement.frame for statement in dated}:
        frame_times[frame] = []
        for statement in index.with_frame(frame):
            frame_times[frame] += times[statement]
        frame_times[frame].sort()

    # A frame whose value differs from one customer to the next has no one value at any time.
    steady = {each for each in dated if _comes_in_runs(times[each], frame_times[each.frame])}
    for old in dated:
        if old not in steady:
            continue
        successors = []
        for new in index.near(old):
            if new in steady and _took_over(times[old], times[new]) and _changes(old, new):
                successors.append(new)
        if successors:
            latest = max(successors, key=lambda successor: times[successor][-1])
            yield Replacement(old, latest, f"outdated: {old.text!r}, now {latest.text!r}")


def restates(use: Occurrence, old: Statement) -> bool:
    """Whether a logged sentence gives the old statement's amount for the same thing."""
    said = Statement(use.sentence, uses=[use])
    if said.fact == old.fact and old.is_self_contained:
        return True
    if said.is_negated != old.is_negated or said.names - old.names or use.is_after_look_up:
        return False
    measures = said.quantities.keys() & old.quantities.keys()
    shares_an_amount = any(said.quantities[each] & old.quantities[each] for each in measures)
    if not shares_an_amount or said.is_of_another_thing(old):
        return False
    return said.question_similarity(old) >= _LIKE_QUESTIONS


def _contradicts(approved: Statement, logged: Statement) -> bool:
    """They differ only in a value, or answer like questions and differ in a "not" or an amount."""
    if approved.is_of_another_thing(logged):
        return False
    similarity = approved.question_similarity(logged)
    if approved.frame == logged.frame:
        return similarity >= _LIKE_QUESTIONS or logged.is_self_contained
    has_other_names = approved.names and logged.names and approved.names != logged.names
    if has_other_names or logged.uses[0].is_after_look_up:
        return False
    if approved.is_negated != logged.is_negated:
        return similarity >= _LIKE_QUESTIONS and approved.stems == logged.stems
    if not _differ_in_an_amount(approved, logged):
        return False
    least_similarity = _LIKE_QUESTIONS if approved.stems & logged.stems else _SAME_QUESTIONS
    if similarity >= least_similarity:
        return True
    return logged.is_self_contained and approved.stems == logged.stems


def _differ_in_an_amount(one: Statement, other: Statement) -> bool:
    measures = one.quantities.keys() & other.quantities.keys()
    return any(one.quantities[each].isdisjoint(other.quantities[each]) for each in measures)


def _times(statement: Statement) -> list[float]:
    return sorted(use.time for use in statement.uses if use.conversation.times)


def _comes_in_runs(own_times: list[float], frame_times: list[float]) -> bool:
    """Whether at least half of a statement's uses follow one with the same values in its frame."""
    positions = [bisect_left(frame_times, time) for time in own_times]
    gaps = [later - earlier for earlier, later in pairwise(positions)]
    adjacent = [gap for gap in gaps if gap <= 1]
    return len(adjacent) >= len(gaps) / 2


def _took_over(old: list[float], new: list[float]) -> bool:
    """Whether, by their times, the old wording all but stopped and the new one went on after it."""
    if new[-1] - old[0] < _LEAST_SPAN:
        return False
    new = new[bisect_left(new, old[0]) :]  # Earlier uses do not count, as a fact can change back.
    most_late = min(len(old) // _OLD_USES_PER_LATE_USE, _MOST_LATE)
    for late in range(most_late + 1):
        changed_at = old[-1 - late]
        new_since = len(new) - bisect_right(new, changed_at)
        if new_since < LEAST_USES or late > _LATE_USES_PER_NEW_USE * new_since:
            continue
        tests_made = late + 1
        if _chance_of_so_few(late, new_since, len(old), len(new)) <= _SIGNIFICANCE / tests_made:
            return True
    return False


def _chance_of_so_few(old_since: int, new_since: int, old_total: int, new_total: int) -> float:
    """Fisher's exact test: the chance that so few of the last uses would be old ones."""
    last = old_since + new_since
    ways = sum(comb(old_total, old) * comb(new_total, last - old) for old in range(old_since + 1))
    return ways / comb(old_total + new_total, last)


def _changes(old: Statement, new: Statement) -> bool:
    """Whether the new statement says something else of the same thing.

    Either they differ only in a value, or they answer the same questions and differ in a value, a
    name, a negation or one word.
    """
    if old.is_of_another_thing(new):
        return False
    if old.frame == new.frame:
        return old.values != new.values
    if new.customers < LEAST_CUSTOMERS or old.question_similarity(new) < _SAME_QUESTIONS:
        return False
    has_same_details = set(old.values) == set(new.values) and old.names == new.names
    if has_same_details and old.is_negated == new.is_negated:
        return _differ_in_one_word(old.frame.split(), new.frame.split())
    has_same_measure = any(measure and measure in new.quantities for measure in old.quantities)
    shared = old.stems & new.stems
    return has_same_measure or len(shared) >= _LEAST_SHARED_STEMS * len(old.stems | new.stems)


def _differ_in_one_word(old: list[str], new: list[str]) -> bool:
    """In any language, that word may be a number, a day or a colour."""
    if len(old) != len(new):
        return False
    changed = [word for word, other in zip(old, new, strict=True) if word != other]
    return len(changed) == 1
