"""Sequences of unequal lengths, as tensors."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import torch
from torch import Tensor


class Ragged(NamedTuple):
    """Sequences of ids, padded on the right."""

    ids: Tensor
    lengths: Tensor

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> Self:
        lengths = torch.tensor([len(sequence) for sequence in sequences])
        padded = cls(torch.zeros(len(lengths), int(lengths.max()), dtype=torch.long), lengths)
        padded.ids[padded.mask()] = torch.tensor(list(chain.from_iterable(sequences)))
        return padded

    def take(self, rows: Tensor) -> "Ragged":
        """Some of the sequences, chosen by their numbers or by a mask."""
        lengths = self.lengths[rows]
        return Ragged(self.ids[rows, : int(lengths.max())], lengths)

    def to(self, device: torch.device) -> "Ragged":
        return Ragged(self.ids.to(device), self.lengths.to(device))

    def mask(self) -> Tensor:
        return torch.arange(self.ids.shape[1], device=self.ids.device) < self.lengths[:, None]

    def counts(self, vocabulary: int) -> Tensor:
        return self.ids[self.mask()].bincount(minlength=vocabulary)
