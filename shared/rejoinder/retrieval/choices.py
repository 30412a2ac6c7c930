"""Orders the learnt rows for one sentence, so that each covers what those before it do not."""

from collections import Counter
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
from rejoinder.retrieval.sentences import Sentences
from rejoinder.text.drafts import Draft

Chances = NDArray[np.float64]

_MEANINGS_EACH = 10  # that are looked at, for each suggestion that is wanted
# Rows that cannot be sent here, in all and of one meaning. These bound a call's time.
_MOST_DROPPED = 400
_MOST_DROPPED_ALIKE = 100
_OWN_POWER = 0.04  # lets a wording's own chance decide between rows that would do alike
_LENGTH_POWER = 0.25
_UNFORESEEN = 0.03  # the chance that an agent begins a sentence for reasons that no message shows
_LEFT_FOR_REWORDINGS = 0.01  # so that they come last, but do come


class Choice(NamedTuple):
    """One row, as it would go on from a text."""

    row: int
    reply: StoredReply  # filled in
    grounded: Grounded
    text: str  # with this row added
    chance: float  # that it would do for the agent's sentence
    is_barred: bool


class Chooser:
    """Of one call. `chances` have an entry for each meaning."""

    def __init__(
        self, sentences: Sentences, fill: Filler, bars: Callable[[StoredReply], bool]
    ) -> None:
        self._sentences = sentences
        self._fill = fill
        self._bars = bars

    def next_sentences(
        self, chances: Chances, draft: Draft, grounds: Grounds, count: int
    ) -> Iterator[Choice]:
        """Each meaning comes once. `count` says about how many will be taken."""
        rank = max(len(chances) - _MEANINGS_EACH * count, 0)
        is_likely = chances >= np.partition(chances, rank)[rank]
        rows = np.flatnonzero(is_likely[self._sentences.rows.meanings])
        completion = as_next_sentence(self._sentences, draft, rows)
        return self._ranked(chances.copy(), completion, grounds, left_over=0)

    def rests_of_macros(self, chances: Chances, grounds: Grounds) -> Iterator[Choice]:
        """`chances` are those of the turn's first sentence."""
        return self._given(chances, rest_of_macro(self._sentences, self._fill.draft), grounds)

    def endings(self, chances: Chances, grounds: Grounds) -> Iterator[Choice]:
        """For the sentence that the agent has begun. Rows that start so come first."""
        sentences, draft = self._sentences, self._fill.draft
        last = None
        for last in self._given(chances, from_start(sentences, draft, self._fill.edited), grounds):
            yield last
        # Where the sentences that the agent has begun are all ruled out, no other stands in.
        if last is None and any(map(sentences.has_start, draft.tails[-1:])):
            return
        ceiling = last.chance if last else 1
        for completion in from_within(sentences, draft):
            for choice in self._given(chances, completion, grounds):
                yield choice._replace(chance=ceiling * choice.chance)

    def _given(self, chances: Chances, typed: Completion, grounds: Grounds) -> Iterator[Choice]:
        """Of each meaning, only the share of its uses that fits the typed words counts."""
        if not len(typed.rows):
            return iter(())
        rows, shares = self._sentences.rows, self._sentences.shares
        meanings = rows.meanings[typed.rows]
        masses = chances * np.bincount(meanings, shares[typed.rows], len(chances))
        uses = np.bincount(meanings, rows.uses[typed.rows], len(chances)) / rows.uses.sum()
        masses += _UNFORESEEN * uses
        # Wording that is never offered is taken to start so as often as the rest does.
        unknown = (1 - chances.sum()) * uses.sum()
        masses *= typed.trust / (masses.sum() + max(unknown, 0))
        return self._ranked(masses, typed, grounds, _LEFT_FOR_REWORDINGS)

    def _ranked(
        self, masses: Chances, completion: Completion, grounds: Grounds, left_over: float
    ) -> Iterator[Choice]:
        """A row takes the mass of the meanings that it would do for, all but `left_over`."""
        sentences, fill, rows = self._sentences, self._fill, completion.rows
        if fill.is_filtered:
            rows = rows[passing_rows(sentences.model.replies, fill.passes, fill.edited)[rows]]
        meanings = sentences.rows.meanings[rows]
        groups = sentences.meanings.groups
        neighbours = sentences.rows.neighbours[rows].astype(np.intp)
        likeness = sentences.rows.likeness[rows].astype(np.float64)
        merits = (masses[meanings] * sentences.shares[rows]) ** _OWN_POWER
        merits *= sentences.rows.preferences[rows]
        merits *= sentences.meanings.lengths[meanings] ** _LENGTH_POWER
        dropped: Counter[int] = Counter()
        while True:
            chances = (masses[neighbours] * likeness).sum(axis=1)
            # The surer the network is of a group, the more it is the occasion that matters, and
            # not the words. So that share of the group's other mass counts too.
            in_group = np.bincount(groups, masses)[groups[meanings]]
            chances += in_group * np.maximum(in_group - chances, 0)
            gains = chances * merits
            for place in (-gains).argsort(stable=True)[: np.count_nonzero(gains)].tolist():
                row, meaning = rows.item(place), meanings.item(place)
                merits[place] = 0
                if dropped[meaning] >= _MOST_DROPPED_ALIKE:
                    continue
                filled = fill.ground(sentences.reply(row), grounds)
                if filled and (text := completion.extend(filled.reply.text, row)):
                    break
                dropped[meaning] += 1
                if dropped.total() >= _MOST_DROPPED:
                    return
            else:
                return
            yield Choice(row, *filled, text, min(chances.item(place), 1), self._bars(filled.reply))
            masses[neighbours[place]] *= np.maximum(1 - likeness[place], left_over)
            masses[groups == groups[meaning]] *= max(1 - in_group[place], left_over)
            merits[meanings == meaning] *= bool(left_over)
