"""Works out, from a sample of calls, which calls are like one that the owner has corrected."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from rejoinder.release.corrections import Direction, Scope
from rejoinder.retrieval.call import Outcome, Request
from rejoinder.retrieval.corrections import Point, first_id
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import read
from rejoinder.text.messages import Call
from rejoinder.vectors import Floats

# All of these are cosines.
_SAME_TURN = 0.85  # of two wordings of an assistant's turn
_USUAL = 0.6  # a message this near one that the logs have at the same point says nothing new
_SAME_WORDS = 0.95
_LEAST_LIKENESS = 0.7

_NEIGHBOURS, _RIDGE = 12, 0.5
_REACH = 0.65  # of the way from the corrected message to its nearest neighbour


class Scopes:
    """Of one build. `ask` puts a call to it, without any edit or correction."""

    def __init__(
        self, built: Index, ask: Callable[[Request], Outcome], sample: Callable[[], Sequence[Call]]
    ) -> None:
        self._built, self._ask, self._sample = built, ask, sample
        self._first_of = cache(lambda place: first_id(ask(Request.at(self._points[place][0]))))

    def of(self, call: Call) -> Scope:
        point, outcome = (
            Point(self._built, read(self._built, call.turns)),
            self._ask(Request.at(call)),
        )
        scope = Scope(point.role, first_id(outcome), point.objection)
        if point.role == "tool":  # the result says which point it is
            return scope
        if point.message.replies_to:
            scope = replace(scope, after=_direction(point.after / _SAME_TURN))
        placed = [(n, other) for n, (_, other) in enumerate(self._points) if other.is_in(scope)]
        if outcome.suggestions and not outcome.suggestions[0].by_question:
            near = (n for n, other in placed if other.outline @ point.outline >= _USUAL)
            if any(self._first_of(place) == scope.replaces for place in near):
                return scope
        return replace(scope, words=_set_apart(point.words, [other.words for _, other in placed]))

    @cached_property
    def _points(self) -> list[tuple[Call, Point]]:
        built = self._built
        return [(call, Point(built, read(built, call.turns))) for call in self._sample()]


def _set_apart(own: Floats, others: Sequence[Floats]) -> Direction:
    """It leans on what the neighbours lack, so that paying by gift card is not buying one."""
    rows = np.unique(np.reshape(others, (-1, len(own))), axis=0)
    rows = rows[rows @ own < _SAME_WORDS]
    near = rows[(rows @ own).argsort()[-_NEIGHBOURS:]]
    shared = np.linalg.solve(near @ near.T + _RIDGE * np.eye(len(near)), near @ own) @ near
    weights = (own - shared) / ((own - shared) @ own)
    least = 1 - _REACH * (1 - (rows @ weights).max(initial=-1))
    return _direction(weights / max(least, _LEAST_LIKENESS * 0.8))


def _direction(weights: Floats) -> Direction:
    return Direction(tuple(weights.astype(float).round(4).tolist()))
