"""Builds the conversation index: the core and the clusters."""

import random
from collections.abc import Sequence
from functools import partial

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

# Caps the cost of a fetch and of a call, however large the store is. It is for replies drawn at
# random: a cluster's own are more alike, and so pack a little smaller.
CLUSTER_BYTES = 930_000
CLUSTER_SHARE = 0.15
_WEIGHED_REPLIES = 7000
_CALLS_A_REPLY, _MAX_CALLS = 6, 360_000
_MAX_SCORES = 15 * 10**10  # calls times replies: it bounds the clustering time of a huge store
_LOGGED_SHARE = 0.4  # of those calls, at most


def build_conversation_index(
    store: ReplyStore, training: Sequence[Conversation], languages: Codes, seed: int
) -> ConversationIndex:
    count = len(store.rows)
    index = partial(ConversationIndex, encoder=store.network)
    if count <= CORE_ONLY:
        return index(core=store.put(torch.arange(count)))

    wanted = min(_CALLS_A_REPLY * count, _MAX_CALLS, _MAX_SCORES // count)
    logged = _logged(store, training, int(_LOGGED_SHARE * wanted))
    varied = up_to(wanted - sum(map(len, logged)), variations(logged, languages))
    calls = CallVectors.of(store.encoder, logged + varied)

    replies = torch.from_numpy(store.vectors).float().div_(UNIT)
    demand = Demand.by(calls.contexts, replies, torch.from_numpy(store.priors))
    clustering = cluster(replies, demand, _cluster_size(store), calls, seed)
    return index(
        core=store.put(clustering.core),
        clusters=[store.put(rows) for rows in track(clustering.clusters, "Packing clusters")],
        identifier=store.folder.put("blobs", clustering.identifier.to_blob()),
        fetch_margin=clustering.margin,
    )


def _logged(store: ReplyStore, conversations: Sequence[Conversation], calls: int) -> list[Script]:
    """Where a long list of replies comes with few conversations, replies stand in for messages."""
    scripts = up_to(calls, scripts_of(random.sample(conversations, len(conversations))))
    if sum(map(len, scripts)) < min(len(store.rows) / 20, calls / 3):
        sample = random.sample(store.rows, min(len(store.rows), calls))
        scripts += [[[normalise(row.text)]] for row in sample]
    return scripts


def _cluster_size(store: ReplyStore) -> int:
    sample = torch.randperm(len(store.rows))[:_WEIGHED_REPLIES]
    fitting = CLUSTER_BYTES * len(sample) / len(store.packed(sample))
    return int(min(fitting, CLUSTER_SHARE * len(store.rows)))
