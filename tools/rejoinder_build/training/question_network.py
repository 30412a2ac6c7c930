"""The question encoder's network, and the ONNX graph that serves it."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.models.compiled_encoder import TURN
from rejoinder_build.training.export import turn_nodes
from rejoinder_build.training.lexicon import TABLE_STEP
from rejoinder_build.training.networks import HEAD_GAIN, TurnEncoder
from rejoinder_build.training.onnx_graph import Graph

BAG_SHARE = 0.35  # of a question vector, beside its imitation of the base model
PIECE = 3  # numbers of a token's row that one byte stands for

_QUESTION = """
    {head}
    from_bag = MatMul(bag, bag_to_meaning)
    meaning_sum = Add(from_bag, head)
    meaning = LpNormalization(meaning_sum)
    bag_part = Mul(bag, bag_share)
    both = Concat<axis = 1>(meaning, bag_part)
    vector = LpNormalization(both)
"""


class CodedTable(NamedTuple):
    """A token table under product quantisation: each piece of a row is one of 256."""

    codes: Tensor
    pieces: Tensor

    @classmethod
    def of(cls, table: Tensor) -> Self:
        """By k-means. All columns share the pieces, so they should have the same spread."""
        exact = table.reshape(-1, PIECE)
        sample = exact[torch.randint(len(exact), (40_000,))]
        pieces = sample[:256]
        for _ in range(15):
            codes = _nearest(sample, pieces)
            sums = (1e-3 * pieces).index_add(0, codes, sample)
            pieces = sums / (codes.bincount(minlength=256)[:, None] + 1e-3)
        pieces = (pieces / TABLE_STEP).round() * TABLE_STEP
        return cls(_nearest(exact, pieces).view(len(table), -1), pieces)

    def decoded(self) -> Tensor:
        return self.pieces[self.codes].flatten(1)


def _nearest(points: Tensor, centres: Tensor) -> Tensor:
    half_squares = centres.square().sum(1) / 2
    scores = (torch.addmm(-half_squares, chunk, centres.T) for chunk in points.split(2048))
    return torch.cat([torch.from_numpy(each.numpy().argmax(1)) for each in scores])


class QuestionNetwork(nn.Module):
    """A turn encoder that imitates the base model's sentence embedding.

    The plain bag goes out beside the imitation: it still tells apart topics that training never
    showed, such as those of replies that are added live.
    """

    def __init__(
        self, table: CodedTable, log_weights: Tensor, bag_to_meaning: Tensor, dropout: float
    ) -> None:
        super().__init__()
        self.table = table
        self.turn = TurnEncoder(table.decoded(), log_weights, dropout, word_dropout=0.8 * dropout)
        self.from_bag = nn.Parameter(bag_to_meaning.clone())
        self.head = nn.Linear(TURN, len(bag_to_meaning))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def meaning(self, vectors: Tensor, bags: Tensor) -> Tensor:
        return F.normalize(F.linear(bags, self.from_bag) + HEAD_GAIN * self.head(vectors), dim=-1)

    def vector(self, vectors: Tensor, bags: Tensor) -> Tensor:
        return F.normalize(torch.cat([self.meaning(vectors, bags), BAG_SHARE * bags], 1), dim=-1)


class _CodedGraph(Graph):
    def __init__(self, table: CodedTable) -> None:
        super().__init__(table.pieces)
        self.constants(codes=table.codes.to(torch.uint8))

    def embed(self, name: str, of: str) -> str:
        return f"""
            {name}_bytes = Gather(codes, {of})
            {name}_numbers = Cast<to = 6>({name}_bytes)
            {super().embed(f"{name}_pieces", f"{name}_numbers")}
            {name} = Flatten<axis = 1>({name}_pieces)
        """


def export_question(network: QuestionNetwork) -> bytes:
    graph = _CodedGraph(network.table)
    graph.constants(bag_to_meaning=network.from_bag.T, bag_share=BAG_SHARE)
    head = graph.layer("head", "turn", network.head, HEAD_GAIN)
    signature = f"(int64[T] tokens) => (float[1, {sum(network.from_bag.shape)}] vector)"
    return graph.in_int8(signature, turn_nodes(graph, network.turn) + _QUESTION.format(head=head))
