"""The papers' training loop: plain Adam, keeping the epoch that does best on held-out data."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from rejoinder_build.progress import console, track
from rejoinder_build.training.loop import shuffled_batches

RATE = 9e-4
_LEAST_STEPS = 20  # an epoch, so that a small corpus is learnt at all

Weights = dict[str, Any]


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
    rate: float = RATE,
) -> dict[str, Weights]:
    """Each step takes a batch of every task. Returns the weights that each judge liked best.

    The network is left with those of the first judge, or of the last epoch where there is none.
    """
    optimiser = torch.optim.Adam(network.parameters(), rate, fused=True)
    best: dict[str, tuple[float, Weights]] = {}
    for epoch in range(1, epochs + 1):
        network.train()
        rounds = (
            shuffled_batches(torch.arange(t.examples), t.batch, tasks[0].steps()) for t in tasks
        )
        for batches in track(list(zip(*rounds, strict=True)), f"{doing} {epoch}/{epochs}"):
            for task, rows in zip(tasks, batches, strict=True):
                optimiser.zero_grad()
                torch.autograd.backward(task.loss(rows))
                nn.utils.clip_grad_norm_(network.parameters(), 5.0)
                optimiser.step()
        network.eval()
        for name, judge in judges.items():
            with torch.no_grad():
                score = judge()
            console.print(f"  held-out {name}: {score:.3f}")
            if name not in best or score >= best[name][0]:
                best[name] = score, copy.deepcopy(network.state_dict())
    if best:
        network.load_state_dict(next(iter(best.values()))[1])
    return {name: weights for name, (_, weights) in best.items()}
