"""The default encoders as ONNX graphs, which is how format 1 holds them."""

from collections.abc import Sequence

import numpy as np

from rejoinder.errors import ReleaseError, needing
from rejoinder.kernels import int8_rows
from rejoinder.models.onnx_runtime import session_of
from rejoinder.models.weights import Weights
from rejoinder.vectors import Floats

_VECTORS = "token_weights", "norm_weight", "norm_bias", "bag_gain", "bag_decay", "bag_share"
_LAYERS = "mix", "from_turn", "from_memory", "context_head", "reply_head", "head"


class GraphQuestionEncoder:
    """The kernels round differently, and the stored vectors came from onnxruntime."""

    def __init__(self, graph: bytes) -> None:
        self._session = session_of(graph)

    def __call__(self, ids: Sequence[int]) -> Floats:
        vector: Floats = self._session.run(["vector"], {"tokens": np.array(ids, np.int64)})[0][0]
        return vector


def weights_of(graph: bytes) -> Weights:
    """Those of either encoder."""
    with needing("onnx"):
        import onnx

    tensors = onnx.load_from_string(graph).graph.initializer
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
    weights = Weights({name: stored[name] for name in ("table", "codes") if name in stored})
    weights.update({name: stored[name].reshape(-1) for name in _VECTORS if name in stored})
    try:
        biases = stored["states_b"].reshape(2, -1)
        # The kernel wants the reset gate first, as torch has it. ONNX has the update gate first.
        gates = np.arange(biases.shape[1]).reshape(3, -1)[[1, 0, 2]].flatten()
        weights.put_layer("from_token", *int8_rows(stored["states_w"][0, gates]), biases[0, gates])
        own = int8_rows(stored["states_r"][0, gates])
        weights.put_layer("from_word_state", *own, biases[1, gates])
        for name in _LAYERS:
            if (bias := stored.get(f"{name}_bias")) is not None:
                rows = stored[f"{name}_weight_quantized"].T
                weights.put_layer(name, rows, stored[f"{name}_weight_scale"], bias)
        if (scales := stored.get("bag_to_meaning_scale")) is not None:
            rows = stored["bag_to_meaning_quantized"].T
            weights.put_layer("from_bag", rows, scales, np.zeros_like(scales))
    except (LookupError, ValueError) as error:
        raise ReleaseError(f"an encoder's graph is misshapen: {error}") from error
    return weights
