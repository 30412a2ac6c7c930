"""Conversation clusters: each holds the replies that some kind of conversation will ask for.

Clusters of reply vectors group by speech act, so every turn lands in a new one. These group the
*contexts* instead, and then stock each group with the replies that rank high for its contexts.
Stocking alternates with training the identifier, so that a cluster comes to hold what is asked of
it by the conversations that are really sent there.
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from sklearn.cluster import MiniBatchKMeans
from torch import Tensor

from rejoinder.models.identifier import Identifier
from rejoinder_build.indexing.demand import Demand
from rejoinder_build.indexing.identifier import IdentifierTrainer, choose_margin, route
from rejoinder_build.indexing.traffic import CallVectors

CORE_ONLY = 4000  # a store this small is pinned whole; no core is larger
CORE_SHARE = 0.05
CLUSTERS = 32
# Fetches a conversation. A larger store has finer clusters, and a conversation crosses more.
FETCH_BUDGET, _BUDGET_GROWTH = 1.23, 0.15
_BUDGETED_CONVERSATIONS = 4000
_ROUNDS = 8
# What a call counts for, in stocking a cluster that it is not sent to: one that the rest of its
# conversation is sent to, and all the others together.
_SAME_CONVERSATION, _ELSEWHERE = 0.3, 0.07


@dataclass(frozen=True)
class Clustering:
    core: Tensor
    clusters: list[Tensor]
    identifier: Identifier
    margin: float


def cluster(
    replies: Tensor, demand: Demand, size: int, calls: CallVectors, seed: int
) -> Clustering:
    """Clusters of about `size` replies. The last `calls` should be those most like new traffic."""
    count = min(max(CLUSTERS, math.ceil(2 * len(replies) / size)), len(calls.contexts))
    routes, trainer = _first_guess(calls, count, seed), IdentifierTrainer(calls, count)
    homeless, budget = 0, FETCH_BUDGET * max(count / CLUSTERS, 1) ** _BUDGET_GROWTH
    for _ in range(_ROUNDS):
        shares = _shares(routes, calls.conversations(), count)
        core = _core(demand, shares)
        stock, covered = _stock(demand, shares, core, size - homeless // count)
        unplaced = torch.ones(len(replies), dtype=torch.bool)
        unplaced[torch.cat([core, *stock])] = False
        homeless = int(unplaced.sum())
        identifier = trainer.train(covered)
        margin = choose_margin(identifier, calls.last(_BUDGETED_CONVERSATIONS), budget)
        routes = route(identifier, margin, calls)
    centres = F.normalize(shares @ calls.contexts, dim=-1)
    homes = _homes(replies, unplaced.nonzero()[:, 0], centres)
    clusters = [torch.cat(parts) for parts in zip(stock, homes, strict=True)]
    return Clustering(core, clusters, identifier, margin)


def _first_guess(calls: CallVectors, count: int, seed: int) -> Tensor:
    """k-means on contexts, each blended with its conversation's mean so that they stay together."""
    means = torch.stack([part.mean(0) for part in calls.contexts.split(calls.lengths)])
    blended = F.normalize(calls.contexts + 2 * F.normalize(means)[calls.conversations()])
    labels = MiniBatchKMeans(count, batch_size=4096, random_state=seed).fit_predict(blended.numpy())
    return torch.from_numpy(labels).long()


def _shares(routes: Tensor, conversations: Tensor, count: int) -> Tensor:
    """For each cluster, how much each call counts in stocking it."""
    # One more row takes the calls that the core alone serves.
    visited = torch.zeros(count + 1, int(conversations[-1]) + 1)
    visited[routes, conversations] = _SAME_CONVERSATION
    shares = visited.index_select(1, conversations)
    shares[routes, torch.arange(len(routes))] = 1
    return shares[:count]


def _core(demand: Demand, shares: Tensor) -> Tensor:
    """The replies with the most demand outside the one cluster that wants them most."""
    total, most = torch.zeros(demand.replies), torch.zeros(demand.replies)
    for share in shares:
        wanted = demand.of(share)
        total, most = total + wanted, most.maximum(wanted)
    return (total - 0.9 * most).topk(min(CORE_ONLY, int(CORE_SHARE * demand.replies))).indices


def _stock(demand: Demand, shares: Tensor, core: Tensor, size: int) -> tuple[list[Tensor], Tensor]:
    """Each cluster's replies, and the chance that each, and last the core, has a call's best.

    A call is not credited with a reply that was stocked only because of it: no new call would be.
    """
    rows, weights, chances = demand.contenders()
    in_core, elsewhere = torch.isin(rows, core), _ELSEWHERE / len(shares)
    background = elsewhere * demand.of(torch.ones(len(rows)))
    stock, covered = [], torch.empty(len(rows), len(shares) + 1)
    covered[:, -1] = (chances * in_core).sum(1)
    for number, share in enumerate(shares):
        gains = (demand.of(share) + background).index_fill(0, core, 0)
        best = gains.topk(max(size, 1))
        stock.append(best.indices[best.values > 0])
        met = gains[rows] - weights * (share[:, None] + elsewhere) > best.values[-1] + 1e-6
        covered[:, number] = (chances * (met | in_core)).sum(1)
    return stock, covered


def _homes(replies: Tensor, homeless: Tensor, centres: Tensor) -> list[Tensor]:
    """Give each reply that no cluster stocked to the nearest one that has room."""
    room = math.ceil(1.1 * len(homeless) / len(centres))
    filled, homes = torch.zeros(len(centres)), []
    for rows in homeless.split(1 + room // 8):
        homes.append((replies[rows] @ centres.T - 4 * (filled >= room)).argmax(1))
        filled += homes[-1].bincount(minlength=len(centres))
    home = torch.cat(homes)
    return [homeless[home == index] for index in range(len(centres))]
