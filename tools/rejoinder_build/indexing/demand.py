"""Which replies some calls want, and how much."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder_build.training.neighbours import nearest

_WANTED_REPLIES = 32  # for each call
_CONTENDERS = 8  # the first few of those, any of which could be the best for a similar call
# A reply that scores this far below a call's best is wanted 1/e as much.
_SOFTNESS = 0.03


class Demand(NamedTuple):
    """For each call, its best replies and how much each is wanted. A call's weights sum to one."""

    rows: Tensor
    weights: Tensor
    replies: int  # in the whole store

    @classmethod
    def by(cls, contexts: Tensor, replies: Tensor, priors: Tensor) -> Self:
        # One more component adds each reply's prior to its cosine.
        queries = F.pad(contexts, (0, 1), value=1)
        with_priors = torch.cat([replies, priors[:, None]], 1)
        scores, rows = nearest(queries, with_priors, _WANTED_REPLIES, roughly=True)
        return cls(rows, (scores / _SOFTNESS).softmax(1), len(replies))

    def of(self, share: Tensor) -> Tensor:
        """The demand for each reply, from calls that each count for their `share`."""
        calls = share.nonzero()[:, 0]
        weights = self.weights[calls] * share[calls, None]
        return self.rows[calls].flatten().bincount(weights.flatten(), self.replies).float()

    def contenders(self) -> tuple[Tensor, Tensor, Tensor]:
        """The first few rows and weights, and the chance that each is the best for a like call."""
        rows = self.rows[:, :_CONTENDERS].contiguous()
        weights = self.weights[:, :_CONTENDERS].contiguous()
        return rows, weights, F.normalize(weights**2, p=1, dim=1)
