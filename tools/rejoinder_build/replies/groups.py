"""Groups the sentences that do the same thing.

The wordings of a group state the same fields, are all negated or all not, and are sent on like
occasions. That joins "Enjoy your day" to "Have a good one", and keeps "I have moved it to a later
day" apart from "I have moved it to an earlier day".
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from rejoinder.text.acts import acts_of
from rejoinder.text.normalising import normalise
from rejoinder.vectors import Floats
from rejoinder_build.replies.occasions import Occasions
from rejoinder_build.replies.wordings import Wording, as_spoken, is_address, uses_of

Embed = Callable[[Sequence[str]], Floats]
Group = list[Wording]  # those that may be offered come first, and the commonest of them leads

# The base model's cosines from which two wordings may share a group.
_ALIKE = 0.7
_NEAR = 0.6  # enough for a wording that is never offered, and only serves as a training example
_RELATED = 0.4  # enough for two groups that are sent on the same occasions

_MOST_REVIEWED_WORDINGS = 10_000  # only the commonest are grouped for the review sheet
_FEW_VALUES = 2
_ROWS_AT_ONCE = 1024


class WordingKind(NamedTuple):
    """What the wordings of a group must have in common, whatever their cosine."""

    # The keys of its values. Typed ones count as one, since confirmations repeat more or fewer.
    values: frozenset[str]
    is_negated: bool
    asks: bool
    locale: str  # a customer must not be offered the commoner wording of another language

    def extends(self, other: "WordingKind") -> bool:
        """Whether this is the other kind with more values, where the other has most of them."""
        if not other.values < self.values or other._replace(values=self.values) != self:
            return False
        return len(self.values) <= _FEW_VALUES or len(other.values) > len(self.values) / 2


class Grouper:
    def __init__(self, wordings: Sequence[Wording], embed: Embed, occasions: Occasions) -> None:
        texts = [as_spoken(each.pieces) for each in wordings]
        distinct = list(dict.fromkeys(texts))
        vectors = dict(zip(distinct, embed(distinct), strict=True)) if distinct else {}
        self._vectors = {each: vectors[text] for each, text in zip(wordings, texts, strict=True)}
        self._occasions = occasions
        self._profile = cache(lambda wording: occasions.profile(wording.uses))

    def differ(self, wording: Wording, lead: Wording, are_macros: bool = False) -> bool:
        """Whether two wordings are sent on different occasions. A rare one cannot show that."""
        if not wording.is_established:
            return False
        return self._profile(wording).differs_from(self._profile(lead), are_macros)

    def vectors(self, wordings: Sequence[Wording]) -> Floats:
        return np.array([self._vectors[each] for each in wordings], np.float32)

    def groups(self, offerable: Sequence[Wording], others: Sequence[Wording]) -> list[Group]:
        """Groups the `offerable` wordings. The `others` join a group if they are like one."""
        offerable_by_kind = _by_kind(offerable)
        groups_by_kind = [self._gathered(wordings) for wordings in offerable_by_kind.values()]
        group_of: dict[Wording, Group] = {}
        for group in chain.from_iterable(groups_by_kind):
            group_of |= dict.fromkeys(group, group)
        for kind, wordings in _by_kind(others).items():
            with_fewer_values = []
            for other_kind, members in offerable_by_kind.items():
                if kind.extends(other_kind):
                    with_fewer_values += members
            left_over = self._attach(wordings, offerable_by_kind.get(kind, []), _NEAR, group_of)
            self._attach(left_over, with_fewer_values, _ALIKE, group_of)
        merged = []
        for groups in groups_by_kind:
            merged += self._merged(groups)
        return merged

    def for_review(self, wordings: Sequence[Wording]) -> list[Group]:
        commonest_first = sorted(wordings, key=lambda wording: -len(wording.said))
        groups = []
        for of_one_kind in _by_kind(commonest_first[:_MOST_REVIEWED_WORDINGS]).values():
            groups += self._gathered(of_one_kind)
        return groups

    def _gathered(self, wordings: Sequence[Wording]) -> list[Group]:
        """In turn, each wording joins the group whose lead it is most like, or starts one."""
        groups: list[Group] = []
        leads = np.empty((len(wordings), len(self._vectors[wordings[0]])), np.float32)
        for wording in wordings:
            cosines = leads[: len(groups)] @ self._vectors[wording]
            if group := self._group_for(wording, groups, cosines):
                group.append(wording)
            else:
                leads[len(groups)] = self._vectors[wording]
                groups.append([wording])
        return groups

    def _group_for(
        self, wording: Wording, groups: Sequence[Group], cosines: Floats
    ) -> Group | None:
        if wording.is_macro:  # each macro leads a group of its own
            return None
        close: list[int] = np.flatnonzero(cosines >= _ALIKE).tolist()
        for number in sorted(close, key=lambda number: -cosines[number]):
            if not self.differ(wording, groups[number][0]):
                return groups[number]
        return None

    def _merged(self, groups: Sequence[Group]) -> list[Group]:
        """Merges related groups that are sent on the same occasions, each into a larger one."""
        uses = [uses_of(group) for group in groups]
        profiles = [self._occasions.profile(own) for own in uses]
        leads = np.stack([self._vectors[group[0]] for group in groups])
        merged: dict[int, Group] = {}
        for number in sorted(range(len(groups)), key=lambda number: -len(uses[number])):
            target = number
            if not groups[number][0].is_macro:
                cosines = leads @ leads[number]
                related = [other for other in merged if cosines[other] >= _RELATED]
                same = [other for other in related if profiles[number].is_same_as(profiles[other])]
                target = max(same, key=cosines.__getitem__, default=number)
            merged.setdefault(target, []).extend(groups[number])
        return list(merged.values())

    def _attach(
        self,
        wordings: Sequence[Wording],
        members: Sequence[Wording],
        least_cosine: float,
        group_of: Mapping[Wording, Group],
    ) -> list[Wording]:
        """Adds each wording to the group of its nearest member. Returns those that fit none."""
        if not (wordings and members):
            return list(wordings)
        member_vectors = self.vectors(members)
        left_over = []
        for start in range(0, len(wordings), _ROWS_AT_ONCE):
            batch = wordings[start : start + _ROWS_AT_ONCE]
            for wording, cosines in zip(batch, self.vectors(batch) @ member_vectors.T, strict=True):
                group = group_of[members[cosines.argmax()]]
                if cosines.max() >= least_cosine and not self.differ(wording, group[0]):
                    group.append(wording)
                else:
                    left_over.append(wording)
        return left_over


def kind_of(wording: Wording) -> WordingKind:
    values = set()
    for place, piece in enumerate(wording.pieces):
        if not isinstance(piece, str) and not is_address(wording.pieces, place):
            values.add("typed" if piece.kind == "typed" else piece.key)
    acts = acts_of(normalise(as_spoken(wording.pieces)))
    # A confirmation of what the customer typed is the same with a question mark as without.
    asks = "asks" in acts and "typed" not in values
    return WordingKind(frozenset(values), "negated" in acts, asks, wording.uses[0].locale)


def _by_kind(wordings: Sequence[Wording]) -> dict[WordingKind, list[Wording]]:
    kinds = defaultdict(list)
    for wording in wordings:
        kinds[kind_of(wording)].append(wording)
    return dict(kinds)
