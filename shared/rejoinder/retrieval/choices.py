"""Chooses the learnt rows for one sentence, so that each covers what those before it do not.

A row is one wording of a meaning. It would also do for some other meanings, its neighbours.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rejoinder.release.cluster import StoredReply
from rejoinder.retrieval.completion import (
    Completion,
    as_next_sentence,
    from_start,
    from_within,
    rest_of_macro,
)
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.ground import Grounded, Grounds
from rejoinder.retrieval.narrowing import passing_rows
from rejoinder.retrieval.sentences import OWN_CHANCE_POWER, Sentences
from rejoinder.text.drafts import Draft
from rejoinder.vectors import Indices

Chances = NDArray[np.float64]

# These two bound a call's time.
_MEANINGS_EACH = 10  # that are looked at, for each suggestion that is wanted
_MOST_DROPPED = 400  # rows that cannot be sent here

_UNFORESEEN = 0.03  # the chance that an agent begins a sentence for reasons that no message shows
_LEFT_FOR_REWORDINGS = 0.01  # other wordings of a chosen meaning come last, but do come


class Choice(NamedTuple):
    """One row, as it would go on from a text."""

    row: int
    reply: StoredReply  # filled in
    grounded: Grounded
    text: str  # with this row added
    chance: float  # that it would do for the agent's sentence
    is_barred: bool


class Coverage:
    """A greedy cover of the meanings' chances by some rows. A place is an index into `rows`."""

    def __init__(
        self, sentences: Sentences, rows: Indices, masses: Chances, left_over: float
    ) -> None:
        """`masses` are the meanings' chances. A covered one keeps `left_over` of its own."""
        self.rows = rows
        self._sentences = sentences
        self._first_masses = masses
        self._masses = masses
        self._left_over = left_over
        self._neighbours = sentences.neighbours.take(rows, axis=0)
        self._likeness = sentences.likeness.take(rows, axis=0)
        self._groups = sentences.row_groups.take(rows)
        self._merits: Chances | None = None
        self._update_chances()

    def best_chance(self) -> float:
        return self.chances.item(self.chances.argmax()) if len(self.rows) else 0

    def places_by_gain(self) -> Iterator[int]:
        """The best first. Each place comes once, however often this is called."""
        if self._merits is None:
            self._meanings = self._sentences.row_meanings.take(self.rows)
            self._merits = self._first_masses.take(self._meanings) ** OWN_CHANCE_POWER
            self._merits *= self._sentences.merits.take(self.rows)
        gains = self.chances * self._merits
        while gains.item(place := int(gains.argmax())) > 0:
            gains[place] = 0
            self._merits[place] = 0
            yield place

    def cover(self, place: int) -> None:
        """Takes away the mass of the meanings that this row would do for."""
        assert self._merits is not None
        masses = self._masses.copy()
        masses[self._neighbours[place]] *= np.maximum(1 - self._likeness[place], self._left_over)
        group = self._sentences.group_members[self._groups.item(place)]
        masses[group] *= max(1 - self._group_masses.item(place), self._left_over)
        if not self._left_over:
            self._merits[self._meanings == self._meanings[place]] = 0
        self._masses = masses
        self._update_chances()

    def _update_chances(self) -> None:
        alike = np.vecdot(self._masses.take(self._neighbours), self._likeness)
        by_group = np.bincount(self._sentences.groups, self._masses)
        self._group_masses = by_group.take(self._groups)
        # The surer the network is of a group, the more the occasion matters and the less the
        # words do. So that share of the group's other mass counts too.
        rest_of_group = np.maximum(self._group_masses - alike, 0.0)
        self.chances: Chances = alike + self._group_masses * rest_of_group


