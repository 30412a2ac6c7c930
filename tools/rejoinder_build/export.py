"""The trained networks as ONNX graphs that read one turn.

The graphs are written out, not traced: torch's exporters have mistranslated GRUs in silence, and
every node that tracing adds is paid for on each call. Tests hold the graphs to the torch networks.
"""

import logging
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from rejoinder_build.base_model import TABLE_STEP
from rejoinder_build.networks import (
    BAG_GAIN,
    BAG_SHARE,
    HEAD_GAIN,
    ConversationNetwork,
    QuestionNetwork,
    TurnEncoder,
)

_TURN = """
    codes = Gather(table, tokens)
    embeddings = Cast<to = 1>(codes)
    weights = Gather<axis = 1>(token_weights, tokens)
    weighted_sum = MatMul(weights, embeddings)
    bag = LpNormalization(weighted_sum)

    sequence = Unsqueeze(embeddings, one)
    stacked, _ = GRU<hidden_size = {hidden}, linear_before_reset = 1>(sequence, gru_w, gru_r, gru_b)
    states = Flatten<axis = 1>(stacked)
    last = Gather(states, minus_one)
    mean = ReduceMean(states, zero)
    peak = ReduceMax(states, zero)
    scaled_bag = Mul(bag, bag_gain)
    features = Concat<axis = 1>(last, mean, peak, scaled_bag)
    {mix}
    activated = Gelu(mix)
    turn = LayerNormalization(activated, norm_weight, norm_bias)
"""

_CONVERSATION = """
    memory, old_bags = Split<axis = 1>(state, state_sizes)
    {from_turn}
    {from_memory}
    turn_gates, turn_new = Split<axis = 1>(from_turn, gate_sizes)
    memory_gates, memory_new = Split<axis = 1>(from_memory, gate_sizes)
    gate_sums = Add(turn_gates, memory_gates)
    gates = Sigmoid(gate_sums)
    reset, update = Split<axis = 1, num_outputs = 2>(gates)
    recalled = Mul(reset, memory_new)
    new_sum = Add(turn_new, recalled)
    new = Tanh(new_sum)
    gap = Sub(memory, new)
    kept = Mul(update, gap)
    next_memory = Add(new, kept)

    faded_bags = Mul(old_bags, bag_decay)
    bags = Add(faded_bags, bag)
    next_state = Concat<axis = 1>(next_memory, bags)

    context_bag = LpNormalization(bags)
    context_features = Concat<axis = 1>(next_memory, turn)
    {context_head}
    context_sum = Add(context_bag, context_head)
    context = LpNormalization(context_sum)

    {reply_head}
    reply_sum = Add(bag, reply_head)
    reply = LpNormalization(reply_sum)
"""

_QUESTION = """
    {head}
    from_bag = MatMul(bag, bag_to_meaning)
    meaning_sum = Add(from_bag, head)
    meaning = LpNormalization(meaning_sum)
    bag_part = Mul(bag, bag_share)
    both = Concat<axis = 1>(meaning, bag_part)
    vector = LpNormalization(both)
"""


class _Graph:
    def __init__(self, turn: TurnEncoder) -> None:
        self._constants: list[onnx.TensorProto] = []
        weight_ih, weight_hh, bias_ih, bias_hh = map(_onnx_gate_order, turn.gru.parameters())
        self.constants(
            table=(turn.table / TABLE_STEP).round().to(torch.int8),
            token_weights=turn.log_weights.exp()[None],
            gru_w=weight_ih[None] * TABLE_STEP,
            gru_r=weight_hh[None],
            gru_b=torch.cat([bias_ih, bias_hh])[None],
            norm_weight=turn.norm.weight,
            norm_bias=turn.norm.bias,
            bag_gain=BAG_GAIN,
            minus_one=[-1],
            zero=[0],
            one=[1],
        )
        mix = self.layer("mix", "features", turn.mix)
        self._nodes = _TURN.format(hidden=turn.gru.hidden_size, mix=mix)

    def constants(self, **values: Tensor | float | list[int]) -> None:
        for name, value in values.items():
            array = np.asarray(torch.as_tensor(value).detach().cpu())
            self._constants.append(onnx.numpy_helper.from_array(array, name))

    def layer(self, name: str, of: str, linear: nn.Linear, gain: float = 1.0) -> str:
        return self.affine(name, of, gain * linear.weight, gain * linear.bias)

    def affine(self, name: str, of: str, weight: Tensor, bias: Tensor) -> str:
        self.constants(**{f"{name}_weight": weight.T, f"{name}_bias": bias})
        return f"{name}_raw = MatMul({of}, {name}_weight) {name} = Add({name}_raw, {name}_bias)"

    def finish(self, signature: str, nodes: str) -> bytes:
        header = '<ir_version: 9, opset_import: ["": 20]>'
        model = onnx.parser.parse_model(f"{header} encoder {signature} {{{self._nodes}{nodes}}}")
        model.graph.initializer.extend(self._constants)
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "encoder.onnx")
            logging.disable(logging.WARNING)  # advice on pre-processing, meant for traced graphs
            try:
                # Seven-bit weights cannot overflow on processors without VNNI instructions.
                quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True)
            finally:
                logging.disable(logging.NOTSET)
            return path.read_bytes()


def _onnx_gate_order(parameter: Tensor) -> Tensor:
    reset, update, new = parameter.chunk(3)
    return torch.cat([update, reset, new])


def export_conversation(network: ConversationNetwork) -> bytes:
    graph = _Graph(network.turn)
    hidden, width = network.gru.hidden_size, network.turn.table.shape[1]
    weight_ih, weight_hh, bias_ih, bias_hh = network.gru.parameters()
    graph.constants(
        state_sizes=[hidden, width],
        gate_sizes=[2 * hidden, hidden],
        bag_decay=network.bag_decay.sigmoid(),
    )
    nodes = _CONVERSATION.format(
        from_turn=graph.affine("from_turn", "turn", weight_ih, bias_ih),
        from_memory=graph.affine("from_memory", "memory", weight_hh, bias_hh),
        context_head=graph.layer(
            "context_head",
            "context_features",
            network.context_head,
            HEAD_GAIN,
        ),
        reply_head=graph.layer("reply_head", "turn", network.reply_head, HEAD_GAIN),
    )
    state, vector = f"float[1, {hidden + width}]", f"float[1, {width}]"
    outputs = f"{state} next_state, {vector} context, {vector} reply"
    return graph.finish(f"(int64[T] tokens, {state} state) => ({outputs})", nodes)


def export_question(network: QuestionNetwork) -> bytes:
    graph = _Graph(network.turn)
    graph.constants(bag_to_meaning=network.from_bag.T, bag_share=BAG_SHARE)
    nodes = _QUESTION.format(head=graph.layer("head", "turn", network.head, HEAD_GAIN))
    return graph.finish(
        f"(int64[T] tokens) => (float[1, {sum(network.from_bag.shape)}] vector)", nodes
    )
