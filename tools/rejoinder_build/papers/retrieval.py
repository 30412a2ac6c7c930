"""The retrieval task: is this the turn that follows? Section 4.2.1, with the loss of equation 4."""

from itertools import accumulate
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder.papers.router import CONTEXT_TOKENS
from rejoinder_build.papers.dialogues import Dialogue, Dialogues
from rejoinder_build.papers.encoders import Contexts, Encoder, logits
from rejoinder_build.papers.epochs import Task
from rejoinder_build.papers.teacher import NEGATIVES, SoftTargets
from rejoinder_build.training.loop import DEVICE
from rejoinder_build.training.ragged import Ragged


class Piece(NamedTuple):
    """Some tokens of a dialogue, and where each context in them ends."""

    dialogue: Dialogue
    tokens: list[int]
    ends: list[int]
    places: list[int]  # of the turns that follow those contexts


def pieces_of(dialogues: Dialogues, dialogue: Dialogue) -> list[Piece]:
    """Every context once, with all its tokens or at least half of what a context may hold."""
    tokens, pieces = dialogues.joined(dialogue), []
    ends = list(accumulate(len(dialogues.tokens[turn]) for turn in dialogue[:-1]))
    while ends:
        start = max(ends[-1] - CONTEXT_TOKENS, 0)
        own = [end - start for end in ends if not start or end - start >= CONTEXT_TOKENS // 2]
        places = list(range(len(ends) - len(own) + 1, len(ends) + 1))
        pieces.append(Piece(dialogue, tokens[start : ends[-1]], own, places))
        del ends[-len(own) :]
    return pieces


class Retrieval(Task):
    batch = 16

    def __init__(
        self, network: Encoder, dialogues: Dialogues, soft_targets: SoftTargets | None = None
    ):
        self._network, self._dialogues, self._soft_targets = network, dialogues, soft_targets
        self._pieces = [piece for each in dialogues.all for piece in pieces_of(dialogues, each)]
        self._taught = soft_targets.by_call(dialogues.rows) if soft_targets else {}
        self.examples = len(self._pieces)

    def loss(self, rows: Tensor) -> Tensor:
        contexts, calls = self._contexts(rows)
        right = torch.tensor([call[-1] for call in calls])
        # The batch is a fair sample of the corpus, and its replies are being encoded anyway.
        candidates = self._dialogues.with_rivals(right, NEGATIVES, pool=right)
        soft, weights = torch.zeros(candidates.shape), torch.zeros(len(calls), 1)
        for row, call in enumerate(calls):
            if self._soft_targets and call in self._taught:
                (candidates[row], soft[row]), weights[row] = (
                    self._taught[call],
                    self._soft_targets.weight,
                )
        scores = self._scores(contexts, candidates)
        labels = torch.zeros_like(scores).index_fill(1, torch.tensor(0, device=DEVICE), 1)
        bce = F.binary_cross_entropy_with_logits(scores, labels, reduction="none")
        return torch.lerp(bce, (scores - soft.to(DEVICE)).abs(), weights.to(DEVICE)).mean()

    def recall(self) -> float:
        """R10@1, among the same rivals every time."""
        wins = []
        with torch.random.fork_rng():
            torch.manual_seed(0)
            for rows in torch.arange(self.examples).split(128):
                contexts, calls = self._contexts(rows)
                right = torch.tensor([call[-1] for call in calls])
                scores = self._scores(contexts, self._dialogues.with_rivals(right, 9))
                wins.append(scores[:, 0] > scores[:, 1:].amax(1))
        return float(torch.cat(wins).float().mean())

    def _contexts(self, rows: Tensor) -> tuple[Contexts, list[Dialogue]]:
        """Also each context's turns, with the one that follows."""
        pieces = [self._pieces[row] for row in rows.tolist()]
        contexts = Contexts(
            Ragged.of([piece.tokens for piece in pieces]),
            torch.repeat_interleave(torch.tensor([len(piece.ends) for piece in pieces])),
            torch.tensor([end for piece in pieces for end in piece.ends]),
        )
        return contexts, [p.dialogue[: place + 1] for p in pieces for place in p.places]

    def _scores(self, contexts: Contexts, candidates: Tensor) -> Tensor:
        turns, places = candidates.unique(return_inverse=True)
        replies = self._network.replies(self._dialogues.sentences.take(turns))
        return logits(self._network.contexts(contexts), F.embedding(places.to(DEVICE), replies))
