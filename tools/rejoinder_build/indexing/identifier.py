"""Trains the cluster identifier, and sets the margin by which it must prefer a new cluster."""

from collections.abc import Iterator
from itertools import chain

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
_DROPOUT = 0.1
_RATE = 5e-3
_BATCH = 256
_CALLS_PER_STEP = 170  # with that batch, each round makes about one and a half passes
_LEAST_STEPS = 100
# A cluster serves the rest of its conversation, so later calls count too, each this much less.
_DISCOUNT = 0.4
_CALLS_AHEAD = 4
_MARGIN_RANGE = 0.002, 0.5
_BISECTIONS = 10


class IdentifierTrainer:
    """Each fit goes on from the one before, since clusters change little between them."""

    def __init__(self, calls: CallVectors, clusters: int) -> None:
        self._calls = calls
        self._hidden = nn.Linear(calls.contexts.shape[1], _HIDDEN)
        self._output = nn.Linear(_HIDDEN, clusters + 1)

    def train(self, covered: Tensor) -> Identifier:
        """`covered` is the chance that each cluster, and last the core, has a call's best reply."""
        contexts = self._calls.contexts
        network = nn.Sequential(self._hidden, nn.ReLU(), nn.Dropout(_DROPOUT), self._output)
        targets = looking_ahead(covered, self._calls)

        def loss(rows: Tensor) -> Tensor:
            logits = network(_INPUT_GAIN * contexts[rows])
            return F.binary_cross_entropy_with_logits(logits, targets[rows])

        steps = max(_LEAST_STEPS, len(contexts) // _CALLS_PER_STEP)
        batches = shuffled_batches(torch.arange(len(contexts)), _BATCH, steps)
        train(network.parameters(), loss, batches, _RATE, "Training the identifier")
        return Identifier(
            _array(_INPUT_GAIN * self._hidden.weight.T),
            _array(self._hidden.bias),
            _array(self._output.weight.T),
            _array(self._output.bias),
        )


def _array(weights: Tensor) -> Floats:
    """A copy, since the next round of training changes the weights in place."""
    return weights.detach().contiguous().numpy().copy()


def looking_ahead(covered: Tensor, calls: CallVectors) -> Tensor:
    """Each call's coverage, averaged with the discounted coverage of the calls that follow it."""
    total = covered.clone()
    conversations = calls.conversations()
    for ahead in range(1, _CALLS_AHEAD + 1):
        goes_on = conversations[ahead:] == conversations[:-ahead]
        weights = torch.where(goes_on, _DISCOUNT**ahead, 0.0)
        total[:-ahead].addcmul_(covered[ahead:], weights[:, None])
    return total.mul_(1 - _DISCOUNT)


def choose_margin(identifier: Identifier, calls: CallVectors, budget: float) -> float:
    """The lowest margin that keeps these conversations to `budget` fetches each, from cold."""
    conversations = _probabilities(identifier, calls)
    low, high = _MARGIN_RANGE
    for _ in range(_BISECTIONS):
        margin = (low + high) / 2
        fetches = [_fetches(conversation, margin) for conversation in conversations]
        if np.mean(fetches) > budget:
            low = margin
        else:
            high = margin
    return high


def _fetches(conversation: Floats, margin: float) -> int:
    return len(set(chain.from_iterable(_replay(conversation, margin))))


def route(identifier: Identifier, margin: float, calls: CallVectors) -> Tensor:
    """The cluster that an edge would search first for each call, or -1 for the core alone."""
    routes = []
    for conversation in _probabilities(identifier, calls):
        for searched in _replay(conversation, margin):
            routes.append(searched[0] if searched else -1)
    return torch.tensor(routes)


def _probabilities(identifier: Identifier, calls: CallVectors) -> list[Floats]:
    """For each conversation, the identifier's output at each of its calls."""
    probabilities = np.stack([identifier.probabilities(each) for each in calls.contexts.numpy()])
    return np.split(probabilities, np.cumsum(calls.lengths)[:-1])


def _replay(conversation: Floats, margin: float) -> Iterator[Held]:
    """The clusters that an edge would search at each call."""
    held: Held = ()
    for probabilities in conversation:
        held = hold(held, probabilities, margin)
        yield held[:SEARCHED]
