"""The retrieval task: is this the turn that follows? Section 4.2.1, with the loss of equation 4.

The paper trains on fixed pairs. Here a stretch of dialogue is read once for all the contexts in it,
and negatives are drawn anew from each batch.
"""

from itertools import accumulate
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder.papers.router import CONTEXT_TOKENS
from rejoinder_build.papers.dialogues import Dialogues, TurnRows
from rejoinder_build.papers.encoders import Contexts, Encoder, logits
from rejoinder_build.papers.epochs import Task
from rejoinder_build.papers.teacher import NEGATIVES, SoftTargets
from rejoinder_build.training.loop import DEVICE
from rejoinder_build.training.ragged import Ragged

_RECALL_RIVALS = 9
_PIECES_AT_ONCE = 128


class Piece(NamedTuple):
    """Some tokens of a dialogue, and where each context in them ends."""

    dialogue: TurnRows
    tokens: list[int]
    ends: list[int]
    places: list[int]  # of the turns that follow those contexts


def pieces_of(dialogues: Dialogues, dialogue: TurnRows) -> list[Piece]:
    """Pieces that have each context once, whole or with at least half of `CONTEXT_TOKENS`."""
    tokens = dialogues.joined(dialogue)
    pieces = []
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
        self._network = network
        self._dialogues = dialogues
        self._pieces: list[Piece] = []
        for dialogue in dialogues.all:
            self._pieces += pieces_of(dialogues, dialogue)
        self._taught = soft_targets.by_call(dialogues.rows) if soft_targets else {}
        self._teacher_weight = soft_targets.weight if soft_targets else 0.0
        self.examples = len(self._pieces)

    def loss(self, rows: Tensor) -> Tensor:
        contexts, calls = self._contexts(rows)
        right = torch.tensor([call[-1] for call in calls])
        # The batch is a fair sample of the corpus, and its replies are being encoded anyway.
        candidates = self._dialogues.with_rivals(right, NEGATIVES, pool=right)
        soft = torch.zeros(candidates.shape)
        weights = torch.zeros(len(calls), 1)  # calls that the teacher did not mark have only BCE
        for row, call in enumerate(calls):
            if call in self._taught:
                candidates[row], soft[row] = self._taught[call]
                weights[row] = self._teacher_weight
        scores = self._scores(contexts, candidates)
        labels = torch.zeros_like(scores).index_fill(1, torch.tensor(0, device=DEVICE), 1)
        bce = F.binary_cross_entropy_with_logits(scores, labels, reduction="none")
        return torch.lerp(bce, (scores - soft.to(DEVICE)).abs(), weights.to(DEVICE)).mean()

    def recall(self) -> float:
        """R10@1, among the same rivals every time."""
        wins = []
        with torch.random.fork_rng():
            torch.manual_seed(0)
            for rows in torch.arange(self.examples).split(_PIECES_AT_ONCE):
                contexts, calls = self._contexts(rows)
                right = torch.tensor([call[-1] for call in calls])
                scores = self._scores(contexts, self._dialogues.with_rivals(right, _RECALL_RIVALS))
                wins.append(scores[:, 0] > scores[:, 1:].amax(1))
        return float(torch.cat(wins).float().mean())

    def _contexts(self, rows: Tensor) -> tuple[Contexts, list[TurnRows]]:
        """The contexts of these pieces, and the turns of each with the one that follows."""
        pieces = [self._pieces[row] for row in rows.tolist()]
        ends = []
        calls = []
        for piece in pieces:
            ends += piece.ends
            calls += [piece.dialogue[: place + 1] for place in piece.places]
        contexts = Contexts(
            sequences=Ragged.of([piece.tokens for piece in pieces]),
            rows=torch.repeat_interleave(torch.tensor([len(piece.ends) for piece in pieces])),
            ends=torch.tensor(ends),
        )
        return contexts, calls

    def _scores(self, contexts: Contexts, candidates: Tensor) -> Tensor:
        turns, places = candidates.unique(return_inverse=True)
        replies = self._network.replies(self._dialogues.sentences.take(turns))
        return logits(self._network.contexts(contexts), F.embedding(places.to(DEVICE), replies))
