"""Which replies some calls want, and how much."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder_build.training.neighbours import nearest

_RIVALS, _CONTENDERS = 32, 8
# A reply this far below a context's best counts 1/e as much. It would win for a similar context.
_SOFTNESS = 0.03


class Demand(NamedTuple):
    """For each call, its best replies and how much each is wanted. A call's weights sum to one."""

    rows: Tensor
    weights: Tensor
    replies: int  # in the whole store

    @classmethod
    def by(cls, contexts: Tensor, replies: Tensor, priors: Tensor) -> Self:
        queries = F.pad(contexts, (0, 1), value=1)
        scores, rows = nearest(queries, torch.cat([replies, priors[:, None]], 1), _RIVALS, True)
        return cls(rows, (scores / _SOFTNESS).softmax(1), len(replies))

    def of(self, share: Tensor) -> Tensor:
        """The demand for each reply, from calls that each count for their `share`."""
        calls = share.nonzero()[:, 0]
        weights = self.weights[calls] * share[calls, None]
        return self.rows[calls].flatten().bincount(weights.flatten(), self.replies).float()

    def contenders(self) -> tuple[Tensor, Tensor, Tensor]:
        """The first few rows and weights, and the chance that each is the best for a like call."""
        rows, weights = (each[:, :_CONTENDERS].contiguous() for each in (self.rows, self.weights))
        return rows, weights, F.normalize(weights**2, p=1, dim=1)
