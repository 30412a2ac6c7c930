"""`--teacher`: a cross-encoder, fine-tuned from the base model, whose scores a student learns."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder_build.corpus import Conversation
from rejoinder_build.papers.dialogues import Dialogue, Dialogues
from rejoinder_build.progress import track
from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.loop import DEVICE, low_precision, train
from rejoinder_build.training.ragged import Ragged

NEGATIVES = 4
_CONTEXT_TOKENS = 40
_REPLY_TOKENS = 24
_BATCH = 16  # contexts, each with the right reply and a wrong one
_RATE = 1e-4
# A cross-encoder reads a context anew for every candidate, so on a CPU it sees only a sample.
_MAX_STUDIED, _MAX_TAUGHT = (12_000, 10_000) if DEVICE.type == "cpu" else (500_000, 500_000)

Pair = tuple[Sequence[str], str]


class ScoredGroup(NamedTuple):
    context: list[str]
    candidates: list[str]  # the right one first
    logits: list[float]


class SoftTargets(NamedTuple):
    all: Sequence[ScoredGroup]
    weight: float  # lambda, in equation 4

    def by_call(self, rows: Mapping[str, int]) -> dict[Dialogue, tuple[Tensor, Tensor]]:
        """Candidates and logits, by the rows of a context's turns and of the one that follows."""
        return {
            tuple(rows[text] for text in [*context, candidates[0]]): (
                torch.tensor([rows[text] for text in candidates]),
                torch.tensor(logits),
            )
            for context, candidates, logits in self.all
        }


class Teacher(nn.Module):
    """Context and candidate attend to each other, and then their mean states are compared.

    Beside the usual head on the first token, that starts the teacher off as good as its base
    model, which matters when it has minutes to learn in.
    """

    def __init__(self, base: BaseModel, conversations: Sequence[Conversation]) -> None:
        super().__init__()
        self._base, self._dialogues = base, Dialogues(base, conversations)
        self.transformer = base.load()
        self.transformer.embeddings.word_embeddings.requires_grad_(False)
        self.head = nn.Linear(self.transformer.config.hidden_size, 1).to(DEVICE)

    def study(self) -> "Teacher":
        groups = self._groups(_MAX_STUDIED, 1)
        batches = [groups[start : start + _BATCH] for start in range(0, len(groups), _BATCH)]

        def loss(batch: list[tuple[list[str], list[str]]]) -> Tensor:
            scores = self._logits([(context, c) for context, each in batch for c in each])
            labels = torch.tensor([1.0, 0.0], device=DEVICE).repeat(len(batch))
            return F.binary_cross_entropy_with_logits(scores, labels)

        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        shuffled = random.sample(batches, len(batches))
        train(trained, loss, shuffled, _RATE, "Training the teacher")
        return self

    def soft_targets(self) -> list[ScoredGroup]:
        groups = self._groups(_MAX_TAUGHT, NEGATIVES)
        scores = self.scores([(context, c) for context, each in groups for c in each])
        # It studied at even odds, and its student meets four wrong replies to each right one.
        rows = (scores - math.log(NEGATIVES)).view(len(groups), -1).tolist()
        return [ScoredGroup(*group, row) for group, row in zip(groups, rows, strict=True)]

    @torch.no_grad()
    def scores(self, pairs: Sequence[Pair]) -> Tensor:
        lengths = torch.tensor([len(self._tokens(pair)[0]) for pair in pairs])
        scores = torch.empty(len(pairs))
        for rows in track(lengths.argsort(stable=True).split(64), "Asking the teacher"):
            scores[rows] = self._logits([pairs[row] for row in rows.tolist()]).cpu()
        return scores

    def _groups(self, most: int, negatives: int) -> list[tuple[list[str], list[str]]]:
        """Random contexts with their candidates, by length so that batches need little padding."""
        texts, calls = list(self._dialogues.rows), self._dialogues.calls()
        calls = random.sample(calls, min(len(calls), most))
        rows = self._dialogues.with_rivals(torch.tensor([turn for _, turn in calls]), negatives)
        groups = [
            ([texts[turn] for turn in context], [texts[turn] for turn in candidates])
            for (context, _), candidates in zip(calls, rows.tolist(), strict=True)
        ]
        return sorted(groups, key=lambda group: len(self._tokens((group[0], ""))[0]))

    def _tokens(self, pair: Pair) -> tuple[list[int], int]:
        """The transformer's input, and where the candidate starts in it."""
        opening, closing = self._base.markers
        turns = [token for text in pair[0][-8:] for token in [*self._base.own_ids(text), closing]]
        context = [opening, *turns[-_CONTEXT_TOKENS:]]
        return [*context, *self._base.own_ids(pair[1])[:_REPLY_TOKENS], closing], len(context)

    def _logits(self, pairs: Sequence[Pair]) -> Tensor:
        tokens, starts = zip(*map(self._tokens, pairs), strict=True)
        ids, lengths = Ragged.of(tokens).to(DEVICE)
        # A CPU's low-precision kernels are compiled anew for every shape.
        padded = Ragged(F.pad(ids, (0, -ids.shape[1] % 4)), lengths)
        in_context = Ragged(padded.ids, torch.tensor(starts, device=DEVICE)).mask()
        in_reply = padded.mask() & ~in_context
        with low_precision():
            states = self.transformer(
                input_ids=padded.ids, attention_mask=padded.mask(), token_type_ids=in_reply.long()
            ).last_hidden_state.float()
        context, reply = ((states * part[:, :, None]).sum(1) for part in (in_context, in_reply))
        logits: Tensor = (
            8 * (F.cosine_similarity(context, reply) - 0.5) + self.head(states[:, 0])[:, 0]
        )
        return logits
