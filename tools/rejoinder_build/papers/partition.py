"""What the paper's two clusterings share: a network that reads tokens and scores each cluster."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from rejoinder_build.training.onnx_graph import Graph
from rejoinder_build.training.ragged import Ragged


class Partition(nn.Module, ABC):
    """It gives each reply one home, and an edge asks it where a conversation belongs."""

    table: Tensor

    @abstractmethod
    def forward(self, sequences: Ragged) -> Tensor:
        """A logit for each sequence and cluster."""

    @abstractmethod
    def write(self, graph: Graph) -> str:
        """Nodes that make `logits` from `window`."""

    @torch.no_grad()
    def logits(self, sequences: Ragged) -> Tensor:
        parts = torch.arange(len(sequences.lengths)).split(512)
        return torch.cat([self(sequences.take(rows)).cpu() for rows in parts])

    def export(self, clusters: Tensor) -> bytes:
        """Only for these `clusters`, since others may have been left with no reply."""
        graph = Graph(self.table)
        graph.constants(clusters=clusters)
        nodes = f"""{self.write(graph)}
            offered = Gather<axis = 1>(logits, clusters)
            odds = Softmax(offered)
        """
        return graph.in_floats(f"(int64[T] window) => (float[1, {len(clusters)}] odds)", nodes)
