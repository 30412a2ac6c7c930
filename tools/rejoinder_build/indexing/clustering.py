"""Conversation clusters: each holds the replies that some kind of conversation will ask for.

Clusters of reply vectors group by speech act, so every turn lands in a new one. These group the
*contexts* instead, and then stock each group with the replies that rank high for its contexts.
Stocking alternates with training the identifier, so that a cluster comes to hold what is asked of
it by the conversations that are really sent there.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from sklearn.cluster import MiniBatchKMeans
from torch import Tensor

from rejoinder.models.identifier import Identifier
from rejoinder_build.indexing.identifier import Calls, choose_margin, route, train_identifier
from rejoinder_build.training.neighbours import nearest

CORE_ONLY = 4000  # a store this small is pinned whole; no core is larger
CORE_SHARE = 0.05
CLUSTER_SHARE = 0.15
CLUSTER_REPLIES = 7000  # caps the cost of a fetch and of a call, however large the store is
CLUSTERS = 24
_ROUNDS = 3
_RIVALS = 32
# A reply this far below a context's best counts 1/e as much. It would win for a similar context.
_SOFTNESS = 0.03


@dataclass(frozen=True)
class Clustering:
    core: Tensor
    clusters: list[Tensor]
    identifier: Identifier
    margin: float


class Demand(NamedTuple):
    """For each call, its best replies and how much each is wanted. A call's weights sum to one."""

    rows: Tensor
    weights: Tensor

    def of(self, share: Tensor, replies: int) -> Tensor:
        """The demand for each reply, from calls that each count for their `share`."""
        calls = share.nonzero()[:, 0]
        weights = self.weights[calls] * share[calls, None]
        return self.rows[calls].flatten().bincount(weights.flatten(), replies)


def cluster(
    replies: Tensor, priors: Tensor, costs: Tensor, calls: Calls, held_out: Calls, seed: int
) -> Clustering:
    """`costs` is each reply's size in a blob, relative to the mean."""
    size = min(CLUSTER_REPLIES, int(CLUSTER_SHARE * len(replies)))
    count = min(max(CLUSTERS, math.ceil(2 * len(replies) / size)), len(calls.contexts))
    cosines, rows = nearest(
        F.pad(calls.contexts, (0, 1), value=1), torch.cat([replies, priors[:, None]], 1), _RIVALS
    )
    demand = Demand(rows, (cosines / _SOFTNESS).softmax(1))
    shares = _first_guess(calls, count, seed)
    homeless = len(replies) // 2
    for _ in range(_ROUNDS):
        core = _core(demand, shares, len(replies))
        stock, covered = _stock(demand, shares, core, costs, size - homeless // count)
        unplaced = torch.ones(len(replies), dtype=torch.bool)
        unplaced[torch.cat([core, *stock])] = False
        homeless = int(unplaced.sum())
        identifier = train_identifier(calls.contexts, covered)
        margin = choose_margin(identifier, held_out)
        centres = F.normalize(shares.T @ calls.contexts, dim=-1)
        shares = route(identifier, margin, calls, count)
    homes = _homes(replies, unplaced.nonzero()[:, 0], centres)
    clusters = [torch.cat(parts) for parts in zip(stock, homes, strict=True)]
    return Clustering(core, clusters, identifier, margin)


def _first_guess(calls: Calls, count: int, seed: int) -> Tensor:
    """k-means on contexts, each blended with its conversation's mean so that they stay together."""
    means = [part.mean(0).expand_as(part) for part in calls.contexts.split(calls.lengths)]
    blended = F.normalize(calls.contexts + 2 * F.normalize(torch.cat(means), dim=-1), dim=-1)
    labels = MiniBatchKMeans(count, batch_size=4096, random_state=seed).fit_predict(blended.numpy())
    return F.one_hot(torch.from_numpy(labels).long(), count).float()


def _core(demand: Demand, shares: Tensor, replies: int) -> Tensor:
    """The replies with the most demand outside the one cluster that wants them most."""
    total, most = torch.zeros(replies), torch.zeros(replies)
    for share in shares.T:
        wanted = demand.of(share, replies)
        total, most = total + wanted, most.maximum(wanted)
    return (total - 0.9 * most).topk(min(CORE_ONLY, int(CORE_SHARE * replies))).indices


def _stock(
    demand: Demand, shares: Tensor, core: Tensor, costs: Tensor, size: int
) -> tuple[list[Tensor], Tensor]:
    """Each cluster's replies, by demand per byte, and how much of each call's demand it meets.

    A call is not credited with a reply that was stocked only because of it: no new call would be.
    """
    in_core = torch.isin(demand.rows, core)
    # The identifier is about the one best reply, so the runners-up count for less here.
    wanted = F.normalize(demand.weights**2, p=1, dim=1)
    stock, covered = [], []
    for share in shares.T:
        gains = demand.of(share + 0.01 * (share == 0), len(costs)).index_fill(0, core, 0) / costs
        best = gains.topk(max(size, 1))
        stock.append(best.indices[best.values > 0])
        own = demand.weights * share.clamp(min=0.01)[:, None] / costs[demand.rows]
        met = gains[demand.rows] - own > best.values[-1] + 1e-6
        covered.append((wanted * (met | in_core)).sum(1))
    return stock, torch.stack([*covered, (wanted * in_core).sum(1)], dim=1)


def _homes(replies: Tensor, homeless: Tensor, centres: Tensor) -> list[Tensor]:
    """Give each reply that no cluster stocked to the nearest one that has room."""
    room = math.ceil(1.1 * len(homeless) / len(centres))
    filled, homes = torch.zeros(len(centres)), []
    for rows in homeless.split(1 + room // 8):
        homes.append((replies[rows] @ centres.T - 4 * (filled >= room)).argmax(1))
        filled += homes[-1].bincount(minlength=len(centres))
    home = torch.cat(homes)
    return [homeless[home == index] for index in range(len(centres))]
