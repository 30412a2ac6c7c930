"""The network that predicts what an agent's next sentence will mean.

It reads sums of the conversation encoder's sentence vectors. A build makes its inputs with this
very code, so that it is trained on what an edge will give it.
"""

import re
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from rejoinder.models.compiled_encoder import VECTOR
from rejoinder.models.weights import Weights
from rejoinder.text.messages import Role
from rejoinder.text.splitting import split_sentences
from rejoinder.vectors import UNIT, Floats, Matrix

Embed = Callable[[str], Floats]

# The network's last two outputs, after one for each meaning.
SOMETHING_ELSE = -2  # wording that is never offered
END_OF_TURN = -1

_VALUE_KINDS = [
    re.compile(r"\w@\w"),  # an e-mail address
    re.compile(r"\d{4}"),  # an order number or a code
    re.compile(r"\d\.\d"),  # a version or an amount
    re.compile(r"https?://|www\."),
]
_COUNTED_TURNS = 10
_COUNTED_SENTENCES = 6
_READ_SENTENCES = 8  # of an earlier turn: its last ones
_READ_CHARACTERS = 2000
_FADING = 0.7  # the weight that the customer's earlier messages keep after each new one
_SHORTEST_SUM = np.float32(1e-6)  # a part that the conversation lacks stays zero
_ZERO = np.float32(0)


class HistoryPart(IntEnum):
    """The parts of a conversation that each have a vector."""

    LATEST_MESSAGES = 0  # the customer's, since the agent last wrote
    MESSAGES = 1
    LAST_SENTENCE = 2  # the agent's
    LAST_TURN = 3
    TURNS = 4
    UNANSWERED_RESULT = 5
    LAST_RESULT = 6


HISTORY_WIDTH = len(HistoryPart) * VECTOR + 2 * len(_VALUE_KINDS) + _COUNTED_TURNS
WRITTEN_WIDTH = 2 * VECTOR + _COUNTED_SENTENCES


class HistorySummary(NamedTuple):
    """The turns before the one that is being written. It holds no text."""

    sums: Floats = np.zeros((len(HistoryPart), VECTOR), np.float32)
    # The kinds of value that the customer's latest messages have, and that any of theirs had.
    kinds: Floats = np.zeros((2, len(_VALUE_KINDS)), np.float32)
    agent_turns: int = 0

    def after(self, role: Role, text: str, embed: Embed) -> Self:
        sums = self.sums.copy()
        kinds = self.kinds.copy()
        agent_turns = self.agent_turns
        if role == "user":
            vector = embed(text)
            sums[HistoryPart.LATEST_MESSAGES] += vector
            sums[HistoryPart.MESSAGES] = _FADING * sums[HistoryPart.MESSAGES] + vector
            for number, kind in enumerate(_VALUE_KINDS):
                if kind.search(text):
                    kinds[:, number] = 1
        elif role == "tool":
            sums[HistoryPart.LAST_RESULT] = embed(text)
            sums[HistoryPart.UNANSWERED_RESULT] = sums[HistoryPart.LAST_RESULT]
        else:
            sentences = split_sentences(text[-_READ_CHARACTERS:])[-_READ_SENTENCES:]
            vectors = [embed(sentence) for sentence in sentences]
            sums[HistoryPart.LAST_SENTENCE] = vectors[-1]
            sums[HistoryPart.LAST_TURN] = sum(vectors)
            sums[HistoryPart.TURNS] += sums[HistoryPart.LAST_TURN]
            sums[HistoryPart.LATEST_MESSAGES] = 0
            sums[HistoryPart.UNANSWERED_RESULT] = 0
            kinds[0] = 0
            agent_turns += 1
        return type(self)(sums, kinds, agent_turns)

    def inputs(self) -> Floats:
        count = _one_hot(self.agent_turns, _COUNTED_TURNS)
        return np.concatenate([_directions(self.sums), self.kinds.ravel(), count])


class Written(NamedTuple):
    """The finished sentences of the turn that is being written."""

    sums: Floats = np.zeros((2, VECTOR), np.float32)  # of all of them, and of the last
    sentences: int = 0

    def after(self, vector: Floats) -> Self:
        return type(self)(np.array([self.sums[0] + vector, vector]), self.sentences + 1)

    def inputs(self) -> Floats:
        count = _one_hot(self.sentences, _COUNTED_SENTENCES)
        return np.concatenate([_directions(self.sums), count])


class NextSentenceNetwork:
    """One hidden layer. The history's part of it is the same for every sentence of a turn."""

    def __init__(self, weights: Weights, meanings: int) -> None:
        units = len(weights.take("from_history.biases", None))
        self._from_history = Linear(weights, "from_history", HISTORY_WIDTH, units)
        self._from_written = Linear(weights, "from_written", WRITTEN_WIDTH, units)
        self._output = Linear(weights, "output", units, meanings + 2)
        self._from_nothing = self._from_written(Written().inputs())

    def read(self, history: HistorySummary) -> Floats:
        return self._from_history(history.inputs())

    def logits(self, history: Floats, written: Written) -> Floats:
        """`history` is what `read` gave."""
        own = self._from_written(written.inputs()) if written.sentences else self._from_nothing
        return self._output(np.maximum(history + own, _ZERO))


class Linear:
    """A layer whose products are summed as integers, so that all processors give the same bits."""

    def __init__(self, weights: Weights, name: str, inputs: int, outputs: int) -> None:
        self._matrix = Matrix(weights.take(f"{name}.weights", outputs, inputs, kind=np.int8))
        self._scales = UNIT * weights.take(f"{name}.scales", outputs)
        self._biases = weights.take(f"{name}.biases", outputs)

    def __call__(self, inputs: Floats) -> Floats:
        outputs = self._matrix.times(inputs)
        outputs *= self._scales
        outputs += self._biases
        return outputs


def _directions(sums: Floats) -> Floats:
    lengths = np.sqrt(np.add.reduce(sums * sums, axis=1, keepdims=True))
    directions = sums.copy()
    directions /= np.maximum(lengths, _SHORTEST_SUM)
    return directions.ravel()


@cache
def _one_hot(count: int, size: int) -> Floats:
    vector = np.zeros(size, np.float32)
    vector[min(count, size - 1)] = 1
    return vector
