"""Builds the sentence model: the learnt rows, and the network that predicts their meanings."""

from collections.abc import Container, Sequence
from itertools import chain, pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder.models.encoders import ConversationEncoder
from rejoinder.models.next_sentence import END_OF_TURN, SOMETHING_ELSE
from rejoinder.release.cluster import Cluster
from rejoinder.release.sentence_model import GAPS, Meanings, Rows, SentenceModel
from rejoinder.vectors import UNIT, stack
from rejoinder_build.replies.dialogues import Dialogue
from rejoinder_build.replies.rows import MeaningRows, ReplyRow
from rejoinder_build.training.look_up import train_look_ups
from rejoinder_build.training.loop import MASKED
from rejoinder_build.training.next_sentence import Examples, SentenceNetwork

# The logits of a turn's first sentence are a weighted sum of three terms: the network's logits, the
# encoder's cosines, and a constant for "something else". With nothing held out, these are kept.
_TYPICAL_WEIGHTS = 0.6, 7.0, 4.0
_PRIOR_STRENGTH = 5.0


def build_sentence_model(
    learnt: Sequence[MeaningRows],
    encoder: ConversationEncoder,
    training: Sequence[Dialogue],
    held_out: Sequence[Dialogue],
    public_names: Container[str],
) -> SentenceModel:
    leads = [each.rows[0] for each in learnt]
    meanings = Meanings(
        vectors=stack([encoder.reply(row.text) for row in leads]),
        priors=np.array([row.prior for row in leads], np.float32),
        groups=np.array([each.group for each in learnt], np.int32),
        lengths=np.array([len(row.text) for row in leads], np.float32),
    )
    examples = Examples.of(training, encoder)
    network = SentenceNetwork(np.stack([each.vector for each in learnt]), examples)
    network.fit(examples)
    weights = _opening_weights(network, encoder, meanings, held_out)
    replies = [row.reply() for row in _all_rows(learnt)]
    without_vectors = Cluster.of(replies, np.empty((len(replies), 0), np.int8))
    layers = network.exported()
    if tools := _tools_after_messages(training, public_names):
        layers |= train_look_ups(training, encoder, tools)
    return SentenceModel(without_vectors, _rows(learnt), meanings, layers, weights.numpy(), tools)


def _tools_after_messages(dialogues: Sequence[Dialogue], public_names: Container[str]) -> list[str]:
    pairs = chain.from_iterable(pairwise(dialogue.turns) for dialogue in dialogues)
    tools = {turn.tool for before, turn in pairs if before.role == "user"}
    return sorted(tool for tool in tools if tool in public_names)


def _all_rows(learnt: Sequence[MeaningRows]) -> list[ReplyRow]:
    return list(chain.from_iterable(meaning.rows for meaning in learnt))


def _rows(learnt: Sequence[MeaningRows]) -> Rows:
    rows = _all_rows(learnt)
    numbers = np.repeat(np.arange(len(learnt)), [len(meaning.rows) for meaning in learnt])
    shape = len(rows), max(len(row.neighbours) for row in rows)
    # Padding names the row's own meaning, with no likeness. The real entries come after it, so that
    # they win when an edge assigns through these indexes.
    neighbours = np.broadcast_to(np.array(numbers, np.uint16)[:, None], shape).copy()
    likeness = np.zeros(shape, np.float16)
    for place, row in enumerate(rows):
        neighbours[place, -len(row.neighbours) :] = list(row.neighbours)
        likeness[place, -len(row.neighbours) :] = list(row.neighbours.values())
    return Rows(
        meanings=np.array(numbers, np.int32),
        uses=np.array([len(row.uses) + row.reported for row in rows], np.float32),
        preferences=np.array([row.preference for row in rows], np.float32),
        gaps=np.array([GAPS.index(row.gap) for row in rows], np.int32),
        skipped=np.array([row.skipped for row in rows], np.int32),
        neighbours=neighbours,
        likeness=likeness,
    )


def _opening_weights(
    network: SentenceNetwork,
    encoder: ConversationEncoder,
    meanings: Meanings,
    held_out: Sequence[Dialogue],
) -> Tensor:
    """Weighs the network against the encoder for a turn's first sentence, on held-out turns."""
    typical = torch.tensor(_TYPICAL_WEIGHTS)
    contexts = []
    for dialogue in held_out:
        states = encoder.read([turn.text for turn in dialogue.turns])
        contexts += [states[place - 1].context for place in sorted(dialogue.steps)]
    if not contexts:
        return typical
    examples = Examples.of(held_out, encoder)
    rows = examples.is_opening.nonzero()[:, 0]
    cosines = torch.from_numpy(np.stack(contexts) @ meanings.vectors.T / UNIT + meanings.priors)
    with torch.no_grad():
        logits = network(examples, rows)
    terms = torch.zeros(*logits.shape, len(typical))
    terms[:, :, 0] = logits
    terms[:, :SOMETHING_ELSE, 1] = cosines
    terms[:, SOMETHING_ELSE, 2] = 1
    change = torch.zeros(len(typical), requires_grad=True)
    optimiser = torch.optim.LBFGS([change], line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        mixed = terms[:, :END_OF_TURN] @ (typical * (1 + change))
        mixed = F.pad(mixed, (0, 1), value=MASKED)  # a turn cannot end before its first sentence
        total = examples.loss(rows, mixed) + _PRIOR_STRENGTH * change.square().sum() / len(rows)
        total.backward()
        return total

    optimiser.step(loss)
    return typical * (1 + change.detach())
