"""The question encoder's network, and its export for the kernels."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.models.compiled_encoder import TURN
from rejoinder_build.training.coded_table import CodedTable
from rejoinder_build.training.export import Export
from rejoinder_build.training.networks import HEAD_GAIN, TurnEncoder

BAG_SHARE = 0.35  # of a question vector, beside its imitation of the base model
_WORD_DROPOUT_FACTOR = 0.8  # whole words are dropped this much less often than units


class QuestionNetwork(nn.Module):
    """A turn encoder that imitates the base model's sentence embedding.

    The plain bag goes out beside the imitation: it still tells apart topics that training never
    showed, such as those of replies that are added live.
    """

    def __init__(
        self, table: CodedTable, log_weights: Tensor, bag_to_meaning: Tensor, dropout: float
    ) -> None:
        super().__init__()
        self.turn = TurnEncoder(
            table, log_weights, dropout, word_dropout=_WORD_DROPOUT_FACTOR * dropout
        )
        self.from_bag = nn.Parameter(bag_to_meaning.clone())
        self.head = nn.Linear(TURN, len(bag_to_meaning))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def meaning(self, vectors: Tensor, bags: Tensor) -> Tensor:
        return F.normalize(F.linear(bags, self.from_bag) + HEAD_GAIN * self.head(vectors), dim=-1)

    def vector(self, vectors: Tensor, bags: Tensor) -> Tensor:
        return F.normalize(torch.cat([self.meaning(vectors, bags), BAG_SHARE * bags], 1), dim=-1)


def export_question(network: QuestionNetwork) -> bytes:
    export = Export(network.turn)
    export.arrays(bag_share=BAG_SHARE)
    export.layer("from_bag", network.from_bag, torch.zeros(len(network.from_bag)))
    export.head("head", network.head)
    return export.to_blob()
