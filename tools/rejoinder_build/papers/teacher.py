"""`--teacher`: a cross-encoder, fine-tuned from the base model, whose scores a student learns."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder_build.corpus import Conversation
from rejoinder_build.papers.dialogues import Dialogues, TurnRows
from rejoinder_build.progress import track
from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.loop import DEVICE, low_precision, train
from rejoinder_build.training.ragged import Ragged

NEGATIVES = 4
_CONTEXT_TURNS = 8
_CONTEXT_TOKENS = 40
_REPLY_TOKENS = 24
_BATCH = 16  # contexts, each with the right reply and a wrong one
_RATE = 1e-4
_PAIRS_AT_ONCE = 64
_LENGTH_MULTIPLE = 4  # a CPU's low-precision kernels are compiled anew for every shape
# The cosine of a context and a candidate adds to their logit, by this slope from this midpoint.
_COSINE_SLOPE = 8
_COSINE_MIDPOINT = 0.5
# A cross-encoder reads a context anew for every candidate, so on a CPU it sees only a sample.
_MAX_STUDIED = 12_000 if DEVICE.type == "cpu" else 500_000
_MAX_TAUGHT = 10_000 if DEVICE.type == "cpu" else 500_000

Pair = tuple[Sequence[str], str]  # a context, and one candidate


class _CandidateGroup(NamedTuple):
    context: list[str]
    candidates: list[str]  # the right one first


class _PairTokens(NamedTuple):
    ids: list[int]
    candidate_start: int


class TeacherMarks(NamedTuple):
    candidates: Tensor  # their rows
    logits: Tensor


class ScoredGroup(NamedTuple):
    context: list[str]
    candidates: list[str]  # the right one first
    logits: list[float]


class SoftTargets(NamedTuple):
    all: Sequence[ScoredGroup]
    weight: float  # lambda, in equation 4

    def by_call(self, rows: Mapping[str, int]) -> dict[TurnRows, TeacherMarks]:
        """The marks, by the rows of a context's turns and of the turn that follows."""
        marks = {}
        for context, candidates, logits in self.all:
            call = tuple(rows[text] for text in [*context, candidates[0]])
            candidate_rows = torch.tensor([rows[text] for text in candidates])
            marks[call] = TeacherMarks(candidate_rows, torch.tensor(logits))
        return marks


class Teacher(nn.Module):
    """Context and candidate attend to each other, and then their mean states are compared.

    Beside the usual head on the first token, that starts the teacher off as good as its base
    model, which matters when it has minutes to learn in.
    """

    def __init__(self, base: BaseModel, conversations: Sequence[Conversation]) -> None:
        super().__init__()
        self._base = base
        self._dialogues = Dialogues(base, conversations)
        self.transformer = base.load()
        self.transformer.embeddings.word_embeddings.requires_grad_(False)
        self.head = nn.Linear(self.transformer.config.hidden_size, 1).to(DEVICE)

    def study(self) -> "Teacher":
        groups = self._groups(_MAX_STUDIED, 1)
        batches = [groups[start : start + _BATCH] for start in range(0, len(groups), _BATCH)]

        def loss(batch: list[_CandidateGroup]) -> Tensor:
            scores = self._logits(_pairs(batch))
            labels = torch.tensor([1.0, 0.0], device=DEVICE).repeat(len(batch))
            return F.binary_cross_entropy_with_logits(scores, labels)

        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        shuffled = random.sample(batches, len(batches))
        train(trained, loss, shuffled, _RATE, "Training the teacher")
        return self

    def soft_targets(self) -> list[ScoredGroup]:
        groups = self._groups(_MAX_TAUGHT, NEGATIVES)
        scores = self.scores(_pairs(groups))
        # It studied at even odds, and its student meets four wrong replies to each right one.
        rows = (scores - math.log(NEGATIVES)).view(len(groups), -1).tolist()
        return [
            ScoredGroup(group.context, group.candidates, logits)
            for group, logits in zip(groups, rows, strict=True)
        ]

    @torch.no_grad()
    def scores(self, pairs: Sequence[Pair]) -> Tensor:
        lengths = torch.tensor([len(self._tokens(pair).ids) for pair in pairs])
        scores = torch.empty(len(pairs))
        for rows in track(lengths.argsort(stable=True).split(_PAIRS_AT_ONCE), "Asking the teacher"):
            scores[rows] = self._logits([pairs[row] for row in rows.tolist()]).cpu()
        return scores

    def _groups(self, most: int, negatives: int) -> list[_CandidateGroup]:
        """Random contexts with their candidates, by length so that batches need little padding."""
        texts = list(self._dialogues.rows)
        calls = self._dialogues.calls()
        calls = random.sample(calls, min(len(calls), most))
        rows = self._dialogues.with_rivals(torch.tensor([turn for _, turn in calls]), negatives)
        groups = []
        for (context_rows, _), candidate_rows in zip(calls, rows.tolist(), strict=True):
            context = [texts[row] for row in context_rows]
            candidates = [texts[row] for row in candidate_rows]
            groups.append(_CandidateGroup(context, candidates))
        return sorted(groups, key=lambda group: self._tokens((group.context, "")).candidate_start)

    def _tokens(self, pair: Pair) -> _PairTokens:
        turns, candidate = pair
        opening, closing = self._base.markers
        said = []
        for text in turns[-_CONTEXT_TURNS:]:
            said += [*self._base.own_ids(text), closing]
        context = [opening, *said[-_CONTEXT_TOKENS:]]
        reply = self._base.own_ids(candidate)[:_REPLY_TOKENS]
        return _PairTokens([*context, *reply, closing], len(context))

    def _logits(self, pairs: Sequence[Pair]) -> Tensor:
        inputs = [self._tokens(pair) for pair in pairs]
        starts = [each.candidate_start for each in inputs]
        ids, lengths = Ragged.of([each.ids for each in inputs]).to(DEVICE)
        padded = Ragged(F.pad(ids, (0, -ids.shape[1] % _LENGTH_MULTIPLE)), lengths)
        in_context = Ragged(padded.ids, torch.tensor(starts, device=DEVICE)).mask()
        in_reply = padded.mask() & ~in_context
        with low_precision():
            states = self.transformer(
                input_ids=padded.ids, attention_mask=padded.mask(), token_type_ids=in_reply.long()
            ).last_hidden_state.float()
        context = (states * in_context[:, :, None]).sum(1)
        reply = (states * in_reply[:, :, None]).sum(1)
        by_cosine = _COSINE_SLOPE * (F.cosine_similarity(context, reply) - _COSINE_MIDPOINT)
        logits: Tensor = by_cosine + self.head(states[:, 0])[:, 0]
        return logits


def _pairs(groups: Sequence[_CandidateGroup]) -> list[Pair]:
    pairs: list[Pair] = []
    for group in groups:
        pairs += [(group.context, candidate) for candidate in group.candidates]
    return pairs
