"""A desk's own traffic, against which every live change is judged."""

from collections.abc import Sequence

import numpy as np

from rejoinder.lazy import cached_property
from rejoinder.retrieval.apply_corrections import Point
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import read, read_turn
from rejoinder.text.contact_details import contact_detail
from rejoinder.text.details import particulars_of
from rejoinder.text.messages import Call
from rejoinder.text.spans import words_of
from rejoinder.vectors import Floats

# A direction that has this share of the traffic's variation counts for half.
_COMMON_SHARE = 0.03
_LEAST_WEIGHT = 0.03  # of any direction, or a very common message would be known by its noise
_PRIOR_MESSAGES = 20  # so that a few messages do not pass for all of a desk's
_REACH = 1.12  # the score of an example itself. Training favours built answers by about this


class Traffic:
    def __init__(self, built: Index, calls: Sequence[Call]) -> None:
        """`calls` are a sample of those in the logs, and the approved answers' questions."""
        self.built = built
        self._calls = [*{call.turns: call for call in calls}.values()]

    @cached_property
    def points(self) -> list[Point]:
        """Those where the customer spoke last."""
        spoken = (call for call in self._calls if call.turns[-1].role == "user")
        return [self.point(call) for call in spoken]

    @cached_property
    def public_words(self) -> frozenset[str]:
        """Those that many customers' conversations had, or that the owner approved."""
        texts = {turn.text for call in self._calls for turn in call.turns}
        return frozenset(word for text in texts for word in words_of(text))

    def point(self, call: Call) -> Point:
        return Point(self.built, read(self.built, call.turns))

    def distinctive(self, vector: Floats) -> Floats:
        """Weights that give this message 1, and what many others share with it little."""
        weights = self._whitening @ vector if self.points else vector
        scaled: Floats = (weights / (weights @ vector)).astype(np.float32)
        return scaled

    def rows_for(self, examples: Sequence[str]) -> list[Floats]:
        """Those by which a reply with these new examples is found."""
        vectors = [*map(self.built.question_encoder(), self._as_read(examples))]
        if len(vectors) > 1:
            centre = np.sum(vectors, axis=0)
            vectors.append(centre / np.linalg.norm(centre))
        return [(_REACH * self.distinctive(vector)).clip(-1, 1) for vector in vectors]

    def particulars(self, examples: Sequence[str]) -> dict[str, list[str]]:
        """For each kind of detail that every example names, all that they name."""
        named = [self._public_particulars(text) for text in self._as_read(examples)]
        kinds = set.intersection(*map(set, named))
        return {
            kind: sorted(set().union(*(each[kind] for each in named))) for kind in sorted(kinds)
        }

    def _public_particulars(self, text: str) -> dict[str, set[str]]:
        """Devices get these. A code may be a login, and a number part of a phone number."""
        named = particulars_of(text, self.built.messages.conditions.place_names)
        named["code"] = named.get("code", set()) & self.public_words
        if contact_detail(text):
            named.pop("number", None)
        return {kind: values for kind, values in named.items() if values}

    def _as_read(self, examples: Sequence[str]) -> list[str]:
        return [read_turn(self.built.messages.spelling, example) for example in examples]

    @cached_property
    def _whitening(self) -> Floats:
        """Shrinks each direction of the traffic by 1 + (its share / `_COMMON_SHARE`)²."""
        vectors = np.stack([point.words for point in self.points])
        moments = vectors.T @ vectors / (len(vectors) + _PRIOR_MESSAGES)
        same = np.eye(len(moments))
        shrunk = np.linalg.inv(same + moments @ moments / _COMMON_SHARE**2)
        whitening: Floats = (shrunk + _LEAST_WEIGHT * same).astype(np.float32)
        return whitening
