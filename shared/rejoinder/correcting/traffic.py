"""A desk's own traffic, against which every live change is judged.

A correction or a new example starts narrow: what most of the desk's messages share, such as the
brand's name, counts for little in it, and it keeps to the country or number that it names.
"""

from collections.abc import Sequence
from itertools import chain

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
# Every direction keeps this weight, or a very common message would be recognised by its noise.
_LEAST_WEIGHT = 0.03
_PRIOR_MESSAGES = 20  # so that a few messages are not taken for all of a desk's
# The score of a new example against its own row. Training favours built answers by about this.
_OWN_SCORE = 1.12


class Traffic:
    def __init__(self, built: Index, calls: Sequence[Call]) -> None:
        """`calls` are a sample of those in the logs, and the approved answers' questions."""
        self.built = built
        distinct = {call.turns: call for call in calls}
        self._calls = list(distinct.values())

    @cached_property
    def points(self) -> list[Point]:
        """The points of the calls in which the customer spoke last."""
        return [self.point(call) for call in self._calls if call.turns[-1].role == "user"]

    @cached_property
    def public_words(self) -> frozenset[str]:
        """The words that many customers' conversations had, or that the owner approved."""
        texts: set[str] = set()
        for call in self._calls:
            texts.update(turn.text for turn in call.turns)
        return frozenset(chain.from_iterable(words_of(text) for text in texts))

    def point(self, call: Call) -> Point:
        return Point(self.built, read(self.built, call.turns))

    def distinctive(self, vector: Floats) -> Floats:
        """Weights that score this message 1, and discount what many others share with it."""
        weights = self._whitening @ vector if self.points else vector
        scaled: Floats = (weights / (weights @ vector)).astype(np.float32)
        return scaled

    def rows_for(self, examples: Sequence[str]) -> list[Floats]:
        """The vectors by which a reply with these new examples is found."""
        encode = self.built.question_encoder()
        vectors = [encode(text) for text in self._as_read(examples)]
        if len(vectors) > 1:
            centre = np.sum(vectors, axis=0)
            vectors.append(centre / np.linalg.norm(centre))
        return [(_OWN_SCORE * self.distinctive(vector)).clip(-1, 1) for vector in vectors]

    def particulars(self, examples: Sequence[str]) -> dict[str, list[str]]:
        """For each kind of detail that every example names, all the values that they name."""
        first, *others = [self._public_particulars(text) for text in self._as_read(examples)]
        particulars = {}
        for kind in sorted(first):
            if all(kind in other for other in others):
                values = first[kind].union(*(other[kind] for other in others))
                particulars[kind] = sorted(values)
        return particulars

    def _public_particulars(self, text: str) -> dict[str, set[str]]:
        """Leaves out a code that may be a login, and a number that may be from a phone number."""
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
        identity = np.eye(len(moments))
        shrunk = np.linalg.inv(identity + moments @ moments / _COMMON_SHARE**2)
        whitening: Floats = (shrunk + _LEAST_WEIGHT * identity).astype(np.float32)
        return whitening
