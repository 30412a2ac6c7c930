"""The papers' training loop: plain Adam, keeping the epoch that does best on held-out data."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from rejoinder_build.progress import console, track
from rejoinder_build.training.loop import shuffled_batches

_RATE = 9e-4
_MOST_GRADIENT_NORM = 5.0
_LEAST_STEPS = 20  # in each epoch, so that a small corpus is learnt at all

StateDict = dict[str, Any]


class Task:
    """Something to learn, a batch of its `examples` at a time."""

    examples: int
    batch: int

    def loss(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def steps(self) -> int:
        return max(self.examples // self.batch, _LEAST_STEPS)


def fit(
    network: nn.Module,
    tasks: Sequence[Task],
    epochs: int,
    doing: str,
    judges: Mapping[str, Callable[[], float]] = {},
) -> dict[str, StateDict]:
    """Each step takes a batch of every task. Returns the weights that each judge liked best.

    The network is left with those of the first judge, or of the last epoch where there is none.
    """
    optimiser = torch.optim.Adam(network.parameters(), _RATE, fused=True)
    best_scores: dict[str, float] = {}
    best_weights: dict[str, StateDict] = {}
    for epoch in range(1, epochs + 1):
        network.train()
        steps = tasks[0].steps()
        by_task = [
            shuffled_batches(torch.arange(task.examples), task.batch, steps) for task in tasks
        ]
        for batches in track(list(zip(*by_task, strict=True)), f"{doing} {epoch}/{epochs}"):
            for task, rows in zip(tasks, batches, strict=True):
                optimiser.zero_grad()
                torch.autograd.backward(task.loss(rows))
                nn.utils.clip_grad_norm_(network.parameters(), _MOST_GRADIENT_NORM)
                optimiser.step()
        network.eval()
        for name, judge in judges.items():
            with torch.no_grad():
                score = judge()
            console.print(f"  held-out {name}: {score:.3f}")
            if name not in best_scores or score >= best_scores[name]:
                best_scores[name] = score
                best_weights[name] = copy.deepcopy(network.state_dict())
    if best_weights:
        network.load_state_dict(next(iter(best_weights.values())))
    return best_weights
