"""Trains the network that predicts an agent's next sentence.

Its classes are the meanings, then "something else", and last the end of the turn.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from rejoinder.kernels import int8_rows
from rejoinder.models.encoders import ConversationEncoder
from rejoinder.models.next_sentence import (
    END_OF_TURN,
    HISTORY_WIDTH,
    SOMETHING_ELSE,
    WRITTEN_WIDTH,
    HistorySummary,
    Written,
)
from rejoinder.models.weights import Weights
from rejoinder.vectors import Floats
from rejoinder_build.progress import track
from rejoinder_build.replies.dialogues import Dialogue
from rejoinder_build.replies.meanings import Label
from rejoinder_build.training.loop import shuffled_batches, train

_UNITS = 256
INPUT_GAIN = 3.0  # brings the parts of a unit vector up to a size that trains well
_INPUT_DROPOUT = 0.2
_DROPOUT = 0.3
_RATE = 3e-3
_BATCH = 256
_EPOCHS = 8
_LEAST_STEPS = 300
_MOST_STEPS = 4000
_LEAST_BATCHES = 8  # in each pass, so a small corpus gets smaller batches
_INITIAL_OUTPUT_SCALE = 0.1  # the network starts out near the classes' frequencies


class Examples(NamedTuple):
    """One for each sentence of the agents' turns, and one for each turn's end."""

    histories: Tensor  # one for each turn
    turns: Tensor  # the row of `histories` that each example has
    written: Tensor
    labels: Tensor
    weights: Tensor  # of the label. The rest goes to "something else"
    is_opening: Tensor

    @classmethod
    def of(cls, dialogues: Sequence[Dialogue], encoder: ConversationEncoder) -> Self:
        embed = cache(encoder.reply)
        histories = []
        turns = []
        written = []
        labels = []
        is_opening = []
        for dialogue in track(dialogues, "Reading sentences"):
            history = HistorySummary()
            for place, turn in enumerate(dialogue.turns):
                if sentences := dialogue.steps.get(place):
                    histories.append(history.inputs().astype(np.float16))
                    so_far = Written()
                    for sentence in sentences:
                        written.append(so_far.inputs().astype(np.float16))
                        labels.append(sentence.label)
                        so_far = so_far.after(embed(sentence.text))
                    written.append(so_far.inputs().astype(np.float16))
                    labels.append(Label(END_OF_TURN, weight=1))
                    turns += [len(histories) - 1] * (len(sentences) + 1)
                    is_opening += [True] + [False] * len(sentences)
                history = history.after(turn.role, turn.text, embed)
        return cls(
            histories=torch.from_numpy(np.stack(histories)),
            turns=torch.tensor(turns),
            written=torch.from_numpy(np.stack(written)),
            labels=torch.tensor([label.meaning for label in labels]),
            weights=torch.tensor([label.weight for label in labels], dtype=torch.float32),
            is_opening=torch.tensor(is_opening),
        )

    def loss(self, rows: Tensor, logits: Tensor) -> Tensor:
        chances = logits.log_softmax(1)
        own = chances[torch.arange(len(rows)), self.labels[rows]]
        return -torch.lerp(chances[:, SOMETHING_ELSE], own, self.weights[rows]).mean()


class SentenceNetwork(nn.Module):
    def __init__(self, meanings: Floats, examples: Examples) -> None:
        """`meanings` are the base model's vectors, which let rare ones share what is learnt."""
        super().__init__()
        self._meanings = F.pad(torch.from_numpy(meanings), (0, 0, 0, 2))  # for the last two classes
        outputs = len(self._meanings)
        self.hidden = nn.Linear(HISTORY_WIDTH + WRITTEN_WIDTH, _UNITS)
        self.from_meaning = nn.Linear(meanings.shape[1], _UNITS, bias=False)
        self.output = nn.Linear(_UNITS, outputs)
        counts = torch.bincount(examples.labels % outputs, examples.weights, outputs)
        counts[SOMETHING_ELSE] += (1 - examples.weights).sum()
        self.output.bias.data = counts.log1p()
        self.output.weight.data *= _INITIAL_OUTPUT_SCALE

    def forward(self, examples: Examples, rows: Tensor) -> Tensor:
        inputs = torch.cat([examples.histories[examples.turns[rows]], examples.written[rows]], 1)
        inputs = F.dropout(INPUT_GAIN * inputs.float(), _INPUT_DROPOUT, self.training)
        hidden = F.dropout(self.hidden(inputs).relu(), _DROPOUT, self.training)
        return F.linear(hidden, self._output_weight(), self.output.bias)

    def fit(self, examples: Examples) -> None:
        count = len(examples.labels)
        steps = min(max(math.ceil(_EPOCHS * count / _BATCH), _LEAST_STEPS), _MOST_STEPS)
        batches = shuffled_batches(
            torch.arange(count), min(_BATCH, math.ceil(count / _LEAST_BATCHES)), steps
        )

        def loss(rows: Tensor) -> Tensor:
            return examples.loss(rows, self(examples, rows))

        train(self.parameters(), loss, batches, _RATE, "Training on sentences")
        self.eval()

    @torch.no_grad()
    def exported(self) -> dict[str, NDArray[Any]]:
        hidden = INPUT_GAIN * self.hidden.weight
        from_history, from_written = hidden.split([HISTORY_WIDTH, WRITTEN_WIDTH], 1)
        layers = {
            "from_history": (from_history, self.hidden.bias),
            "from_written": (from_written, torch.zeros(_UNITS)),
            "output": (self._output_weight(), self.output.bias),
        }
        weights = Weights()
        for name, (weight, bias) in layers.items():
            weights.put_layer(name, *int8_rows(weight.numpy()), bias.detach().numpy())
        return weights

    def _output_weight(self) -> Tensor:
        weight: Tensor = self.output.weight + self.from_meaning(self._meanings)
        return weight
