"""Sorts what agents wrote into meanings: the classes that the next-sentence network predicts.

A meaning is a set of wordings that say the same thing. A wording that may not be offered counts for
its nearest meaning as far as it is like that, and otherwise as "something else". So the network
also learns when an agent will write something new.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from rejoinder.release.rules import Rules
from rejoinder.vectors import Floats
from rejoinder_build.replies.groups import Group, kind_of
from rejoinder_build.replies.learning import Learnt
from rejoinder_build.replies.privacy import Metadata
from rejoinder_build.replies.wordings import Utterance, Wording

_SAME_MEANING = 0.85  # the base model's cosine from which a wording joins a meaning
# The chance that an agent would send one wording for another is a logistic curve of their cosine.
_WOULD_DO_MIDPOINT = 0.77
_WOULD_DO_SPREAD = 0.04

_SAME_GROUP_WEIGHT = 0.5  # how much a wording counts for a meaning that only shares its group
_TIE_BREAK = 1e-3  # the weight of likeness in choosing among the meanings of that group
_MOST_LEADS = 1500  # this bounds the network's size. Each group has one meaning in any case
_LEAST_PICKED_USES = 25  # a rarer wording with occasions of its own is one agent's habit
_NEIGHBOURS = 24
_LEAST_NEIGHBOUR_CHANCE = 0.01
_ROWS_AT_ONCE = 2048


class Version(NamedTuple):
    """A wording that may be offered."""

    wording: Wording
    rules: Rules
    metadata: Metadata
    # If it is only ever sent within a macro: that macro, and the number of sentences before it.
    macro: Wording | None = None
    skipped: int = 0


@dataclass(eq=False)
class Meaning:
    versions: list[Version]  # the first leads
    group: int  # shared with the meanings that do the same thing in other words
    occasions: list[Utterance] = field(default_factory=list)  # the utterances of the whole group

    @property
    def lead(self) -> Wording:
        return self.versions[0].wording


class Label(NamedTuple):
    """The meaning that a wording counts for. What is left of `weight` is "something else"."""

    meaning: int
    weight: float


class MeaningClasses:
    def __init__(self, learnt: Learnt, approved_only: bool) -> None:
        self._learnt = learnt
        self._approved_only = approved_only
        self._is_apart = cache(self._is_another_reply)
        self._is_picked = cache(_is_picked)
        offerable = [
            each for each in chain.from_iterable(learnt.groups) if not learnt.reasons[each]
        ]
        offerable.sort(key=lambda wording: -len(wording.said))
        self._may_lead = set(offerable[:_MOST_LEADS])
        self.all: list[Meaning] = []
        self._group_of: dict[Wording, int] = {}
        self._version_of: dict[Wording, Version] = {}
        self._group_numbers = count()
        for group in learnt.groups:
            self._add(group)
        self._kinds: dict[object, int] = {}
        self._lead_kinds = np.array([self._kind(meaning.lead) for meaning in self.all])
        self._lead_groups = np.array([meaning.group for meaning in self.all])
        self._leads = learnt.grouper.vectors([meaning.lead for meaning in self.all])

    def labels(self, wordings: Sequence[Wording]) -> dict[Wording, Label]:
        labels = {}
        for wording, likeness in self._likeness(wordings):
            is_in_group = self._lead_groups == self._group_of.get(wording)
            group_weights = np.where(is_in_group, _SAME_GROUP_WEIGHT, 0.0)
            weights = np.maximum(likeness, group_weights + likeness * _TIE_BREAK)
            labels[wording] = Label(int(weights.argmax()), float(weights.max()))
        for number, meaning in enumerate(self.all):
            labels |= {version.wording: Label(number, 1) for version in meaning.versions}
        return labels

    def neighbours(self, number: int) -> Iterator[dict[int, float]]:
        """For each version of a meaning, the meanings that it would do for, and how surely."""
        meaning = self.all[number]
        for _, likeness in self._likeness([version.wording for version in meaning.versions]):
            likeness[number] = 1
            neighbours = {}
            for other in np.argsort(-likeness, stable=True)[:_NEIGHBOURS].tolist():
                is_likely = likeness[other] >= _LEAST_NEIGHBOUR_CHANCE
                if is_likely and not self._is_apart(meaning.lead, self.all[other].lead):
                    neighbours[other] = float(likeness[other])
            yield neighbours

    def _add(self, group: Group) -> None:
        """In turn, each wording joins the meaning whose lead it is most like, or starts one."""
        meanings: list[Meaning] = []
        main_group = next(self._group_numbers)
        for version in self._versions(group):
            wording = version.wording
            if meaning := self._meaning_for(wording, meanings):
                meaning.versions.append(version)
            else:
                is_apart = bool(meanings) and self._is_apart(wording, meanings[0].lead)
                meaning = Meaning([version], next(self._group_numbers) if is_apart else main_group)
                meanings.append(meaning)
            self._group_of[wording] = meaning.group
        occasions: defaultdict[int, list[Utterance]] = defaultdict(list)
        for wording in group:
            number = self._group_of.setdefault(wording, main_group)
            occasions[number] += wording.said
        for meaning in meanings:
            meaning.occasions = occasions[meaning.group]
        self.all += meanings

    def _meaning_for(self, wording: Wording, meanings: Sequence[Meaning]) -> Meaning | None:
        rivals = [meaning for meaning in meanings if not self._is_apart(wording, meaning.lead)]
        if not rivals:
            return None
        grouper = self._learnt.grouper
        leads = grouper.vectors([meaning.lead for meaning in rivals])
        cosines = leads @ grouper.vectors([wording])[0]
        if cosines.max() >= _SAME_MEANING or wording not in self._may_lead:
            return rivals[int(cosines.argmax())]
        return None

    def _versions(self, group: Group) -> Iterator[Version]:
        learnt = self._learnt
        associations = learnt.associations(group)
        for wording in sorted(group, key=_order_of_preference):
            if learnt.reasons[wording]:
                continue
            if not learnt.is_sent_alone(wording):
                macro, skipped = learnt.place_in_macro(wording)
                if skipped and (whole := self._version_of.get(macro)):
                    yield Version(wording, whole.rules, whole.metadata, macro, skipped)
            elif wording.entry or not self._approved_only:
                rules = learnt.rules(wording, associations)
                metadata = learnt.metadata(wording)
                if rules is not None and metadata is not None:
                    self._version_of[wording] = Version(wording, rules, metadata)
                    yield self._version_of[wording]

    def _is_another_reply(self, wording: Wording, other: Wording) -> bool:
        """Whether two wordings are different macros, however much alike they read."""
        if wording.entry and other.entry:
            return wording.entry is not other.entry
        if wording is other or not (self._is_picked(wording) and self._is_picked(other)):
            return False
        return self._learnt.grouper.differ(wording, other, are_macros=True)

    def _likeness(self, wordings: Sequence[Wording]) -> Iterator[tuple[Wording, Floats]]:
        """For each wording, the chance that each meaning would do for it."""
        if not self.all:
            return
        for start in range(0, len(wordings), _ROWS_AT_ONCE):
            batch = wordings[start : start + _ROWS_AT_ONCE]
            cosines = self._learnt.grouper.vectors(batch) @ self._leads.T
            chances = 1 / (1 + np.exp((_WOULD_DO_MIDPOINT - cosines) / _WOULD_DO_SPREAD))
            for wording, own_chances in zip(batch, chances, strict=True):
                is_same_kind = self._lead_kinds == self._kind(wording)
                is_in_group = self._lead_groups == self._group_of.get(wording)
                yield wording, np.where(is_same_kind | is_in_group, own_chances, 0)

    def _kind(self, wording: Wording) -> int:
        """A number that wordings share if they have the same fields, negation and language."""
        kind = kind_of(wording)
        key = kind.values - {"typed"}, kind.is_negated, kind.locale
        return self._kinds.setdefault(key, len(self._kinds))


def _order_of_preference(wording: Wording) -> tuple[int, int, bool]:
    """Among equally common wordings, a complete sentence is likelier to be well written."""
    return wording.rank, -wording.customers, not wording.is_tidy


def _is_picked(wording: Wording) -> bool:
    """Whether agents send it often, and mostly by itself, as they do a macro."""
    alone = sum(said.text == said.use.turn.text for said in wording.said)
    return alone >= max(_LEAST_PICKED_USES, len(wording.said) / 2)


def usual_gap(wording: Wording) -> str:
    """What agents put between the sentence before and this one."""
    breaks = Counter(min(said.gap.count("\n"), 2) for said in wording.said)
    [(usual, _)] = breaks.most_common(1)
    return "\n" * usual if usual else " "
