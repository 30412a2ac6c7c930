"""The default encoders, run by kernels/encoder.c.

onnxruntime takes several times as long, since it cannot quantise a GRU, and 20 MB to import.
"""

import struct
from collections.abc import Sequence
from ctypes import addressof
from typing import NamedTuple

import numpy as np

from rejoinder.errors import ReleaseError
from rejoinder.kernels import ConversationLayout, QuestionLayout, TurnLayout, quick, writable
from rejoinder.models.weights import Weights
from rejoinder.vectors import Floats, Query

# Widths, which kernels/encoder.c has too.
VECTOR = 192  # of a context or a reply
WORD_STATE = 128  # of the GRU over a turn's tokens
TURN = 256
MEMORY = 256  # of the GRU over the turns
PIECES = 256  # in a table under product quantisation, so that a byte names one
_MEMOS = 1024


class Step(NamedTuple):
    """A conversation encoder after a turn."""

    state: Floats
    context: Floats  # close to the replies that would follow well
    query: Query  # what scores those replies; by default, the context itself
    reply: Floats  # the turn alone, placed as a reply would be
    length: int  # of the turn, in tokens


class _TurnEncoder:
    """What both encoders begin with."""

    def __init__(self, weights: Weights) -> None:
        is_coded = "codes" in weights
        table = weights.take("table", PIECES if is_coded else None, None, kind=np.int8)
        codes = weights.take("codes", None, None, kind=np.uint8) if is_coded else None
        self._vocabulary = len(table if codes is None else codes)
        pieces = 1 if codes is None else codes.shape[1]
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
        addresses = [None if array is None else array.ctypes.data for array in self._arrays]
        self.layout = TurnLayout(
            self._layers,
            *addresses,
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
        self._turn = _TurnEncoder(weights)
        meaning = len(weights.take("head.biases", None))
        self._layers = (
            weights.layer("from_bag", self._turn.width, meaning),
            weights.layer("head", TURN, meaning),
        )
        share = weights.take("bag_share", 1).item()
        self._layout = QuestionLayout(self._turn.layout, self._layers, meaning, share)
        self._width = meaning + self._turn.width

    def __call__(self, ids: Sequence[int]) -> Floats:
        tokens = self._turn.tokens(ids)
        vector = np.empty(self._width, np.float32)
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

    def step(self, state: Floats, ids: Sequence[int]) -> Step:
        state = state.copy()
        context = np.empty(VECTOR, np.float32)
        reply = np.empty(VECTOR, np.float32)
        self._read(ids, writable(state), writable(context), writable(reply))
        return Step(state, context, Query(context), reply, len(ids))

    def reply(self, ids: Sequence[int]) -> Floats:
        reply = np.empty(VECTOR, np.float32)
        self._read(ids, None, None, writable(reply))
        return reply

    def _read(self, ids: Sequence[int], *outputs: object) -> None:
        quick.read_turn(addressof(self._layout), self._turn.tokens(ids), len(ids), *outputs)
