"""Trains the question encoder: to imitate the base model, and to tell the owner's answers apart."""

import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.coded_table import PIECE, CodedTable, random_rotation
from rejoinder_build.training.lexicon import on_int8_steps
from rejoinder_build.training.loop import DEVICE, shuffled_batches, train
from rejoinder_build.training.neighbours import nearest
from rejoinder_build.training.networks import rarity
from rejoinder_build.training.off_topic import off_topic
from rejoinder_build.training.question_network import (
    QuestionNetwork,
    export_question,
)
from rejoinder_build.training.ragged import Ragged
from rejoinder_build.training.token_table import map_table

OTHER = -1  # the label of a message that belongs to no answer

_WIDTH = 192  # of the token table; a wider one was no more accurate
_RATE = 5e-3
_BATCH = 128
_MAX_STEPS = 1000
_TAUGHT_TOKENS = 170_000  # of examples and variations together; it bounds the teacher's time
_VARIATIONS_EACH = 14
_MAX_STRAYS = 2500
_SHARPNESS = 15.0
_OTHER_COSINE = 0.45  # conversation messages are pushed below this, and examples above it

# From two lists of labels: which of their answers share a language, and so compete for a message.
Rivals = Callable[[Tensor, Tensor], Tensor]


class QuestionExample(NamedTuple):
    tokens: list[int]
    label: int
    held_out: bool


