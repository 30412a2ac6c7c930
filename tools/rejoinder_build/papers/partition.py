"""What the paper's two clusterings share: a network that reads tokens and scores each cluster."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from rejoinder_build.training.onnx_graph import Graph
from rejoinder_build.training.ragged import Ragged

_SEQUENCES_AT_ONCE = 512


class Partition(nn.Module, ABC):
    """Puts each reply in one cluster, and tells an edge which cluster a conversation needs."""

    table: Tensor

    @abstractmethod
    def forward(self, sequences: Ragged) -> Tensor:
        """A logit for each sequence and cluster."""

    @abstractmethod
    def write(self, graph: Graph) -> str:
        """Nodes that make `logits` from `window`."""

    @torch.no_grad()
    def logits(self, sequences: Ragged) -> Tensor:
        parts = torch.arange(len(sequences.lengths)).split(_SEQUENCES_AT_ONCE)
        return torch.cat([self(sequences.take(rows)).cpu() for rows in parts])

    def export(self, clusters: Tensor) -> bytes:
        """A graph that chooses among these `clusters` alone, since others may have no replies."""
        graph = Graph(self.table)
        graph.constants(clusters=clusters)
        nodes = f"""{self.write(graph)}
            offered = Gather<axis = 1>(logits, clusters)
            odds = Softmax(offered)
        """
        return graph.serialised(f"(int64[T] window) => (float[1, {len(clusters)}] odds)", nodes)
