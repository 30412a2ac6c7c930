"""Finds the few corrections that could apply to a call, however many there are."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from rejoinder.release.corrections import Correction, Direction
from rejoinder.text.messages import Role
from rejoinder.vectors import Floats, Query


class _Directions:
    """One direction of each of some corrections, to be tested all at once."""

    def __init__(self, by_place: dict[int, Direction]) -> None:
        self._places = np.array(list(by_place), np.int64)
        self._rows = np.array([direction.row for direction in by_place.values()], np.int8)
        self._least = np.array([direction.least for direction in by_place.values()])

    def having(self, vector: Callable[[], Floats]) -> list[int]:
        if not len(self._places):
            return []
        is_near = Query(vector()).cosines(self._rows) >= self._least
        places: list[int] = self._places[is_near].tolist()
        return places


class CorrectionSearch:
    def __init__(self, corrections: Sequence[Correction]) -> None:
        self._corrections = corrections
        by_words = {}
        by_turn_before = {}
        self._by_replaced: dict[Role, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for place, correction in enumerate(corrections):
            scope = correction.scope
            if scope.words:
                by_words[place] = scope.words[0]
            elif scope.after:
                by_turn_before[place] = scope.after
            else:
                self._by_replaced[scope.role][scope.replaces].append(place)
        self._by_words = _Directions(by_words)
        self._by_turn_before = _Directions(by_turn_before)

    def needs_built_reply(self, role: Role) -> bool:
        return role in self._by_replaced

    def near(
        self,
        role: Role,
        words: Callable[[], Floats],
        turn_before: Callable[[], Floats],
        built_reply: str | None,
    ) -> list[Correction]:
        """Those that may apply, in their own order. A vector is made only if one needs it."""
        places = []
        if role == "user":
            places += self._by_words.having(words)
            places += self._by_turn_before.having(turn_before)
        if built_reply is not None:
            places += self._by_replaced[role].get(built_reply, ())
        return [self._corrections[place] for place in sorted(places)]