class Ranking(Iterator[Choice]):
    """The rows that can be sent here, best first. Each is filled in only when its turn comes."""

    def __init__(
        self, chooser: "Chooser", coverage: Coverage, completion: Completion, grounds: Grounds
    ) -> None:
        self._chooser = chooser
        self._coverage = coverage
        self._extend = completion.extend
        self._grounds = grounds
        self._dropped = 0
        self._chosen: int | None = None

    def __next__(self) -> Choice:
        if choice := self.next_reaching(0):
            return choice
        raise StopIteration

    def next_reaching(self, least_chance: float) -> Choice | None:
        """The next choice, unless its chance is under this one."""
        coverage = self._coverage
        if self._chosen is not None:
            coverage.cover(self._chosen)
            self._chosen = None
        if not len(coverage.rows) or coverage.best_chance() < least_chance:
            return None
        for place in coverage.places_by_gain():
            if self._dropped >= _MOST_DROPPED:
                break
            if choice := self._try(place):
                self._chosen = place
                return choice if choice.chance >= least_chance else None
        return None

    def _try(self, place: int) -> Choice | None:
        sentences = self._chooser.sentences
        row = self._coverage.rows.item(place)
        filled = self._chooser.fill.ground(sentences.reply(row), self._grounds)
        text = filled and self._extend(filled.reply.text, row)
        if not (filled and text):
            self._dropped += 1
            return None
        chance = min(self._coverage.chances.item(place), 1)
        is_barred = self._chooser.bars(filled.reply)
        return Choice(row, filled.reply, filled.grounded, text, chance, is_barred)


class Chooser(NamedTuple):
    """Ranks rows for one call. Wherever it takes `chances`, they have an entry for each meaning."""

    sentences: Sentences
    fill: Filler
    bars: Callable[[StoredReply], bool]

    def next_sentences(
        self, chances: Chances, draft: Draft, grounds: Grounds, count: int
    ) -> Ranking:
        """Rows that start a new sentence, one for each meaning. About `count` will be taken."""
        rank = max(len(chances) - _MEANINGS_EACH * count, 0)
        partitioned = chances.copy()
        partitioned.partition(rank)
        is_likely = chances >= partitioned[rank]
        [rows] = is_likely.take(self.sentences.row_meanings).nonzero()
        completion = as_next_sentence(self.sentences, draft, rows)
        return self._ranking(chances, completion, grounds, left_over=0)

    def rests_of_macros(self, chances: Chances, grounds: Grounds) -> Iterator[Choice]:
        """Macros whose first sentences the agent has typed. `chances` are for a turn's start."""
        completion = rest_of_macro(self.sentences, self.fill.draft)
        return self._given(chances, completion, grounds)

    def endings(self, chances: Chances, grounds: Grounds) -> Iterator[Choice]:
        """Endings for the sentence that the agent has begun. Rows that start so come first."""
        draft = self.fill.draft
        last = None
        completion = from_start(self.sentences, draft, self.fill.edited)
        for last in self._given(chances, completion, grounds):
            yield last
        # If the sentences that start so are all ruled out, no other may stand in for them.
        if last is None and draft.tails and self.sentences.has_start(draft.tails[-1]):
            return
        ceiling = last.chance if last else 1
        for completion in from_within(self.sentences, draft):
            for choice in self._given(chances, completion, grounds):
                yield choice._replace(chance=ceiling * choice.chance)

    def _given(self, chances: Chances, typed: Completion, grounds: Grounds) -> Iterator[Choice]:
        """Conditions the chances on the typed words, which fit only some uses of each meaning."""
        if not len(typed.rows):
            return iter(())
        sentences = self.sentences
        meanings = sentences.row_meanings.take(typed.rows)
        fitting = np.bincount(meanings, sentences.shares.take(typed.rows), len(chances))
        usual = np.bincount(meanings, sentences.frequencies.take(typed.rows), len(chances))
        masses = chances * fitting + _UNFORESEEN * usual
        # Wording that is never offered is taken to start so as often as the rest does.
        unknown = max(1 - chances.sum(), 0) * usual.sum()
        masses *= typed.trust / (masses.sum() + unknown)
        return self._ranking(masses, typed, grounds, _LEFT_FOR_REWORDINGS)

    def _ranking(
        self, masses: Chances, completion: Completion, grounds: Grounds, left_over: float
    ) -> Ranking:
        rows = completion.rows
        if self.fill.is_filtered:
            replies = self.sentences.model.replies
            passes = passing_rows(replies, self.fill.passes, self.fill.edited)
            rows = rows[passes[rows]]
        coverage = Coverage(self.sentences, rows, masses, left_over)
        return Ranking(self, coverage, completion, grounds)
