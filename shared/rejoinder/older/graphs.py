"""Opens the encoders of format 1, which are ONNX graphs and do not state their kind."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rejoinder.errors import ReleaseError, needing
from rejoinder.kernels import int8_rows
from rejoinder.models.compiled_encoder import CompiledEncoder
from rejoinder.models.encoders import TurnNetwork
from rejoinder.models.onnx_runtime import session_of
from rejoinder.models.weights import Weights
from rejoinder.papers.encoders import PaperEncoder, PolyEncoder
from rejoinder.release.blobs import NetworkKind
from rejoinder.release.packing import pack
from rejoinder.vectors import Floats

_TABLES = ("table", "codes")
_VECTORS = ("token_weights", "norm_weight", "norm_bias", "bag_gain", "bag_decay", "bag_share")
_LAYERS = ("mix", "from_turn", "from_memory", "context_head", "reply_head", "head")
# The kernel wants a GRU's reset gate first, as torch has it. ONNX has the update gate first.
_GATE_ORDER = [1, 0, 2]
_OUTPUTS_OF_PAPER_ENCODER = 3  # a poly-encoder has more


class GraphQuestionEncoder:
    """Runs in onnxruntime, which made the stored vectors. The kernels round differently."""

    def __init__(self, graph: bytes) -> None:
        self._session = session_of(graph)

    def __call__(self, ids: Sequence[int]) -> Floats:
        [vectors] = self._session.run(["vector"], {"tokens": np.array(ids, np.int64)})
        vector: Floats = vectors[0]
        return vector


def open_conversation_graph(graph: bytes) -> TurnNetwork:
    kind = _conversation_kind(graph)
    if kind == "compiled":
        return CompiledEncoder(_weights_of(graph))
    return PolyEncoder(graph) if kind == "poly" else PaperEncoder(graph)


def upgraded_conversation_encoder(
    kind: NetworkKind | None, model: bytes
) -> tuple[NetworkKind, bytes]:
    """The kind and the model with which a new release stores an encoder that it reuses."""
    if kind:
        return kind, model
    kind = _conversation_kind(model)
    if kind == "compiled":
        return kind, pack(**_weights_of(model))
    return kind, model


def upgraded_question_encoder(kind: NetworkKind | None, model: bytes) -> bytes:
    """The model with which a new release stores a question encoder that it reuses."""
    return model if kind else pack(**_weights_of(model))


def _conversation_kind(graph: bytes) -> NetworkKind:
    parsed = _onnx().load_from_string(graph).graph
    if any(tensor.name == "reply_head_weight_quantized" for tensor in parsed.initializer):
        return "compiled"
    return "poly" if len(parsed.output) > _OUTPUTS_OF_PAPER_ENCODER else "paper"


def _weights_of(graph: bytes) -> Weights:
    """The weights of either default encoder, as the kernels read them."""
    onnx = _onnx()
    tensors = onnx.load_from_string(graph).graph.initializer
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
    weights = Weights({name: stored[name] for name in _TABLES if name in stored})
    weights.update({name: stored[name].reshape(-1) for name in _VECTORS if name in stored})
    try:
        _put_gru(weights, stored)
        _put_linear_layers(weights, stored)
    except (LookupError, ValueError) as error:
        raise ReleaseError(f"an encoder's graph is misshapen: {error}") from error
    return weights


def _put_gru(weights: Weights, stored: dict[str, Any]) -> None:
    input_biases, state_biases = stored["states_b"].reshape(2, -1)
    rows_by_gate = np.arange(len(input_biases)).reshape(len(_GATE_ORDER), -1)
    order = rows_by_gate[_GATE_ORDER].flatten()
    rows, scales = int8_rows(stored["states_w"][0, order])
    weights.put_layer("from_token", rows, scales, input_biases[order])
    rows, scales = int8_rows(stored["states_r"][0, order])
    weights.put_layer("from_word_state", rows, scales, state_biases[order])


def _put_linear_layers(weights: Weights, stored: dict[str, Any]) -> None:
    for name in _LAYERS:
        if f"{name}_bias" in stored:
            rows = stored[f"{name}_weight_quantized"].T
            weights.put_layer(name, rows, stored[f"{name}_weight_scale"], stored[f"{name}_bias"])
    if "bag_to_meaning_scale" in stored:
        rows = stored["bag_to_meaning_quantized"].T
        scales = stored["bag_to_meaning_scale"]
        weights.put_layer("from_bag", rows, scales, np.zeros_like(scales))


def _onnx() -> Any:
    with needing("onnx"):
        import onnx
    return onnx
