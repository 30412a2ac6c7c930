"""Builds the half of a release that answers whole conversations: the core and the clusters."""

import random
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from rejoinder.catalogue import Entry
from rejoinder.cluster import UNIT, Cluster, Record, quantise
from rejoinder.encoders import ConversationEncoder
from rejoinder.folder import ReleaseFolder
from rejoinder.manifest import Blob, Conversations, Scale
from rejoinder.tokens import Tokens
from rejoinder_build.calibration import measure_scale
from rejoinder_build.clustering import CORE_ONLY, cluster
from rejoinder_build.corpus import Conversation
from rejoinder_build.neighbours import nearest
from rejoinder_build.progress import track
from rejoinder_build.routing import Calls

_MAX_CALLS = 90_000
_MAX_SCORES = 5 * 10**10  # calls times replies: it bounds the clustering time of a huge store


def build_conversation_side(
    folder: ReleaseFolder,
    model: bytes,
    tokens: Tokens,
    entries: Sequence[Entry],
    training: Sequence[Conversation],
    held_out: Sequence[Conversation],
    prior: Scale,
    seed: int,
) -> Conversations:
    """Everything is encoded by the served model, so the build sees what an edge will."""
    encoder = ConversationEncoder(model, tokens)
    entries = sorted(entries, key=lambda entry: entry.text)  # neighbours then compress together
    vectors = np.empty((len(entries), len(encoder.reply(""))), np.int8)
    for row, entry in enumerate(track(entries, "Encoding replies")):
        vectors[row] = quantise(encoder.reply(entry.text))
    replies = torch.from_numpy(vectors).float().div_(UNIT)

    def put(rows: Tensor) -> Blob:
        ordered = rows.sort().values.tolist()
        records = (Record(*entries[row][:3]) for row in ordered)
        return folder.put("blobs", Cluster.of(records, vectors[ordered]).to_blob())

    unseen = _calls(encoder, held_out)
    scale = measure_scale(_best_cosines(unseen, replies, entries, training, held_out), prior)
    side = partial(Conversations, encoder=folder.put("blobs", model), scale=scale)
    if len(entries) <= CORE_ONLY:
        return side(core=put(torch.arange(len(entries))))

    calls = _calls(encoder, _sample(training, min(_MAX_CALLS, _MAX_SCORES // len(entries))))
    if len(calls.contexts) < min(len(entries) / 20, _MAX_CALLS / 3):
        calls = _with_stand_ins(calls, encoder, entries)
    # A vector compresses to about two thirds of its length, and a text to a third.
    costs = torch.tensor([2 * vectors.shape[1] + len(entry.text) for entry in entries]).float()
    judged_on = unseen if len(unseen.lengths) >= 100 else calls
    clustering = cluster(replies, costs / costs.mean(), calls, judged_on, seed)
    return side(
        core=put(clustering.core),
        clusters=[put(rows) for rows in track(clustering.clusters, "Packing clusters")],
        identifier=folder.put("blobs", clustering.identifier.to_blob()),
        fetch_margin=clustering.margin,
    )


def _sample(conversations: Sequence[Conversation], most: int) -> list[Conversation]:
    calls = sum(len(conversation.call_positions()) for conversation in conversations)
    return random.sample(conversations, len(conversations) * most // max(calls, most))


def _calls(encoder: ConversationEncoder, conversations: Sequence[Conversation]) -> Calls:
    contexts, lengths = [], []
    for conversation in track(conversations, "Encoding conversations"):
        if positions := conversation.call_positions():
            steps = encoder.read([turn.text for turn in conversation.turns[: positions[-1]]])
            contexts += [steps[position - 1].context for position in positions]
            lengths.append(len(positions))
    return Calls(torch.from_numpy(np.array(contexts, np.float32)), lengths)


def _with_stand_ins(calls: Calls, encoder: ConversationEncoder, entries: Sequence[Entry]) -> Calls:
    """Where a long list of replies comes with few conversations, replies stand in for messages."""
    texts = [entry.text for entry in random.sample(entries, min(len(entries), _MAX_CALLS // 3))]
    contexts = torch.from_numpy(np.stack([encoder.read([text])[0].context for text in texts]))
    return Calls(torch.cat([calls.contexts, contexts]), calls.lengths + [1] * len(texts))


def _best_cosines(
    calls: Calls,
    replies: Tensor,
    entries: Sequence[Entry],
    training: Sequence[Conversation],
    held_out: Sequence[Conversation],
) -> list[float]:
    """How well the store fits held-out calls, less the replies that only they gave it."""
    if not calls.lengths or not entries:
        return []
    own = {turn.text for conversation in held_out for turn in conversation.turns}
    own.difference_update(turn.text for conversation in training for turn in conversation.turns)
    fair = torch.tensor([entry.text not in own for entry in entries])
    cosines: list[float] = nearest(calls.contexts, replies * fair[:, None], 1)[0][:, 0].tolist()
    return cosines
