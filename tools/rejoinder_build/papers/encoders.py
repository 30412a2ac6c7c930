"""`--encoder`: Pandelea et al.'s three retrieval models, and the graph that serves each.

All have one GRU for contexts and another for replies. They differ in which states they keep:

    paper   the last two, on both sides (section 3.1)
    dual    the last
    poly    the last of a reply; of a context, a mean for each of 16 codes, by attention
"""

import copy
from itertools import product
from typing import Literal, NamedTuple, get_args

import torch
from torch import Tensor, nn

from rejoinder.papers.router import CONTEXT_TOKENS, MARKER
from rejoinder_build.papers.dialogues import SENTENCE_TOKENS
from rejoinder_build.papers.methods import Kind
from rejoinder_build.training.gru import run_gru
from rejoinder_build.training.loop import DEVICE, MASKED
from rejoinder_build.training.onnx_graph import Graph
from rejoinder_build.training.ragged import Ragged

CODES = 16
_MOST_UPDATE_BIAS = 3  # a positive bias on the update gate makes a GRU slow to forget

Goal = Literal["retrieval", "similarity"]


class Contexts(NamedTuple):
    """Contexts as beginnings of token sequences, so that those of one dialogue are read once."""

    sequences: Ragged
    rows: Tensor
    ends: Tensor

    @classmethod
    def whole(cls, sequences: Ragged) -> "Contexts":
        return cls(sequences, torch.arange(len(sequences.lengths)), sequences.lengths)


class Encoder(nn.Module):
    table: Tensor

    def __init__(self, kind: Kind, table: Tensor, units: int, projected: bool = False) -> None:
        super().__init__()
        self.register_buffer("table", table, persistent=False)
        self.kept = 2 if kind == "paper" else 1
        self.width = self.kept * units
        self.context_gru = nn.GRU(table.shape[1], units)
        # The two start equal and slow to forget, so that shared words count from the first step.
        with torch.no_grad():
            self.context_gru.get_parameter("bias_hh_l0")[units : 2 * units].uniform_(
                0, _MOST_UPDATE_BIAS
            )
        self.reply_gru = copy.deepcopy(self.context_gru)
        self.codes = None
        if kind == "poly":
            self.codes = nn.Parameter(torch.randn(CODES, units) / units**0.5)
        # Projected multitask learning has a projection for each side and goal (equations 5 and 6).
        self.projections = nn.ModuleDict()
        if projected:
            for side, goal in product(("context", "reply"), get_args(Goal)):
                self.projections[f"{side}_{goal}"] = nn.Linear(self.width, self.width, bias=False)
        self.to(DEVICE)

    def contexts(self, contexts: Contexts, goal: Goal = "retrieval") -> Tensor:
        """One vector for each context and code. Only the poly-encoder has more than one code."""
        states, places = self._read(self.context_gru, contexts.sequences)
        places = places[contexts.rows.to(DEVICE)]
        ends = contexts.ends.to(DEVICE)
        if self.codes is None:
            vectors = self._last(states, places, ends)[:, None]
        else:
            unread = torch.arange(places.shape[1], device=DEVICE) >= ends[:, None]
            affinities = (states @ self.codes.T)[places].masked_fill(unread[:, :, None], MASKED)
            vectors = affinities.softmax(1).mT @ nn.functional.embedding(places, states)
        return self._project(f"context_{goal}", vectors)

    def replies(self, replies: Ragged, goal: Goal = "retrieval") -> Tensor:
        states, places = self._read(self.reply_gru, replies)
        vectors = self._last(states, places, replies.lengths.to(DEVICE))
        return self._project(f"reply_{goal}", vectors)

    def _read(self, gru: nn.GRU, sequences: Ragged) -> tuple[Tensor, Tensor]:
        tokens, ids = sequences.ids.to(DEVICE).unique(return_inverse=True)
        return run_gru(gru, self.table[tokens], Ragged(ids, sequences.lengths))

    def _last(self, states: Tensor, places: Tensor, ends: Tensor) -> Tensor:
        steps = ends[:, None] + torch.arange(-self.kept, 0, device=DEVICE)
        return nn.functional.embedding(places.gather(1, steps), states).flatten(1)

    def _project(self, name: str, vectors: Tensor) -> Tensor:
        return self.projections[name](vectors).tanh() if name in self.projections else vectors

    def write(self, graph: Graph, side: str, tokens: str, goal: Goal) -> str:
        """Nodes that make `{side}_vectors`: what `contexts` or `replies` gives for `tokens`."""
        nodes = graph.embed(f"{side}_words", tokens)
        nodes += graph.recur(f"{side}_states", f"{side}_words", getattr(self, f"{side}_gru"))
        if side == "context" and self.codes is not None:
            graph.constants(code_queries=self.codes)
            nodes += """
                affinities = Gemm<transB = 1>(code_queries, context_states)
                attention = Softmax(affinities)
                context_kept = MatMul(attention, context_states)
            """
        else:
            graph.constants(**{f"{side}_steps": list(range(-self.kept, 0))})
            nodes += f"""
                {side}_last = Gather({side}_states, {side}_steps)
                {side}_kept = Flatten<axis = 0>({side}_last)
            """
        if not self.projections:
            return f"{nodes} {side}_vectors = Identity({side}_kept)"
        weight = self.projections.get_parameter(f"{side}_{goal}.weight")
        graph.constants(**{f"{side}_projection": weight.T})
        return f"""{nodes}
            {side}_projected = MatMul({side}_kept, {side}_projection)
            {side}_vectors = Tanh({side}_projected)
        """


