"""Trains the network that predicts whether a look-up follows a customer's message."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from rejoinder.kernels import int8_rows
from rejoinder.models.encoders import ConversationEncoder
from rejoinder.models.look_up import LOOK_UP_WIDTH, look_up_inputs
from rejoinder.models.next_sentence import HistorySummary
from rejoinder.models.weights import Weights
from rejoinder_build.replies.dialogues import Dialogue
from rejoinder_build.training.loop import shuffled_batches, train
from rejoinder_build.training.next_sentence import INPUT_GAIN

_UNITS = 64
_INPUT_DROPOUT = 0.2
_RATE = 3e-3
_BATCH = 128
_EPOCHS = 6
_LEAST_STEPS = 200
_MOST_STEPS = 2000


def train_look_ups(
    dialogues: Sequence[Dialogue], encoder: ConversationEncoder, tools: Sequence[str]
) -> dict[str, NDArray[Any]]:
    inputs, labels = _examples(dialogues, encoder, tools)
    hidden = nn.Linear(LOOK_UP_WIDTH, _UNITS)
    output = nn.Linear(_UNITS, len(tools) + 1)  # the last class is that of no look-up
    network = nn.Sequential(nn.Dropout(_INPUT_DROPOUT), hidden, nn.ReLU(), output)

    def loss(rows: Tensor) -> Tensor:
        return F.cross_entropy(network(INPUT_GAIN * inputs[rows].float()), labels[rows])

    steps = min(max(math.ceil(_EPOCHS * len(labels) / _BATCH), _LEAST_STEPS), _MOST_STEPS)
    batches = shuffled_batches(torch.arange(len(labels)), _BATCH, steps)
    train(network.parameters(), loss, batches, _RATE, "Training on look-ups")
    weights = Weights()
    for name, layer, gain in (("hidden", hidden, INPUT_GAIN), ("output", output, 1)):
        rows = int8_rows(gain * layer.weight.detach().numpy())
        weights.put_layer(f"look_up_{name}", *rows, layer.bias.detach().numpy())
    return weights


def _examples(
    dialogues: Sequence[Dialogue], encoder: ConversationEncoder, tools: Sequence[str]
) -> tuple[Tensor, Tensor]:
    embed = cache(encoder.reply)
    numbers = {tool: number for number, tool in enumerate(tools)}
    inputs = []
    labels = []
    for dialogue in dialogues:
        if dialogue.hides_look_ups:
            continue
        history = HistorySummary()
        steps = encoder.read([turn.text for turn in dialogue.turns])
        for step, (turn, following) in zip(steps, pairwise(dialogue.turns), strict=False):
            history = history.after(turn.role, turn.text, embed)
            if turn.role == "user" and following.role != "user":
                inputs.append(look_up_inputs(history, step.context).astype(np.float16))
                labels.append(numbers.get(following.tool, len(tools)))
    return torch.from_numpy(np.stack(inputs)), torch.tensor(labels)
