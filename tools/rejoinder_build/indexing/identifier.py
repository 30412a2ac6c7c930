"""Trains the cluster identifier, and sets how eagerly an edge fetches on its word."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.models.identifier import SEARCHED, Held, Identifier, hold
from rejoinder.vectors import Floats
from rejoinder_build.indexing.traffic import CallVectors
from rejoinder_build.training.loop import shuffled_batches, train

_HIDDEN = 320
_INPUT_GAIN = 8.0  # a unit vector's components are far smaller than a fresh layer expects
# A cluster serves the rest of its conversation, so later calls count too, each this much less.
_DISCOUNT, _CALLS_AHEAD = 0.4, 4


class IdentifierTrainer:
    """Each fit goes on from the one before, since clusters change little between them."""

    def __init__(self, calls: CallVectors, clusters: int) -> None:
        self._calls = calls
        self._hidden = nn.Linear(calls.contexts.shape[1], _HIDDEN)
        self._output = nn.Linear(_HIDDEN, clusters + 1)

    def train(self, covered: Tensor) -> Identifier:
        """`covered` is the chance that each cluster, and last the core, has a call's best reply."""
        contexts, hidden, output = self._calls.contexts, self._hidden, self._output
        network = nn.Sequential(hidden, nn.ReLU(), nn.Dropout(0.1), output)
        targets = looking_ahead(covered, self._calls)

        def loss(rows: Tensor) -> Tensor:
            logits = network(_INPUT_GAIN * contexts[rows])
            return F.binary_cross_entropy_with_logits(logits, targets[rows])

        steps = max(100, len(contexts) // 170)
        batches = shuffled_batches(torch.arange(len(contexts)), 256, steps)
        train(network.parameters(), loss, batches, 5e-3, "Training the identifier")
        parts = (_INPUT_GAIN * hidden.weight.T, hidden.bias, output.weight.T, output.bias)
        return Identifier(*(part.detach().contiguous().numpy().copy() for part in parts))


def looking_ahead(covered: Tensor, calls: CallVectors) -> Tensor:
    total, conversations = covered.clone(), calls.conversations()
    for ahead in range(1, _CALLS_AHEAD + 1):
        goes_on = conversations[ahead:] == conversations[:-ahead]
        total[:-ahead].addcmul_(covered[ahead:], _DISCOUNT**ahead * goes_on[:, None])
    return total.mul_(1 - _DISCOUNT)


def choose_margin(identifier: Identifier, calls: CallVectors, budget: float) -> float:
    """The lowest margin that keeps these conversations to `budget` fetches each, from cold."""
    conversations = _probabilities(identifier, calls)
    low, high = 0.002, 0.5
    for _ in range(10):
        margin = (low + high) / 2
        fetches = [
            len({c for used in _replay(probabilities, margin) for c in used})
            for probabilities in conversations
        ]
        low, high = (margin, high) if np.mean(fetches) > budget else (low, margin)
    return high


def route(identifier: Identifier, margin: float, calls: CallVectors) -> Tensor:
    """The cluster that an edge would search first for each call, or -1 for the core alone."""
    return torch.tensor(
        [
            used[0] if used else -1
            for probabilities in _probabilities(identifier, calls)
            for used in _replay(probabilities, margin)
        ]
    )


def _probabilities(identifier: Identifier, calls: CallVectors) -> list[Floats]:
    probabilities = np.stack([*map(identifier.probabilities, calls.contexts.numpy())])
    return np.split(probabilities, np.cumsum(calls.lengths)[:-1])


def _replay(conversation: Floats, margin: float) -> Iterator[Held]:
    held: Held = ()
    for probabilities in conversation:
        held = hold(held, probabilities, margin)
        yield held[:SEARCHED]