def logits(contexts: Tensor, candidates: Tensor) -> Tensor:
    """Each context's scores for its own candidates, which attend over its codes."""
    dots = candidates @ contexts.mT
    return (dots.softmax(-1) * dots).sum(-1)


# The state is the last tokens read, each raised by 2, so that zero can mean "none yet".
_WINDOW = """
    turn = Concat<axis = 0>(marker, tokens)
    raised = Add(turn, two)
    as_floats = Cast<to = 1>(raised)
    as_row = Unsqueeze(as_floats, zero)
    longer = Concat<axis = 1>(state, as_row)
    next_state = Slice(longer, window_start, far_end, one)
    slots = Squeeze(next_state, zero)
    filled = Cast<to = 9>(slots)
    read = Compress<axis = 0>(slots, filled)
    as_ids = Cast<to = 7>(read)
    window = Sub(as_ids, two)
"""


def export(network: Encoder, longest_reply: float) -> bytes:
    """Replies are scaled to fit the unit ball, and contexts are normalised: neither alters a rank.

    A poly-encoder's attention needs true logits, so its codes go out at their own scale as well.
    """
    graph = Graph(network.table)
    state = f"float[1, {CONTEXT_TOKENS}]"
    graph.constants(marker=[MARKER], two=[2], window_start=[-CONTEXT_TOKENS], far_end=[2**31])
    graph.constants(reply_end=[1 + SENTENCE_TOKENS], scale=max(longest_reply, 1.0))
    nodes = f"""{_WINDOW}
        sentence = Slice(turn, zero, reply_end)
        {network.write(graph, "context", "window", "retrieval")}
        {network.write(graph, "reply", "sentence", "retrieval")}
        reply = Div(reply_vectors, scale)
        summary = ReduceMean(context_vectors, zero)
        context = LpNormalization(summary)
    """
    vector = f"float[1, {network.width}]"
    outputs = f"{state} next_state, {vector} context, {vector} reply"
    if network.codes is not None:
        nodes += "codes = Mul(context_vectors, scale)"
        outputs += f", float[{CODES}, {network.width}] codes"
    return graph.serialised(f"(int64[T] tokens, {state} state) => ({outputs})", nodes)
