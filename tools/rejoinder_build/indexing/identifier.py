"""Trains the cluster identifier, and sets how eagerly an edge fetches on its word."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.models.identifier import SEARCHED, Held, Identifier, hold
from rejoinder.vectors import Floats
from rejoinder_build.training.loop import shuffled_batches, train

FETCH_BUDGET = 1.6  # a conversation, from a cold cache; new traffic costs about a tenth more
_HIDDEN = 192
_INPUT_GAIN = 8.0  # a unit vector's components are far smaller than a fresh layer expects


class Calls(NamedTuple):
    """The context vector at every call of some conversations, and how many calls each has."""

    contexts: Tensor
    lengths: list[int]


def train_identifier(contexts: Tensor, covered: Tensor) -> Identifier:
    hidden, output = nn.Linear(contexts.shape[1], _HIDDEN), nn.Linear(_HIDDEN, covered.shape[1])
    network = nn.Sequential(hidden, nn.ReLU(), nn.Dropout(0.1), output)

    def loss(rows: Tensor) -> Tensor:
        logits = network(_INPUT_GAIN * contexts[rows])
        return F.binary_cross_entropy_with_logits(logits, covered[rows])

    batches = shuffled_batches(torch.arange(len(contexts)), 256, max(200, len(contexts) // 32))
    train(network.parameters(), loss, batches, 5e-3, "Training the identifier")
    parts = (_INPUT_GAIN * hidden.weight.T, hidden.bias, output.weight.T, output.bias)
    return Identifier(*(part.detach().contiguous().numpy() for part in parts))


def choose_margin(identifier: Identifier, calls: Calls) -> float:
    """The lowest margin that keeps these conversations within the fetch budget."""
    conversations = _probabilities(identifier, calls)[:2000]
    low, high = 0.005, 0.5
    for _ in range(10):
        margin = (low + high) / 2
        fetches = [
            len({c for used in _replay(probabilities, margin) for c in used})
            for probabilities in conversations
        ]
        low, high = (margin, high) if np.mean(fetches) > FETCH_BUDGET else (low, margin)
    return high


def route(identifier: Identifier, margin: float, calls: Calls, clusters: int) -> Tensor:
    """How much each call leans on each cluster, as an edge would route it."""
    shares = np.zeros((len(calls.contexts), clusters), np.float32)
    routes = (
        used
        for probabilities in _probabilities(identifier, calls)
        for used in _replay(probabilities, margin)
    )
    for share, used in zip(shares, routes, strict=True):
        share[list(used)] = 0.2 ** np.arange(len(used))
    return torch.from_numpy(shares)


def _probabilities(identifier: Identifier, calls: Calls) -> list[Floats]:
    probabilities = np.stack([*map(identifier.probabilities, calls.contexts.numpy())])
    return np.split(probabilities, np.cumsum(calls.lengths)[:-1])


def _replay(conversation: Floats, margin: float) -> Iterator[Held]:
    held: Held = ()
    for probabilities in conversation:
        held = hold(held, probabilities, margin)
        yield held[:SEARCHED]
