"""Trains the question encoder: to imitate the base model, and to tell the owner's answers apart."""

import random
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder_build.base_model import BaseModel
from rejoinder_build.descent import DEVICE, descend, shuffled_batches
from rejoinder_build.export import export_question
from rejoinder_build.neighbours import nearest
from rejoinder_build.networks import QuestionNetwork, Ragged, TurnEncoder, rarity

OTHER = -1  # the label of a message that belongs to a conversation, and to no answer

_WIDTH = 384
_RATE = 3e-3
_BATCH = 128
_MAX_STEPS = 900
_TAUGHT_TOKENS = 170_000  # of examples and variations together; it bounds the teacher's time
_VARIATIONS_EACH = 14
_SHARPNESS = 15.0
_OTHER_COSINE = 0.45  # conversation messages are pushed below this, and examples above it


class QuestionTrainer:
    """`labels` number the answers from 0. `held_out` texts are left out of the first `train`."""

    def __init__(
        self, base: BaseModel, texts: Sequence[str], labels: Sequence[int], held_out: Sequence[bool]
    ) -> None:
        table, axes = base.table(_WIDTH)
        tokens = [base.tokenize(text) for text in texts]
        shown = [row for row, out in enumerate(held_out) if not out]
        variations = _variations([tokens[i] for i in shown], [labels[i] for i in shown], table)
        if max(labels) == OTHER:  # only replies that are added live will need this encoder
            del variations[len(tokens) :]
        self._texts = Ragged.of([*tokens, *(ids for ids, _ in variations)])
        self._labels = torch.tensor([*labels, *(label for _, label in variations)])
        self._shown = torch.tensor([*shown, *range(len(tokens), len(self._labels))])
        self._originals = len(tokens)

        meanings = base.embed([*tokens, *(ids for ids, _ in variations)])
        examples = torch.tensor([i for i in shown if labels[i] != OTHER], dtype=torch.long)
        focus = _focus(meanings[examples], self._labels[examples])
        # A few texts have a mean of their own, and taking all of it away would distort the rest.
        centre = meanings[shown].sum(0) / (len(shown) + 50)
        self._meanings = F.normalize((meanings - centre) @ focus, dim=-1)
        self._centres = nn.Parameter(
            F.normalize(_sums(self._meanings[examples], self._labels[examples]), dim=-1).to(DEVICE)
        )
        weights = rarity(Ragged.of(tokens).counts(len(table)), 3e-2)
        turn = TurnEncoder(table, weights, 0.1, word_dropout=0.08)
        self.network = QuestionNetwork(turn, focus @ axes).to(DEVICE)

        # Few examples are soon learnt by heart, and then the teacher has more to offer than they.
        each = len(examples) / max(len(self._centres), 1)
        self._label_weight = min(max(each / 100, 0.1), 1.0)
        self._steps = min(_MAX_STEPS, 40 + 10 * len(self._shown) // _BATCH)

    def train(self) -> bytes:
        return self._fit(self._shown, self._steps, _RATE)

    def train_on_held_out_too(self) -> bytes:
        """Once they have been used for calibration, a short second run takes them in."""
        originals = torch.arange(self._originals)
        return self._fit(torch.cat([originals, self._shown]), self._steps // 4, _RATE / 3)

    def _fit(self, rows: Tensor, steps: int, rate: float) -> bytes:
        parameters = [*self.network.train().parameters(), self._centres]
        batches = shuffled_batches(rows, _BATCH, steps)
        gentle = [self.network.from_bag, self._centres]
        descend(parameters, self._loss, batches, rate, "Training on questions", gentle)
        return export_question(self.network.eval())

    def _loss(self, rows: Tensor) -> Tensor:
        meanings = self.network.meaning(*self.network.turn(self._texts.take(rows).to(DEVICE)))
        imitation = 1 - (meanings * self._meanings[rows].to(DEVICE)).sum(1).mean()
        cosines = meanings @ F.normalize(self._centres, dim=-1).T
        logits = _SHARPNESS * F.pad(cosines, (1, 0), value=_OTHER_COSINE)
        labelling = F.cross_entropy(logits, self._labels[rows].to(DEVICE) - OTHER)
        return 6 * imitation + self._label_weight * labelling


def _sums(vectors: Tensor, labels: Tensor) -> Tensor:
    count = int(labels.max()) + 1 if len(labels) else 0
    return torch.zeros(count, vectors.shape[1]).index_add(0, labels, vectors)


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


def _variations(
    texts: Sequence[list[int]], labels: Sequence[int], table: Tensor
) -> list[tuple[list[int], int]]:
    """More for the teacher to label: texts spliced with their kin, some words swapped or lost."""
    total = sum(map(len, texts))
    count = min(_VARIATIONS_EACH * len(texts), (_TAUGHT_TOKENS - total) * len(texts) // total)
    used = sorted({token for text in texts for token in text})
    unit = F.normalize(table, dim=-1)
    similar = dict(zip(used, nearest(unit[used], unit, 9)[1][:, 1:].tolist(), strict=True))
    kin: dict[int, list[list[int]]] = {}
    for text, label in zip(texts, labels, strict=True):
        kin.setdefault(label, []).append(text)

    variations = []
    for row in random.choices(range(len(texts)), k=max(count, 0)):
        text, other, cut = texts[row], random.choice(kin[labels[row]]), random.random()
        if random.random() < 0.6:
            text = text[: round(cut * len(text))] + other[round(cut * len(other)) :]
        kept = [token for token in text if random.random() > 0.1] or texts[row]
        swapped = [random.choice(similar[t]) if random.random() < 0.15 else t for t in kept]
        variations.append((swapped, labels[row]))
    return variations
