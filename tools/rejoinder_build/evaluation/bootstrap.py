"""A paired bootstrap, which gives error bars for two systems that were given the same calls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_RESAMPLES = 2000
_PERCENTILES = (2.5, 97.5)
# A bootstrap understates the noise in a handful of changes. By chance alone, four changes all go
# the same way one time in eight.
_LEAST_CHANGED = 5


class Estimate(NamedTuple):
    """A mean, with its 95% interval."""

    value: float
    low: float
    high: float


class Paired(NamedTuple):
    old: Estimate
    new: Estimate
    change: Estimate
    changed: int  # how many conversations came out differently

    @property
    def direction(self) -> int:
        """1 or -1 for a rise or a fall beyond noise, and otherwise 0."""
        if self.changed < _LEAST_CHANGED:
            return 0
        if self.change.low > 0:
            return 1
        return -1 if self.change.high < 0 else 0


def paired_bootstrap(
    old: Sequence[float], new: Sequence[float], conversations: Sequence[int]
) -> Paired:
    """Takes each call's two scores and its conversation. The draws are seeded.

    Whole conversations are drawn, since their calls are related, and both systems get the same.
    """
    _, conversation_of_call = np.unique(conversations, return_inverse=True)
    calls = np.bincount(conversation_of_call)
    old_sums = np.bincount(conversation_of_call, weights=old)
    new_sums = np.bincount(conversation_of_call, weights=new)
    changes = new_sums - old_sums
    sums = np.stack([old_sums, new_sums, changes])

    random = np.random.default_rng(0)
    count = len(calls)
    resampled_means = []
    for _ in range(_RESAMPLES):
        times_drawn = np.bincount(random.integers(count, size=count), minlength=count)
        resampled_means.append(sums @ times_drawn / (calls @ times_drawn))

    means = sums.sum(axis=1) / calls.sum()
    lows, highs = np.percentile(resampled_means, _PERCENTILES, axis=0)
    old_mean, new_mean, change = map(Estimate, means.tolist(), lows.tolist(), highs.tolist())
    return Paired(old_mean, new_mean, change, changed=int(np.count_nonzero(changes)))
