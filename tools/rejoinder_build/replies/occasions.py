"""Tells replies apart by when they are sent. "Cancelled" and "confirmed" read much alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from rejoinder.text.normalising import normalise, words
from rejoinder.text.states import wording_of
from rejoinder.vectors import Floats
from rejoinder_build.replies.uses import Use

_WIDTH = 4096
_SAMPLED_USES, _READ_CHARACTERS = 400, 300
_SAME_FROM = 0.8  # the cosine of two mean contexts
# Each is a distance, over what two samples of one reply's uses would have, and a cosine. The more
# uses there are, the smaller a difference they prove. Between macros, a small one matters.
_DIFFERENT = (1.3, 0.6), (2.5, 0.8)
_MACROS_DIFFERENT = (*_DIFFERENT, (2, 0.9), (5, 0.95))
_LEAST_USES = 6


class Profile(NamedTuple):
    """The mean context of some uses."""

    mean: Floats
    noise: float  # the part of that mean's square that is chance
    uses: int

    def differs_from(self, other: "Profile", are_macros: bool = False) -> bool:
        levels = _MACROS_DIFFERENT if are_macros else _DIFFERENT
        distance = float(np.square(self.mean - other.mean).sum())
        chance, cosine = self.noise + other.noise, self._cosine(other)
        return other.uses < 2 or any(
            distance > far * chance and cosine < unlike for far, unlike in levels
        )

    def is_same_as(self, other: "Profile") -> bool:
        return min(self.uses, other.uses) >= _LEAST_USES and self._cosine(other) >= _SAME_FROM

    def _cosine(self, other: "Profile") -> float:
        """As it would be with endless uses."""
        own, others = (max(float(p.mean @ p.mean) - p.noise, 1e-3) for p in (self, other))
        return float(self.mean @ other.mean / np.sqrt(own * others))


class Occasions:
    def __init__(self, uses: Sequence[Use]) -> None:
        self._rows = {use: row for row, use in enumerate(uses)}
        hashing = HashingVectorizer(
            analyzer=_context, n_features=_WIDTH, alternate_sign=False, norm=None, dtype=np.float32
        )
        self._contexts = TfidfTransformer(sublinear_tf=True).fit_transform(hashing.transform(uses))

    def profile(self, uses: Sequence[Use]) -> Profile:
        rows = [self._rows[use] for use in uses[:: 1 + len(uses) // _SAMPLED_USES]]
        mean = np.asarray(self._contexts[rows].mean(0), np.float32).ravel()
        return Profile(mean, float(1 - mean @ mean) / max(len(rows) - 1, 1), len(rows))


def _context(use: Use) -> list[str]:
    """What was said before it and in answer to it, and the result that it follows."""
    texts = use.last_message, use.last_reply or "", use.next_message
    found = [
        f"{place} {word}"
        for place, text in enumerate(texts)
        for word in words(normalise(text[:_READ_CHARACTERS]))
    ]
    for record, age, _ in use.reported[:1]:
        if not age:
            found += (f"{key} {wording_of(value)}" for key, value in record.fields.items())
    return found or [""]
