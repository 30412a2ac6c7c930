"""Error bars for two systems that were given the same calls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_RESAMPLES = 2000
_PERCENTILES = (2.5, 97.5)
# A bootstrap cannot see the noise in a handful of changes. Four coins fall alike one time in eight.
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
        return (self.change.low > 0) - (self.change.high < 0)


def paired_bootstrap(
    old: Sequence[float], new: Sequence[float], conversations: Sequence[int]
) -> Paired:
    """Each call has two scores. A conversation's calls are drawn together, as they are related."""
    _, units = np.unique(conversations, return_inverse=True)
    before, after = np.bincount(units, old), np.bincount(units, new)
    sums, calls = np.stack([before, after, after - before]), np.bincount(units)
    chance, count = np.random.default_rng(0), len(calls)
    draws = (
        np.bincount(chance.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES)
    )
    means = [sums @ times / (calls @ times) for times in draws]
    rows = np.vstack([sums.sum(1) / calls.sum(), np.percentile(means, _PERCENTILES, axis=0)])
    first, second, change = map(Estimate._make, rows.T.tolist())
    return Paired(first, second, change, int(np.count_nonzero(after - before)))
