"""Conversation clusters: each holds the replies that some kind of conversation will ask for.

Clusters of reply vectors would group by speech act, so that every turn needed a new one. Following
Pandelea et al., these group the *contexts* instead, so that one serves a whole conversation.

1. The calls are grouped by k-means, keeping each conversation's calls together.
2. The replies that many groups need form the *core*, which every edge always holds.
3. Each group's cluster is stocked with the replies that its calls need most. They may overlap.
4. The *identifier* learns which clusters have the best replies to a call and the next few.
5. The calls are grouped again by where the identifier sends them, and steps 2 to 4 repeat.
6. Each reply that is left over goes to the nearest cluster with room.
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

CORE_ONLY = 4000  # a store this small is all core, and no core is larger
_CORE_SHARE = 0.05  # of the store
_BEST_CLUSTER_DISCOUNT = 0.9  # demand from a reply's own cluster hardly argues for the core
_LEAST_CLUSTERS = 32
_PLACES_PER_REPLY = 2  # clusters overlap, so together they have room for each reply twice
_ROUNDS = 8

FETCH_BUDGET = 1.23  # the mean number of fetches in a conversation
# A larger store has finer clusters, so the budget grows as this power of their number.
_BUDGET_GROWTH = 0.15
_BUDGETED_CONVERSATIONS = 4000

# In stocking a cluster, a call that is sent to it counts for 1. Other calls count for less.
_SAME_CONVERSATION = 0.3  # another call of its conversation is sent there
_ELSEWHERE = 0.07  # every call counts for this much, spread over all clusters

_CONVERSATION_WEIGHT = 2  # of a conversation's mean context, beside the call's own, in k-means
_KMEANS_BATCH = 4096
_ROUNDING_ERROR = 1e-6
# Left-over replies are placed in batches, and a cluster may take a little more than an even share.
_SPARE_ROOM = 1.1
_BATCHES_TO_FILL = 8
_FULL_PENALTY = 4  # more than any two cosines differ


@dataclass(frozen=True)
class ClusterPlan:
    core: Tensor
    clusters: list[Tensor]
    identifier: Identifier
    margin: float


def cluster(
    replies: Tensor, demand: Demand, size: int, calls: CallVectors, seed: int
) -> ClusterPlan:
    """Clusters of about `size` replies. The last `calls` should be those most like new traffic."""
    count = max(_LEAST_CLUSTERS, math.ceil(_PLACES_PER_REPLY * len(replies) / size))
    count = min(count, len(calls.contexts))
    budget = FETCH_BUDGET * max(count / _LEAST_CLUSTERS, 1) ** _BUDGET_GROWTH
    routes = _initial_routes(calls, count, seed)
    trainer = IdentifierTrainer(calls, count)
    left_over = torch.arange(0)
    for _ in range(_ROUNDS):
        shares = _shares(routes, calls.conversations(), count)
        core = _core(demand, shares)
        stock, covered = _stock(demand, shares, core, size - len(left_over) // count)
        is_left_over = torch.ones(len(replies), dtype=torch.bool)
        is_left_over[torch.cat([core, *stock])] = False
        left_over = is_left_over.nonzero()[:, 0]
        identifier = trainer.train(covered)
        margin = choose_margin(identifier, calls.last(_BUDGETED_CONVERSATIONS), budget)
        routes = route(identifier, margin, calls)
    centres = F.normalize(shares @ calls.contexts, dim=-1)
    placed = _place_left_overs(replies, left_over, centres)
    clusters = [torch.cat(parts) for parts in zip(stock, placed, strict=True)]
    return ClusterPlan(core, clusters, identifier, margin)


def _initial_routes(calls: CallVectors, count: int, seed: int) -> Tensor:
    """k-means on contexts, each blended with its conversation's mean so that they stay together."""
    means = torch.stack([part.mean(0) for part in calls.contexts.split(calls.lengths)])
    own_means = F.normalize(means)[calls.conversations()]
    blended = F.normalize(calls.contexts + _CONVERSATION_WEIGHT * own_means)
    kmeans = MiniBatchKMeans(count, batch_size=_KMEANS_BATCH, random_state=seed)
    return torch.from_numpy(kmeans.fit_predict(blended.numpy())).long()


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
    total = torch.zeros(demand.replies)
    most = torch.zeros(demand.replies)
    for share in shares:
        wanted = demand.of(share)
        total += wanted
        most = most.maximum(wanted)
    size = min(CORE_ONLY, int(_CORE_SHARE * demand.replies))
    return (total - _BEST_CLUSTER_DISCOUNT * most).topk(size).indices


def _stock(demand: Demand, shares: Tensor, core: Tensor, size: int) -> tuple[list[Tensor], Tensor]:
    """Each cluster's replies, and for each call the chance that a cluster has its best reply.

    The last column of those chances is the core's. A reply that was stocked only because of one
    call does not count for that call, since a new call like it would not find the reply.
    """
    rows, weights, chances = demand.contenders()
    in_core = torch.isin(rows, core)
    elsewhere = _ELSEWHERE / len(shares)
    background = elsewhere * demand.of(torch.ones(len(rows)))
    stock = []
    covered = torch.empty(len(rows), len(shares) + 1)
    covered[:, -1] = (chances * in_core).sum(1)
    for number, share in enumerate(shares):
        gains = (demand.of(share) + background).index_fill(0, core, 0)
        best = gains.topk(max(size, 1))
        stock.append(best.indices[best.values > 0])
        gains_from_others = gains[rows] - weights * (share[:, None] + elsewhere)
        in_stock = gains_from_others > best.values[-1] + _ROUNDING_ERROR
        covered[:, number] = (chances * (in_stock | in_core)).sum(1)
    return stock, covered


def _place_left_overs(replies: Tensor, left_over: Tensor, centres: Tensor) -> list[Tensor]:
    """Gives each reply that no cluster stocked to the nearest one that has room."""
    room = math.ceil(_SPARE_ROOM * len(left_over) / len(centres))
    filled = torch.zeros(len(centres))
    choices = []
    for rows in left_over.split(1 + room // _BATCHES_TO_FILL):
        penalties = torch.where(filled >= room, _FULL_PENALTY, 0)
        chosen = (replies[rows] @ centres.T - penalties).argmax(1)
        filled += chosen.bincount(minlength=len(centres))
        choices.append(chosen)
    clusters = torch.cat(choices)
    return [left_over[clusters == number] for number in range(len(centres))]
