"""An ONNX graph, written out as text.

Graphs are not traced: torch's exporters have mistranslated GRUs in silence, and every node that
tracing adds is paid for on each call. Tests hold each graph to its torch network.
"""

import numpy as np
import onnx
import onnx.parser
import torch
from torch import Tensor, nn

from rejoinder_build.training.lexicon import TABLE_STEP

# torch and ONNX stack a recurrent layer's gates in different orders.
_GATE_ORDER = {nn.GRU: [1, 0, 2], nn.LSTM: [0, 3, 1, 2]}


class Graph:
    """Each method that returns the text of some nodes also stores the weights that they use."""

    def __init__(self, table: Tensor) -> None:
        self._constants: list[onnx.TensorProto] = []
        codes = (table / TABLE_STEP).round().to(torch.int8)
        self.constants(table=codes, minus_one=[-1], zero=[0], one=[1])

    def constants(self, **values: Tensor | float | list[int]) -> None:
        for name, value in values.items():
            array = np.asarray(torch.as_tensor(value).detach().cpu())
            self._constants.append(onnx.numpy_helper.from_array(array, name))

    def embed(self, name: str, of: str) -> str:
        """Rows of the table, in units of `TABLE_STEP`."""
        return f"{name}_codes = Gather(table, {of}) {name} = Cast<to = 1>({name}_codes)"

    def recur(self, name: str, of: str, layer: nn.GRU | nn.LSTM) -> str:
        """The layer's state after each row of `of`, which comes from `embed`."""
        order = _GATE_ORDER[type(layer)]
        stacked = []
        for parameter in layer.parameters():
            by_gate = parameter.unflatten(0, (len(order), -1))
            stacked.append(by_gate[order].flatten(0, 1)[None])
        from_input, from_state, input_bias, state_bias = stacked
        weights = {
            f"{name}_w": from_input * TABLE_STEP,
            f"{name}_r": from_state,
            f"{name}_b": torch.cat([input_bias, state_bias], 1),
        }
        self.constants(**weights)
        kind = "GRU<linear_before_reset = 1, " if isinstance(layer, nn.GRU) else "LSTM<"
        return f"""
            {name}_in = Unsqueeze({of}, one)
            {name}_out, {name}_end = {kind}hidden_size = {layer.hidden_size}>(
                {name}_in, {", ".join(weights)}
            )
            {name} = Flatten<axis = 1>({name}_out)
        """

    def layer(self, name: str, of: str, linear: nn.Linear) -> str:
        return self.affine(name, of, linear.weight, linear.bias)

    def affine(self, name: str, of: str, weight: Tensor, bias: Tensor) -> str:
        self.constants(**{f"{name}_weight": weight.T, f"{name}_bias": bias})
        return f"{name}_raw = MatMul({of}, {name}_weight) {name} = Add({name}_raw, {name}_bias)"

    def serialised(self, signature: str, nodes: str) -> bytes:
        header = '<ir_version: 9, opset_import: ["": 20]>'
        model = onnx.parser.parse_model(f"{header} network {signature} {{{nodes}}}")
        model.graph.initializer.extend(self._constants)
        serialised: bytes = model.SerializeToString()
        return serialised
