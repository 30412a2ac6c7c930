"""The question encoder's network, and its export for the kernels."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from scipy.cluster.vq import vq
from torch import Tensor, nn

from rejoinder.models.compiled_encoder import TURN
from rejoinder_build.training.export import Export
from rejoinder_build.training.lexicon import TABLE_STEP
from rejoinder_build.training.networks import HEAD_GAIN, TurnEncoder

BAG_SHARE = 0.35  # of a question vector, beside its imitation of the base model
PIECE = 3  # numbers of a token's row that one byte stands for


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
    return torch.from_numpy(vq(points.numpy(), centres.numpy())[0]).long()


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


def export_question(network: QuestionNetwork) -> bytes:
    export = Export(network.turn, network.table.pieces)
    export.arrays(codes=network.table.codes.to(torch.uint8), bag_share=BAG_SHARE)
    export.layer("from_bag", network.from_bag, torch.zeros(len(network.from_bag)))
    export.head("head", network.head)
    return export.to_blob()
