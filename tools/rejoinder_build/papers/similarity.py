"""The similarity task: are two sentences from one conversation? Algorithm 1, step 1."""

import random

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder_build.papers.dialogues import Dialogues
from rejoinder_build.papers.encoders import Contexts, Encoder, logits
from rejoinder_build.papers.epochs import Task
from rejoinder_build.training.loop import DEVICE

_PAIRS_EACH = 3  # true pairs for each conversation, and as many false ones
_ROWS_AT_ONCE = 256
_TURNS_AT_ONCE = 1024


class Similarity(Task):
    batch = 16

    def __init__(self, network: Encoder, dialogues: Dialogues) -> None:
        self.network = network
        self.dialogues = dialogues
        self.examples = len(dialogues)

    def loss(self, rows: Tensor) -> Tensor:
        scores = self._true_and_false(rows, random.Random(random.random()))
        labels = torch.tensor([1.0, 0.0], device=DEVICE).expand_as(scores)
        return F.binary_cross_entropy_with_logits(scores, labels)

    def accuracy(self) -> float:
        """The share of right verdicts, on the same pairs every time."""
        chance = random.Random(0)
        rows = torch.tensor(chance.sample(range(self.examples), self.examples))
        scores = torch.cat(
            [self._true_and_false(part, chance) for part in rows.split(_ROWS_AT_ONCE)]
        )
        return float(torch.cat([scores[:, 0] > 0, scores[:, 1] < 0]).float().mean())

    @torch.no_grad()
    def sides(self, turns: Tensor) -> tuple[Tensor, Tensor]:
        """Each turn as the first of a pair, and as the second."""
        firsts = []
        seconds = []
        for part in turns.split(_TURNS_AT_ONCE):
            first, second = self._sides(part, part)
            firsts.append(first)
            seconds.append(second)
        return torch.cat(firsts).cpu(), torch.cat(seconds).cpu()

    def best_sentences(self, count: int) -> Tensor:
        """The `count` turns of each dialogue that are most like its other turns."""
        firsts, seconds = self.sides(torch.arange(len(self.dialogues.rows)))
        best = []
        for turns in map(torch.tensor, self.dialogues.all):
            sides = firsts[turns], seconds[turns]
            likeness = symmetric(sides, sides).fill_diagonal_(0).mean(1)
            best.append(turns[likeness.topk(min(count, len(turns))).indices])
        distinct: Tensor = torch.cat(best).unique()
        return distinct

    def _sides(self, firsts: Tensor, seconds: Tensor) -> tuple[Tensor, Tensor]:
        sentences = self.dialogues.sentences
        return (
            self.network.contexts(Contexts.whole(sentences.take(firsts)), "similarity"),
            self.network.replies(sentences.take(seconds), "similarity"),
        )

    def _true_and_false(self, rows: Tensor, chance: random.Random) -> Tensor:
        pairs = []
        for row in rows.tolist():
            pairs += [chance.sample(self.dialogues.all[row], 2) for _ in range(_PAIRS_EACH)]
        first_turns, second_turns = torch.tensor(pairs).T
        firsts, seconds = self._sides(first_turns, second_turns)
        # Rolled by one dialogue, each first sentence meets a second from another.
        return logits(firsts, torch.stack([seconds, seconds.roll(_PAIRS_EACH, 0)], dim=1))


def symmetric(some: tuple[Tensor, Tensor], others: tuple[Tensor, Tensor]) -> Tensor:
    """Step 2a: the mean of the classifier's two verdicts on each pair. Both come from `sides`."""

    def verdicts(firsts: Tensor, seconds: Tensor) -> Tensor:
        return torch.cat([logits(part, seconds).sigmoid() for part in firsts.split(_ROWS_AT_ONCE)])

    some_firsts, some_seconds = some
    other_firsts, other_seconds = others
    return (verdicts(some_firsts, other_seconds) + verdicts(other_firsts, some_seconds).T) / 2
