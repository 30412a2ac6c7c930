"""Tells replies apart by when they are sent. "Cancelled" and "confirmed" read much alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from rejoinder.text.normalising import normalise, words
from rejoinder.text.states import wording_of
from rejoinder.vectors import Floats
from rejoinder_build.replies.uses import Use
from rejoinder_build.sampling import evenly_spaced

_HASHED_FEATURES = 4096
_SAMPLED_USES = 400
_READ_CHARACTERS = 300  # of each neighbouring turn
_SAME_OCCASIONS = 0.8  # the cosine of two mean contexts
_LEAST_USES = 6  # for occasions to count as the same
_LEAST_SQUARED_LENGTH = 1e-3  # a mean's square may be all noise, and must stay positive


class _Difference(NamedTuple):
    """Two profiles differ if they are both further apart and less alike than this."""

    distance: float  # as a multiple of that between two samples of one reply's uses
    cosine: float


# The more uses there are, the smaller a difference they can prove.
_DIFFERENCES = _Difference(1.3, cosine=0.6), _Difference(2.5, cosine=0.8)
# Between macros, even a small difference matters.
_MACRO_DIFFERENCES = *_DIFFERENCES, _Difference(2, cosine=0.9), _Difference(5, cosine=0.95)


class Profile(NamedTuple):
    """The mean context of some uses."""

    mean: Floats
    noise: float  # the part of the mean's squared length that comes from sampling
    uses: int

    def differs_from(self, other: "Profile", are_macros: bool = False) -> bool:
        if other.uses < 2:  # one use gives no estimate of the noise
            return True
        distance = float(np.square(self.mean - other.mean).sum())
        noise = self.noise + other.noise
        cosine = self._cosine(other)
        limits = _MACRO_DIFFERENCES if are_macros else _DIFFERENCES
        return any(distance > limit.distance * noise and cosine < limit.cosine for limit in limits)

    def is_same_as(self, other: "Profile") -> bool:
        return min(self.uses, other.uses) >= _LEAST_USES and self._cosine(other) >= _SAME_OCCASIONS

    def _cosine(self, other: "Profile") -> float:
        """The cosine of the two means, corrected for sampling noise."""
        lengths = np.sqrt(self._squared_length() * other._squared_length())
        return float(self.mean @ other.mean / lengths)

    def _squared_length(self) -> float:
        return max(float(self.mean @ self.mean) - self.noise, _LEAST_SQUARED_LENGTH)


class Occasions:
    def __init__(self, uses: Sequence[Use]) -> None:
        self._rows = {use: row for row, use in enumerate(uses)}
        hashing = HashingVectorizer(
            analyzer=_context,
            n_features=_HASHED_FEATURES,
            alternate_sign=False,
            norm=None,
            dtype=np.float32,
        )
        self._contexts = TfidfTransformer(sublinear_tf=True).fit_transform(hashing.transform(uses))

    def profile(self, uses: Sequence[Use]) -> Profile:
        rows = [self._rows[use] for use in evenly_spaced(uses, _SAMPLED_USES)]
        mean = np.asarray(self._contexts[rows].mean(0), np.float32).ravel()
        noise = float(1 - mean @ mean) / max(len(rows) - 1, 1)
        return Profile(mean, noise, len(rows))


def _context(use: Use) -> list[str]:
    """A use's features: the words of the turns around it, and of the result that it follows."""
    found = []
    for place, text in enumerate([use.last_message, use.last_reply or "", use.next_message]):
        found += [f"{place} {word}" for word in words(normalise(text[:_READ_CHARACTERS]))]
    if use.follows_result:
        fields = use.reported[0].record.fields
        found += [f"{key} {wording_of(value)}" for key, value in fields.items()]
    return found or [""]
