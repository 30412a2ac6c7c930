"""Sorts what agents wrote into meanings: the classes that the next-sentence network predicts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from rejoinder.release.rules import Rules
from rejoinder.vectors import Floats
from rejoinder_build.replies.groups import Group, kind_of
from rejoinder_build.replies.learning import Learnt
from rejoinder_build.replies.privacy import Metadata
from rejoinder_build.replies.wordings import Utterance, Wording

# Cosines of two wordings, by the base model.
_SAME = 0.85
_WOULD_DO = 0.77  # from here on, an agent would more often than not send one for the other
_WOULD_DO_SPREAD = 0.04

_SAME_GROUP = 0.5  # how much a wording counts for a meaning that only shares its group
_MOST_LEADS = 1500  # beside one for each group. It bounds the network's size
_OWN_PLACE_FROM = 25  # uses: a wording with fewer, and occasions of its own, is one agent's habit
_NEIGHBOURS = 24
_ROWS_AT_ONCE = 2048


class Version(NamedTuple):
    """A wording that may be offered."""

    wording: Wording
    rules: Rules
    metadata: Metadata
    # Where it is only ever sent within a macro: that macro, and the sentences before it there.
    macro: Wording | None = None
    skipped: int = 0


@dataclass(eq=False)
class Meaning:
    versions: list[Version]  # the first leads
    group: int  # shared with the meanings that do the same thing in other words
    occasions: list[Utterance] = field(default_factory=list)  # of all of that group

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
        offerable = [each for group in learnt.groups for each in group if not learnt.reasons[each]]
        self._may_lead = set(sorted(offerable, key=lambda each: -len(each.said))[:_MOST_LEADS])
        self.all: list[Meaning] = []
        self._group_of: dict[Wording, int] = {}
        self._version_of: dict[Wording, Version] = {}
        self._groups = 0
        for group in learnt.groups:
            self._add(group)
        self._kinds: dict[object, int] = {}
        self._lead_kinds = np.array([self._kind(meaning.lead) for meaning in self.all])
        self._lead_groups = np.array([meaning.group for meaning in self.all])
        self._leads = learnt.grouper.vectors([meaning.lead for meaning in self.all])

    def labels(self, wordings: Sequence[Wording]) -> dict[Wording, Label]:
        labels = {}
        for wording, likeness in self._likeness(wordings):
            # The trace of likeness picks the nearest of the group's meanings.
            in_group = (self._lead_groups == self._group_of.get(wording)) * _SAME_GROUP
            weights = np.maximum(likeness, in_group + likeness * 1e-3)
            labels[wording] = Label(int(weights.argmax()), float(weights.max()))
        for number, meaning in enumerate(self.all):
            labels |= {version.wording: Label(number, 1) for version in meaning.versions}
        return labels

    def neighbours(self, number: int) -> Iterator[dict[int, float]]:
        """For each version of a meaning, the meanings that it would do for, and how surely."""
        meaning = self.all[number]
        for _, likeness in self._likeness([version.wording for version in meaning.versions]):
            likeness[number] = 1
            nearest = np.argsort(-likeness, stable=True)[:_NEIGHBOURS].tolist()
            yield {
                other: float(likeness[other])
                for other in nearest
                if likeness[other] >= 0.01
                and not self._is_apart(meaning.lead, self.all[other].lead)
            }

    def _add(self, group: Group) -> None:
        """In turn, each wording joins the meaning whose lead it is most like, or starts one."""
        learnt = self._learnt
        meanings: list[Meaning] = []
        main = self._new_group()
        for version in self._versions(group):
            wording = version.wording
            rivals = [each for each in meanings if not self._is_apart(wording, each.lead)]
            leads = learnt.grouper.vectors([each.lead for each in rivals])
            cosines = leads @ learnt.grouper.vectors([wording])[0] if rivals else np.zeros(1)
            nearest = rivals[cosines.argmax()] if rivals else None
            if nearest and (cosines.max() >= _SAME or wording not in self._may_lead):
                nearest.versions.append(version)
                self._group_of[wording] = nearest.group
            else:
                is_apart = meanings and self._is_apart(wording, meanings[0].lead)
                meanings.append(Meaning([version], self._new_group() if is_apart else main))
                self._group_of[wording] = meanings[-1].group
        occasions: dict[int, list[Utterance]] = {}
        for wording in group:
            occasions.setdefault(self._group_of.setdefault(wording, main), []).extend(wording.said)
        for meaning in meanings:
            meaning.occasions = occasions[meaning.group]
        self.all += meanings

    def _new_group(self) -> int:
        self._groups += 1
        return self._groups - 1

    def _versions(self, group: Group) -> Iterator[Version]:
        learnt = self._learnt
        usage = learnt.usage([said for wording in group for said in wording.said])
        # Of wordings that were sent once, one that is finished off is likelier to be well written.
        for wording in sorted(group, key=lambda w: (w.rank, -w.customers, not w.is_tidy)):
            if learnt.reasons[wording]:
                continue
            if not learnt.is_sent_alone(wording):
                macro, skipped = learnt.place_in_macro(wording)
                if skipped and (whole := self._version_of.get(macro)):
                    yield Version(wording, whole.rules, whole.metadata, macro, skipped)
            elif wording.entry or not self._approved_only:
                rules, metadata = learnt.rules(wording, usage), learnt.metadata(wording)
                if rules is not None and metadata is not None:
                    self._version_of[wording] = Version(wording, rules, metadata)
                    yield self._version_of[wording]

    def _is_another_reply(self, wording: Wording, other: Wording) -> bool:
        """Macros can read much alike, and differ only in the occasions that they are for."""
        if wording.entry and other.entry:
            return wording.entry is not other.entry
        if wording is other or not (self._is_picked(wording) and self._is_picked(other)):
            return False
        return self._learnt.grouper.differ(wording, other, are_macros=True)

    def _likeness(self, wordings: Sequence[Wording]) -> Iterator[tuple[Wording, Floats]]:
        """For each wording, the chance that each meaning would do for it."""
        for start in range(0, len(wordings) if self.all else 0, _ROWS_AT_ONCE):
            some = wordings[start : start + _ROWS_AT_ONCE]
            cosines = self._learnt.grouper.vectors(some) @ self._leads.T
            chances = 1 / (1 + np.exp((_WOULD_DO - cosines) / _WOULD_DO_SPREAD))
            for wording, own in zip(some, chances, strict=True):
                is_kin = self._lead_kinds == self._kind(wording)
                yield wording, own * (is_kin | (self._lead_groups == self._group_of.get(wording)))

    def _kind(self, wording: Wording) -> int:
        """One sentence does for another only if it states the same fields, and denies alike."""
        kind = kind_of(wording)
        key = kind.values - {"typed"}, kind.is_negated, kind.locale
        return self._kinds.setdefault(key, len(self._kinds))


def _is_picked(wording: Wording) -> bool:
    """Whether agents send it often, and mostly by itself, as they do a macro."""
    alone = sum(said.text == said.use.turn.text for said in wording.said)
    return alone >= max(_OWN_PLACE_FROM, len(wording.said) / 2)


def usual_gap(wording: Wording) -> str:
    """What agents put between the sentence before and this one."""
    breaks = Counter(min(said.gap.count("\n"), 2) for said in wording.said)
    return "\n" * breaks.most_common(1)[0][0] or " "
