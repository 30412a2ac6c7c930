"""Works out, from a sample of calls, which calls are like one that the owner has corrected."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rejoinder.release.corrections import Direction, Sample, Scope
from rejoinder.retrieval.call import Outcome, Request
from rejoinder.retrieval.corrections import Point, first_id, without_values
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import read
from rejoinder.text.acts import acts_of
from rejoinder.text.cleaning import clean
from rejoinder.text.messages import Call
from rejoinder.text.normalising import normalise
from rejoinder.text.splitting import clauses_of, sentences_of
from rejoinder.vectors import Floats

_SAME_TURN, _SAME_MESSAGE = 0.85, 0.95  # the cosines of two wordings
_NEIGHBOURS, _RIDGE = 12, 0.5
# The corrected message scores 1. Another must lead its neighbours by this share of that lead.
_LEAD, _LEAST_SCORE = 0.1, 0.55
_READ_CHARACTERS, _MOST_WORDS = 600, 40
_SAYS_NOTHING = "courtesy", "agrees"


def parts_of(index: Index, message: str) -> Floats:
    """A vector for the whole message, and one for each of its clauses that says something."""
    said = clean(message)[:_READ_CHARACTERS]
    clauses = (part for each in sentences_of(said) for part in clauses_of(each) or [each])
    telling = [each for each in clauses if acts_of(normalise(each)).isdisjoint(_SAYS_NOTHING)]
    return np.stack([without_values(index, text) for text in dict.fromkeys([said, *telling])])


class Scopes:
    """Of one build. `ask` puts a call to it, and `questions` are those of its approved answers."""

    def __init__(
        self,
        built: Index,
        ask: Callable[[Request], Outcome],
        sample: Sample,
        questions: Sequence[Call],
    ) -> None:
        self._built, self._ask, self._calls = built, ask, [*sample.calls, *questions]
        self._usual = {key: direction for ids, direction in sample.usual for key in ids}

    def of(self, call: Call, by_words: bool = False) -> Scope:
        point, outcome = self._point(call), self._ask(Request.at(call))
        scope = Scope(point.role, first_id(outcome), point.objection)
        if point.role == "tool":  # the result says which point it is
            return scope
        if point.message.replies_to:
            scope = replace(scope, after=Direction.of(point.after / _SAME_TURN))
        usual = None if by_words else self._usual.get(scope.replaces)
        if usual and all(map(usual.has, parts_of(self._built, call.turns[-1].text))):
            return scope
        # The customer said something new, so the correction is about those words: all of them.
        others = [other.words for other in self._points if other.is_in(scope)]
        said = point.wording.split()[:_MOST_WORDS]
        lacking = (" ".join(said[:place] + said[place + 1 :]) for place in range(len(said)))
        others += map(self._built.question_encoder(), filter(None, lacking))
        return replace(scope, words=_set_apart(point.words, others))

    def _point(self, call: Call) -> Point:
        return Point(self._built, read(self._built, call.turns))

    @cached_property
    def _points(self) -> list[Point]:
        return [*map(self._point, self._calls)]


def _set_apart(own: Floats, others: Sequence[Floats]) -> Direction:
    """It leans on what the neighbours lack, so that paying by gift card is not buying one."""
    rows = np.unique(np.reshape(others, (-1, len(own))), axis=0)
    rows = rows[rows @ own < _SAME_MESSAGE]
    near = rows[(rows @ own).argsort()[-_NEIGHBOURS:]]
    shared = np.linalg.solve(near @ near.T + _RIDGE * np.eye(len(near)), near @ own) @ near
    weights = (own - shared) / ((own - shared) @ own)
    rival = (rows @ weights).max(initial=0)
    return Direction.of(weights / max(rival + _LEAD * (1 - rival), _LEAST_SCORE))
