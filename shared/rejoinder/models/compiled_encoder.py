"""The default conversation encoder, run by kernels/encoder.c from the weights in its ONNX graph.

onnxruntime takes several times as long: it cannot quantise a GRU, and each node has its overhead.
"""

import struct
from collections.abc import Mapping, Sequence
from ctypes import addressof
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejoinder.errors import ReleaseError
from rejoinder.kernels import EncoderLayout, Layer, quick, writable
from rejoinder.vectors import Floats, Query

VECTOR, WORD_STATE, TURN, MEMORY = 192, 128, 256, 256
_MEMOS = 1024

# The inputs and outputs of the layers that a graph has in int8, in the kernel's order.
_LAYERS = {
    "mix": (3 * WORD_STATE + VECTOR, TURN),
    "from_turn": (TURN, 3 * MEMORY),
    "from_memory": (MEMORY, 3 * MEMORY),
    "context_head": (MEMORY + TURN, VECTOR),
    "reply_head": (TURN, VECTOR),
}

Weights = Mapping[str, NDArray[Any]]


def weights_of(model: bytes) -> Weights:
    import onnx  # 18 MB, which an edge that serves only an FAQ can do without

    tensors = onnx.load_from_string(model).graph.initializer
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


class CompiledEncoder:
    def __init__(self, weights: Weights) -> None:
        def take(name: str, *shape: int, kind: type = np.float32) -> NDArray[Any]:
            if name not in weights or weights[name].shape != shape or weights[name].dtype != kind:
                raise ReleaseError(f"the conversation encoder's {name} is missing or misshapen")
            return weights[name]

        self._vocabulary = len(weights.get("table", ()))
        biases = take("states_b", 1, 6 * WORD_STATE).reshape(2, -1)
        # The kernel wants the reset gate first, as torch has it. ONNX has the update gate first.
        gates = np.arange(3 * WORD_STATE).reshape(3, -1)[[1, 0, 2]].flatten()
        self._layers = [
            Layer(take("states_w", 1, 3 * WORD_STATE, VECTOR)[0, gates], biases[0, gates]),
            Layer(take("states_r", 1, 3 * WORD_STATE, WORD_STATE)[0, gates], biases[1, gates]),
        ]
        for name, (inputs, outputs) in _LAYERS.items():
            codes = take(f"{name}_weight_quantized", inputs, outputs, kind=np.int8)
            scales = take(f"{name}_weight_scale", outputs)
            self._layers.append(Layer(codes.T, take(f"{name}_bias", outputs), scales))
        self._arrays = (
            take("table", self._vocabulary, VECTOR, kind=np.int8),
            take("token_weights", 1, self._vocabulary),
            take("norm_weight", TURN),
            take("norm_bias", TURN),
            np.zeros((_MEMOS, 1 + 3 * WORD_STATE), np.float32),
        )
        self._layout = EncoderLayout(
            tuple(self._layers),
            *(array.ctypes.data for array in self._arrays),
            take("bag_gain").item(),
            take("bag_decay").item(),
        )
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
        if max(ids) >= self._vocabulary:
            raise ReleaseError("the tokenizer has tokens that the conversation encoder lacks")
        tokens = struct.pack(f"{len(ids)}I", *ids)
        quick.read_turn(addressof(self._layout), tokens, len(ids), *outputs)
