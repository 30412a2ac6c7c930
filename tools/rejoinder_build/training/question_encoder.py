"""Trains the question encoder: to imitate the base model, and to tell the owner's answers apart."""

import random
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.coded_table import PIECE, CodedTable, random_rotation
from rejoinder_build.training.lexicon import on_int8_steps, similar_tokens
from rejoinder_build.training.loop import DEVICE, shuffled_batches, train
from rejoinder_build.training.networks import rarity
from rejoinder_build.training.off_topic import off_topic
from rejoinder_build.training.question_network import (
    QuestionNetwork,
    export_question,
)
from rejoinder_build.training.ragged import Ragged
from rejoinder_build.training.token_table import map_table

OTHER = -1  # the label of a message that belongs to no answer

_WIDTH = 192  # of the token table. A wider one was no more accurate
_COMMON_TOKEN_SHARE = 3e-2  # see `rarity`
_UNUSED_TOKEN_WEIGHT = 0.3  # in choosing the table's axes, beside the root of a token's count

_RATE = 5e-3
_BATCH = 128
_EPOCHS = 10
_EXTRA_STEPS = 40
_MOST_STEPS = 1000
# Where some texts are held out there are two runs, with these shares of the steps.
_FIRST_RUN_SHARE = 0.7
_SECOND_RUN_SHARE = 0.6

_IMITATION_WEIGHT = 6
_SHARPNESS = 15.0
_OTHER_COSINE = 0.45  # conversation messages are pushed below this, and examples above it
# A few texts have a mean of their own, and taking all of it away would distort the rest. So the
# mean is shrunk, as if there were this many more texts at the origin.
_CENTRE_PRIOR_TEXTS = 50
# Variances are smoothed, which leaves `_focus` near the identity until there are enough examples.
_MEAN_VARIANCE_WEIGHT = 2
_LEAST_VARIANCE = 0.5

# Three things grow with the examples that an answer has, each by 1 for so many and up to a limit.
# The fitted table blurs like words together, and enough examples can use their differences.
_EXAMPLES_FOR_PLAIN_TABLE = 10
# A few examples are soon learnt by heart, and then the teacher has more to offer than the labels.
_EXAMPLES_PER_LABEL_WEIGHT = 20
_MOST_LABEL_WEIGHT = 2.0
# Dropout guards against learning the labels by heart, but it only blurs the imitation.
_EXAMPLES_PER_DROPOUT = 500
_MOST_DROPOUT = 0.1

_STRAYS_PER_TEXT = 50  # made-up messages that are off topic
_MOST_STRAYS = 2500
_TAUGHT_TOKENS = 170_000  # of examples and variations together, which bounds the teacher's time
_VARIATIONS_EACH = 14
_SPLICED_SHARE = 0.6  # of variations
_DROPPED_SHARE = 0.1  # of their tokens
_SWAPPED_SHARE = 0.15
_SIMILAR_TOKENS = 8