class QuestionTrainer:
    """`labels` number the answers from 0. `held_out` texts are left out of the first `train`."""

    def __init__(
        self,
        base: BaseModel,
        texts: Sequence[str],
        labels: Sequence[int],
        held_out: Sequence[bool],
        rivals: Rivals,
    ) -> None:
        self._rivals = rivals
        tokens = [base.tokenize(text) for text in texts]
        strays = off_topic(tokens, base.everyday_tokens(), min(_MAX_STRAYS, 50 * len(tokens)))
        samples = [*map(QuestionExample, tokens, labels, held_out)]
        samples += _variations(samples, base) + [
            QuestionExample(ids, OTHER, False) for ids in strays
        ]
        self._texts = Ragged.of([sample.tokens for sample in samples])
        self._labels = torch.tensor([sample.label for sample in samples])
        self._is_example = (self._labels != OTHER) & (torch.arange(len(samples)) < len(tokens))
        self._shown = torch.tensor([not sample.held_out for sample in samples])
        self._raw = base.embed([sample.tokens for sample in samples])

        focus = self._aim(self._shown)
        examples = self._shown & self._is_example
        centres = F.normalize(_sums(self._meanings[examples], self._labels[examples]), dim=-1)
        self._centres = nn.Parameter(centres.to(DEVICE))
        weights = rarity(Ragged.of(tokens).counts(base.vocabulary), 3e-2)
        table = map_table(base, self._texts.take(self._shown), self._raw[self._shown], weights)
        # The map blurs like words together, and enough examples can put their differences to use.
        each = int(examples.sum()) / max(len(centres), 1)
        plain = base.embeddings()
        table = table + min(each / 10, 1) * plain / plain.std()
        axes = _main_axes(table, self._texts.counts(base.vocabulary))
        coded = CodedTable.of(on_int8_steps(table @ axes))

        # Few examples are soon learnt by heart, and then the teacher has more to offer than they.
        # Dropout guards against that learning, and only blurs the imitation.
        self._label_weight = min(each / 20, 2.0)
        self.network = QuestionNetwork(coded, weights, focus @ axes, min(each / 500, 0.1)).to(
            DEVICE
        )
        self._steps = min(_MAX_STEPS, 40 + 10 * len(samples) // _BATCH)

    def train(self) -> bytes:
        return self._fit(self._shown, 1.0 if self._shown.all() else 0.7)

    def train_on_held_out_too(self) -> bytes:
        """Once they have been used for calibration, a second run takes them in."""
        self._aim(everything := torch.ones_like(self._shown))
        return self._fit(everything, 0.6)

    def _aim(self, shown: Tensor) -> Tensor:
        """Set the meanings to imitate. Returns the map that they went through."""
        examples = self._raw[shown & self._is_example]
        focus = _focus(examples, self._labels[shown & self._is_example])
        # A few texts have a mean of their own, and taking all of it away would distort the rest.
        centre = examples.sum(0) / (len(examples) + 50)
        self._meanings = F.normalize((self._raw - centre) @ focus, dim=-1)
        return focus

    def _fit(self, shown: Tensor, effort: float) -> bytes:
        parameters = [*self.network.train().parameters(), self._centres]
        batches = shuffled_batches(shown.nonzero()[:, 0], _BATCH, round(effort * self._steps))
        gentle = [self.network.from_bag, self._centres]
        train(parameters, self._loss, batches, _RATE, "Training on questions", gentle)
        return export_question(self.network.eval())

    def _loss(self, rows: Tensor) -> Tensor:
        meanings = self.network.meaning(*self.network.turn(self._texts.take(rows).to(DEVICE)))
        imitation = 1 - (meanings * self._meanings[rows].to(DEVICE)).sum(1).mean()
        cosines = meanings @ F.normalize(self._centres, dim=-1).T
        # An answer's translations never compete with it, and so need not be told from it.
        is_rival = self._rivals(self._labels[rows], torch.arange(len(self._centres)))
        cosines = cosines.masked_fill(~is_rival.to(DEVICE), -1)
        logits = _SHARPNESS * F.pad(cosines, (1, 0), value=_OTHER_COSINE)
        labelling = F.cross_entropy(logits, self._labels[rows].to(DEVICE) - OTHER)
        return 6 * imitation + self._label_weight * labelling


def _sums(vectors: Tensor, labels: Tensor) -> Tensor:
    count = int(labels.max()) + 1 if len(labels) else 0
    return torch.zeros(count, vectors.shape[1]).index_add(0, labels, vectors)


def _main_axes(table: Tensor, counts: Tensor) -> Tensor:
    """Those that matter most to the corpus's tokens, turned so that each has the same spread."""
    weighted = (counts.sqrt() + 0.3)[:, None] * table
    width = min(_WIDTH, table.shape[1] // PIECE * PIECE)
    axes: Tensor = torch.linalg.eigh(table.T @ weighted).eigenvectors[:, -width:]
    return axes @ random_rotation(width)


def _focus(meanings: Tensor, labels: Tensor) -> Tensor:
    """A map that shrinks the directions in which examples of one answer differ among themselves."""
    width = meanings.shape[1]
    means = _sums(meanings, labels) / labels.bincount().clamp(min=1)[:, None]
    spread = meanings - means[labels]
    variances, axes = torch.linalg.eigh(spread.T @ spread)
    # The constant leaves the map near the identity until there are enough examples to judge by.
    shrunk = (variances.clamp(min=0) + 2 * variances.mean() + 0.5).rsqrt()
    focus: Tensor = axes * (shrunk / shrunk.norm() * width**0.5) @ axes.T
    return focus


def _variations(samples: Sequence[QuestionExample], base: BaseModel) -> list[QuestionExample]:
    """More for the teacher to label: texts spliced with their kin, some words swapped or lost."""
    # A conversation's messages only mark out what the answers must not take, so they get fewer.
    shares = [1 if sample.label == OTHER else _VARIATIONS_EACH for sample in samples]
    total = sum(len(sample.tokens) for sample in samples)
    count = min(sum(shares), (_TAUGHT_TOKENS - total) * len(samples) // total)
    used = sorted({token for sample in samples for token in sample.tokens})
    unit = F.normalize(base.embeddings(), dim=-1)
    similar = dict(zip(used, nearest(unit[used], unit, 9)[1][:, 1:].tolist(), strict=True))
    kin: dict[int, list[QuestionExample]] = {}
    for sample in samples:
        kin.setdefault(sample.label, []).append(sample)

    variations = []
    for sample in random.choices(samples, shares, k=max(count, 0)):
        other, cut = (
            random.choice(kin[sample.label] if random.random() < 0.6 else [sample]),
            random.random(),
        )
        head, tail = sample.tokens, other.tokens
        spliced = head[: round(cut * len(head))] + tail[round(cut * len(tail)) :]
        kept = [token for token in spliced if random.random() > 0.1] or head
        swapped = [random.choice(similar[t]) if random.random() < 0.15 else t for t in kept]
        variations.append(QuestionExample(swapped, sample.label, sample.held_out or other.held_out))
    return variations
