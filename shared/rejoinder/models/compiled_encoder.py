"""The default encoders, run by kernels/encoder.c.

onnxruntime takes several times as long, since it cannot quantise a GRU, and 20 MB to import.
"""

import struct
from collections.abc import Sequence
from ctypes import addressof

import numpy as np

from rejoinder.errors import ReleaseError
from rejoinder.kernels import ConversationLayout, QuestionLayout, TurnLayout, quick, writable
from rejoinder.models.weights import Weights
from rejoinder.vectors import Floats, Query

VECTOR, WORD_STATE, TURN, MEMORY = 192, 128, 256, 256
PIECES = 256  # in a table under product quantisation, so that a byte names one
_MEMOS = 1024


class _TurnEncoder:
    """What both encoders begin with."""

    def __init__(self, weights: Weights) -> None:
        is_coded = "codes" in weights
        table = weights.take("table", PIECES if is_coded else None, None, kind=np.int8)
        codes = weights.take("codes", None, None, kind=np.uint8) if is_coded else None
        self._vocabulary, pieces = (len(table), 1) if codes is None else codes.shape
        self.width: int = pieces * table.shape[1]
        self._layers = (
            weights.layer("from_token", self.width, 3 * WORD_STATE),
            weights.layer("from_word_state", WORD_STATE, 3 * WORD_STATE),
            weights.layer("mix", 3 * WORD_STATE + self.width, TURN),
        )
        self._arrays = (
            table,
            codes,
            weights.take("token_weights", self._vocabulary),
            weights.take("norm_weight", TURN),
            weights.take("norm_bias", TURN),
            np.zeros((_MEMOS, 1 + 3 * WORD_STATE), np.float32),
        )
        self.layout = TurnLayout(
            self._layers,
            *(None if array is None else array.ctypes.data for array in self._arrays),
            self.width,
            table.shape[1],
            weights.take("bag_gain", 1).item(),
        )

    def tokens(self, ids: Sequence[int]) -> bytes:
        if max(ids) >= self._vocabulary:
            raise ReleaseError("the tokenizer has tokens that its encoder lacks")
        return struct.pack(f"{len(ids)}I", *ids)


class CompiledQuestionEncoder:
    def __init__(self, weights: Weights) -> None:
        self._turn, meaning = _TurnEncoder(weights), len(weights.take("head.biases", None))
        self._layers = (
            weights.layer("from_bag", self._turn.width, meaning),
            weights.layer("head", TURN, meaning),
        )
        share = weights.take("bag_share", 1).item()
        self._layout = QuestionLayout(self._turn.layout, self._layers, meaning, share)
        self._width = meaning + self._turn.width

    def __call__(self, ids: Sequence[int]) -> Floats:
        tokens, vector = self._turn.tokens(ids), np.empty(self._width, np.float32)
        quick.read_question(addressof(self._layout), tokens, len(ids), writable(vector))
        return vector


class CompiledEncoder:
    """The conversation encoder."""

    def __init__(self, weights: Weights) -> None:
        self._turn = _TurnEncoder(weights)
        if self._turn.width != VECTOR:
            raise ReleaseError("the conversation encoder's table is misshapen")
        self._layers = (
            weights.layer("from_turn", TURN, 3 * MEMORY),
            weights.layer("from_memory", MEMORY, 3 * MEMORY),
            weights.layer("context_head", MEMORY + TURN, VECTOR),
            weights.layer("reply_head", TURN, VECTOR),
        )
        decay = weights.take("bag_decay", 1).item()
        self._layout = ConversationLayout(self._turn.layout, self._layers, decay)
        self.start: Floats = np.zeros((1, MEMORY + VECTOR), np.float32)

    def advance(self, state: Floats, ids: Sequence[int]) -> Floats:
        state = state.copy()
        self._read(ids, writable(state), None, None)
        return state

    def step(self, state: Floats, ids: Sequence[int]) -> tuple[Floats, Floats, Query]:
        state, context = state.copy(), np.empty(VECTOR, np.float32)
        self._read(ids, writable(state), writable(context), None)
        return state, context, Query(context)

    def reply(self, ids: Sequence[int]) -> Floats:
        reply = np.empty(VECTOR, np.float32)
        self._read(ids, None, None, writable(reply))
        return reply

    def _read(self, ids: Sequence[int], *outputs: object) -> None:
        quick.read_turn(addressof(self._layout), self._turn.tokens(ids), len(ids), *outputs)