# Given two lists of labels, it tells which of their answers compete for a message.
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
        stray_count = min(_MOST_STRAYS, _STRAYS_PER_TEXT * len(tokens))
        strays = off_topic(tokens, base.everyday_tokens(), stray_count)
        samples = [QuestionExample(*each) for each in zip(tokens, labels, held_out, strict=True)]
        samples += _variations(samples, base)
        samples += [QuestionExample(stray, OTHER, held_out=False) for stray in strays]
        self._texts = Ragged.of([sample.tokens for sample in samples])
        self._labels = torch.tensor([sample.label for sample in samples])
        self._is_example = (self._labels != OTHER) & (torch.arange(len(samples)) < len(tokens))
        self._shown = torch.tensor([not sample.held_out for sample in samples])
        self._raw = base.embed([sample.tokens for sample in samples])

        focus = self._aim(self._shown)
        examples = self._shown & self._is_example
        centres = F.normalize(_sums(self._meanings[examples], self._labels[examples]), dim=-1)
        self._centres = nn.Parameter(centres.to(DEVICE))
        examples_each = int(examples.sum()) / max(len(centres), 1)

        weights = rarity(Ragged.of(tokens).counts(base.vocabulary), _COMMON_TOKEN_SHARE)
        table = map_table(base, self._texts.take(self._shown), self._raw[self._shown], weights)
        plain = base.embeddings()
        plain_weight = min(examples_each / _EXAMPLES_FOR_PLAIN_TABLE, 1)
        table = table + plain_weight * plain / plain.std()
        axes = _main_axes(table, self._texts.counts(base.vocabulary))
        coded = CodedTable.of(on_int8_steps(table @ axes))

        self._label_weight = min(examples_each / _EXAMPLES_PER_LABEL_WEIGHT, _MOST_LABEL_WEIGHT)
        dropout = min(examples_each / _EXAMPLES_PER_DROPOUT, _MOST_DROPOUT)
        self.network = QuestionNetwork(coded, weights, focus @ axes, dropout).to(DEVICE)
        self._steps = min(_MOST_STEPS, _EXTRA_STEPS + _EPOCHS * len(samples) // _BATCH)

    def train(self) -> bytes:
        return self._fit(self._shown, 1.0 if self._shown.all() else _FIRST_RUN_SHARE)

    def train_on_held_out_too(self) -> bytes:
        """Trains further on all texts, once the held-out ones have served for calibration."""
        everything = torch.ones_like(self._shown)
        self._aim(everything)
        return self._fit(everything, _SECOND_RUN_SHARE)

    def _aim(self, shown: Tensor) -> Tensor:
        """Sets the vectors to imitate. Returns the linear map that made them from the teacher's."""
        examples = self._raw[shown & self._is_example]
        focus = _focus(examples, self._labels[shown & self._is_example])
        centre = examples.sum(0) / (len(examples) + _CENTRE_PRIOR_TEXTS)
        self._meanings = F.normalize((self._raw - centre) @ focus, dim=-1)
        return focus

    def _fit(self, shown: Tensor, share: float) -> bytes:
        parameters = [*self.network.train().parameters(), self._centres]
        batches = shuffled_batches(shown.nonzero()[:, 0], _BATCH, round(share * self._steps))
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
        # The first class is `OTHER`, which has a fixed cosine.
        logits = _SHARPNESS * F.pad(cosines, (1, 0), value=_OTHER_COSINE)
        labelling = F.cross_entropy(logits, self._labels[rows].to(DEVICE) - OTHER)
        return _IMITATION_WEIGHT * imitation + self._label_weight * labelling


def _sums(vectors: Tensor, labels: Tensor) -> Tensor:
    count = int(labels.max()) + 1 if len(labels) else 0
    return torch.zeros(count, vectors.shape[1]).index_add(0, labels, vectors)


def _main_axes(table: Tensor, counts: Tensor) -> Tensor:
    """The principal axes of the corpus's tokens, rotated so that each has the same spread."""
    weighted = (counts.sqrt() + _UNUSED_TOKEN_WEIGHT)[:, None] * table
    width = min(_WIDTH, table.shape[1] // PIECE * PIECE)
    axes: Tensor = torch.linalg.eigh(table.T @ weighted).eigenvectors[:, -width:]
    return axes @ random_rotation(width)


def _focus(meanings: Tensor, labels: Tensor) -> Tensor:
    """A map that shrinks the directions in which examples of one answer differ among themselves."""
    width = meanings.shape[1]
    means = _sums(meanings, labels) / labels.bincount().clamp(min=1)[:, None]
    spread = meanings - means[labels]
    variances, axes = torch.linalg.eigh(spread.T @ spread)
    smoothed = variances.clamp(min=0) + _MEAN_VARIANCE_WEIGHT * variances.mean() + _LEAST_VARIANCE
    shrunk = smoothed.rsqrt()
    focus: Tensor = axes * (shrunk / shrunk.norm() * width**0.5) @ axes.T
    return focus


def _variations(samples: Sequence[QuestionExample], base: BaseModel) -> list[QuestionExample]:
    """More texts for the teacher to label. Each is spliced from two of a class, and then noised."""
    by_label: dict[int, list[QuestionExample]] = {}
    shares = []
    for sample in samples:
        by_label.setdefault(sample.label, []).append(sample)
        # A conversation's messages only mark out what the answers must not take, so they get fewer.
        shares.append(1 if sample.label == OTHER else _VARIATIONS_EACH)
    tokens = list(chain.from_iterable(sample.tokens for sample in samples))
    affordable = (_TAUGHT_TOKENS - len(tokens)) * len(samples) // len(tokens)
    count = max(min(sum(shares), affordable), 0)
    similar = similar_tokens(base, sorted(set(tokens)), _SIMILAR_TOKENS)

    variations = []
    for sample in random.choices(samples, shares, k=count):
        partners = by_label[sample.label] if random.random() < _SPLICED_SHARE else [sample]
        other = random.choice(partners)
        cut = random.random()
        head = sample.tokens[: round(cut * len(sample.tokens))]
        tail = other.tokens[round(cut * len(other.tokens)) :]
        kept = [token for token in head + tail if random.random() > _DROPPED_SHARE]
        varied = kept or list(sample.tokens)
        for place, token in enumerate(varied):
            if random.random() < _SWAPPED_SHARE:
                varied[place] = random.choice(similar[token])
        variations.append(QuestionExample(varied, sample.label, sample.held_out or other.held_out))
    return variations
