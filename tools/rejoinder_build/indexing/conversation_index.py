"""Builds the conversation index: the core and the clusters."""

import random
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from rejoinder.release.manifest import ConversationIndex
from rejoinder.vectors import UNIT
from rejoinder_build.corpus import Conversation
from rejoinder_build.indexing.clustering import CORE_ONLY, cluster
from rejoinder_build.indexing.identifier import Calls
from rejoinder_build.indexing.reply_store import ReplyStore
from rejoinder_build.indexing.softmax import CONVERSATION_PRIOR
from rejoinder_build.progress import track

_MAX_CALLS = 90_000
_MAX_SCORES = 5 * 10**10  # calls times replies: it bounds the clustering time of a huge store


def build_conversation_index(
    store: ReplyStore, training: Sequence[Conversation], held_out: Sequence[Conversation], seed: int
) -> ConversationIndex:
    rows, vectors = store.rows, store.vectors
    index = partial(ConversationIndex, encoder=store.network, scale=CONVERSATION_PRIOR)
    if len(rows) <= CORE_ONLY:
        return index(core=store.put(torch.arange(len(rows))))

    calls = _calls(store, _sample(training, min(_MAX_CALLS, _MAX_SCORES // len(rows))))
    if len(calls.contexts) < min(len(rows) / 20, _MAX_CALLS / 3):
        calls = _with_stand_ins(calls, store)
    # A vector compresses to about two thirds of its length, and a text to a third.
    costs = torch.tensor([2 * vectors.shape[1] + len(row.text) for row in rows]).float()
    unseen = _calls(store, held_out)
    judged_on = unseen if len(unseen.lengths) >= 100 else calls
    replies = torch.from_numpy(vectors).float().div_(UNIT)
    clustering = cluster(
        replies, torch.from_numpy(store.priors), costs / costs.mean(), calls, judged_on, seed
    )
    return index(
        core=store.put(clustering.core),
        clusters=[store.put(rows) for rows in track(clustering.clusters, "Packing clusters")],
        identifier=store.folder.put("blobs", clustering.identifier.to_blob()),
        fetch_margin=clustering.margin,
    )


def _sample(conversations: Sequence[Conversation], most: int) -> list[Conversation]:
    calls = sum(len(conversation.call_positions()) for conversation in conversations)
    return random.sample(conversations, len(conversations) * most // max(calls, most))


def _calls(store: ReplyStore, conversations: Sequence[Conversation]) -> Calls:
    contexts, lengths = [], []
    for conversation in track(conversations, "Encoding conversations"):
        if own := [step.context for _, step in store.calls(conversation)]:
            contexts += own
            lengths.append(len(own))
    return Calls(torch.from_numpy(np.array(contexts, np.float32)), lengths)


def _with_stand_ins(calls: Calls, store: ReplyStore) -> Calls:
    """Where a long list of replies comes with few conversations, replies stand in for messages."""
    sample = random.sample(store.rows, min(len(store.rows), _MAX_CALLS // 3))
    contexts = torch.from_numpy(np.stack([store.encoder.read([e.text])[0].context for e in sample]))
    return Calls(torch.cat([calls.contexts, contexts]), calls.lengths + [1] * len(sample))
