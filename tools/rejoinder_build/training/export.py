"""The default conversation encoder as an ONNX graph that reads one turn."""

from rejoinder_build.training.networks import (
    BAG_GAIN,
    HEAD_GAIN,
    ConversationNetwork,
    TurnEncoder,
)
from rejoinder_build.training.onnx_graph import Graph

_TURN = """
    {embeddings}
    weights = Gather<axis = 1>(token_weights, tokens)
    weighted_sum = MatMul(weights, embeddings)
    bag = LpNormalization(weighted_sum)

    {states}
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


def turn_nodes(graph: Graph, turn: TurnEncoder) -> str:
    graph.constants(
        token_weights=turn.log_weights.exp()[None],
        norm_weight=turn.norm.weight,
        norm_bias=turn.norm.bias,
        bag_gain=BAG_GAIN,
    )
    return _TURN.format(
        embeddings=graph.embed("embeddings", "tokens"),
        states=graph.recur("states", "embeddings", turn.gru),
        mix=graph.layer("mix", "features", turn.mix),
    )


def export_conversation(network: ConversationNetwork) -> bytes:
    graph = Graph(network.turn.table)
    hidden, width = network.gru.hidden_size, network.turn.table.shape[1]
    weight_ih, weight_hh, bias_ih, bias_hh = network.gru.parameters()
    graph.constants(
        state_sizes=[hidden, width],
        gate_sizes=[2 * hidden, hidden],
        bag_decay=network.bag_decay.sigmoid(),
    )
    nodes = turn_nodes(graph, network.turn) + _CONVERSATION.format(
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
    return graph.in_int8(f"(int64[T] tokens, {state} state) => ({outputs})", nodes)
