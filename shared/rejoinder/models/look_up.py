"""The network that predicts whether the agent's next step is a look-up, and with which tool."""

from collections.abc import Sequence

import numpy as np

from rejoinder.models.compiled_encoder import VECTOR
from rejoinder.models.next_sentence import HISTORY_WIDTH, HistorySummary, Linear
from rejoinder.models.weights import Weights
from rejoinder.softmax import softmax
from rejoinder.vectors import Floats

LOOK_UP_WIDTH = HISTORY_WIDTH + VECTOR


def look_up_inputs(history: HistorySummary, context: Floats) -> Floats:
    return np.concatenate([history.inputs(), context])


class LookUpNetwork:
    """It has an output for each tool, and a last one for a reply."""

    def __init__(self, weights: Weights, tools: Sequence[str]) -> None:
        units = len(weights.take("look_up_hidden.biases", None))
        self._tools = tools
        self._hidden = Linear(weights, "look_up_hidden", LOOK_UP_WIDTH, units)
        self._output = Linear(weights, "look_up_output", units, len(tools) + 1)

    def likeliest(self, history: HistorySummary, context: Floats) -> tuple[str, float]:
        hidden = np.maximum(self._hidden(look_up_inputs(history, context)), 0)
        chances = softmax(self._output(hidden))[:-1]
        return self._tools[int(chances.argmax())], float(chances.max())
