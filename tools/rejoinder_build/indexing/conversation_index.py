"""Builds the conversation index: the core and the clusters."""

import random
from collections.abc import Sequence

import torch

from rejoinder.release.manifest import ConversationIndex
from rejoinder.text.normalising import normalise
from rejoinder.vectors import UNIT
from rejoinder_build.corpus import Conversation
from rejoinder_build.indexing.clustering import CORE_ONLY, cluster
from rejoinder_build.indexing.demand import Demand
from rejoinder_build.indexing.reply_store import ReplyStore
from rejoinder_build.indexing.traffic import CallVectors, Script, scripts_of, up_to, variations
from rejoinder_build.progress import track
from rejoinder_build.vocabulary import Codes

# A cluster's size caps the cost of a fetch and of a call, however large the store is. It is
# estimated from random replies. A cluster's own are more alike, and so pack a little smaller.
_CLUSTER_BYTES = 930_000
_SIZE_SAMPLE = 7000
_MOST_CLUSTER_SHARE = 0.15  # of the store

# The calls that clusters are stocked for.
_CALLS_PER_REPLY = 6
_MOST_CALLS = 360_000
_MOST_SCORES = 15 * 10**10  # calls times replies, which bounds the clustering time of a huge store
_MOST_LOGGED_SHARE = 0.4  # the rest are variations
# Logs are scarce if they have fewer calls than one in so many replies, and in so many wanted calls.
_SCARCE_BY_REPLIES = 20
_SCARCE_BY_CALLS = 3


def build_conversation_index(
    store: ReplyStore, training: Sequence[Conversation], languages: Codes, seed: int
) -> ConversationIndex:
    count = len(store.rows)
    if count <= CORE_ONLY:
        return ConversationIndex(encoder=store.network, core=store.put(torch.arange(count)))

    wanted = min(_CALLS_PER_REPLY * count, _MOST_CALLS, _MOST_SCORES // count)
    logged = _logged(store, training, int(_MOST_LOGGED_SHARE * wanted))
    varied = up_to(wanted - sum(map(len, logged)), variations(logged, languages))
    calls = CallVectors.of(store.encoder, logged + varied)

    replies = torch.from_numpy(store.vectors).float().div_(UNIT)
    demand = Demand.by(calls.contexts, replies, torch.from_numpy(store.priors))
    plan = cluster(replies, demand, _cluster_size(store), calls, seed)
    return ConversationIndex(
        encoder=store.network,
        core=store.put(plan.core),
        clusters=[store.put(rows) for rows in track(plan.clusters, "Packing clusters")],
        identifier=store.folder.put("blobs", plan.identifier.to_blob()),
        fetch_margin=plan.margin,
    )


def _logged(store: ReplyStore, conversations: Sequence[Conversation], calls: int) -> list[Script]:
    """Where a long list of replies comes with few conversations, replies stand in for messages."""
    scripts = up_to(calls, scripts_of(random.sample(conversations, len(conversations))))
    enough = min(len(store.rows) / _SCARCE_BY_REPLIES, calls / _SCARCE_BY_CALLS)
    if sum(map(len, scripts)) < enough:
        sample = random.sample(store.rows, min(len(store.rows), calls))
        scripts += [[[normalise(row.text)]] for row in sample]
    return scripts


def _cluster_size(store: ReplyStore) -> int:
    sample = torch.randperm(len(store.rows))[:_SIZE_SAMPLE]
    fitting = _CLUSTER_BYTES * len(sample) / len(store.packed(sample))
    return int(min(fitting, _MOST_CLUSTER_SHARE * len(store.rows)))
