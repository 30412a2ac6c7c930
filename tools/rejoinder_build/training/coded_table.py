"""Token tables under product quantisation, which are most of what a new device downloads."""

from typing import NamedTuple, Self

import torch
from scipy.cluster.vq import vq
from torch import Tensor

from rejoinder.models.compiled_encoder import PIECES
from rejoinder_build.training.lexicon import TABLE_STEP

PIECE = 3  # numbers of a token's row that one byte stands for
_KMEANS_SAMPLE = 40_000
_KMEANS_ROUNDS = 15
_INERTIA = 1e-3  # keeps a centre in place if no point is nearest to it


class CodedTable(NamedTuple):
    """Each row is cut into pieces, and each piece is one of 256."""

    codes: Tensor
    pieces: Tensor

    @classmethod
    def of(cls, table: Tensor) -> Self:
        """By k-means. All columns share the pieces, so they should have the same spread."""
        exact = table.reshape(-1, PIECE)
        sample = exact[torch.randint(len(exact), (_KMEANS_SAMPLE,))]
        pieces = sample[:PIECES]
        for _ in range(_KMEANS_ROUNDS):
            codes = _nearest(sample, pieces)
            sums = (_INERTIA * pieces).index_add(0, codes, sample)
            pieces = sums / (codes.bincount(minlength=PIECES)[:, None] + _INERTIA)
        pieces = (pieces / TABLE_STEP).round() * TABLE_STEP
        return cls(_nearest(exact, pieces).view(len(table), -1), pieces)

    def decoded(self) -> Tensor:
        return self.pieces[self.codes].flatten(1)


def random_rotation(width: int) -> Tensor:
    """Evens out the spread of a table's columns, and changes no cosine."""
    rotation: Tensor = torch.linalg.qr(torch.randn(width, width)).Q
    return rotation


def _nearest(points: Tensor, centres: Tensor) -> Tensor:
    return torch.from_numpy(vq(points.numpy(), centres.numpy())[0]).long()
