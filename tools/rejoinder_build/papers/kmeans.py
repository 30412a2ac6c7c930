"""`--clusters kmeans`: the paper's baseline, on the mean of the similarity model's two GRUs."""

import torch
from sklearn.cluster import KMeans
from torch import Tensor

from rejoinder_build.papers.encoders import Contexts, Encoder
from rejoinder_build.papers.partition import Partition
from rejoinder_build.papers.similarity import Similarity
from rejoinder_build.training.loop import DEVICE
from rejoinder_build.training.onnx_graph import Graph
from rejoinder_build.training.ragged import Ragged


class NearestCentre(Partition):
    def __init__(self, encoder: Encoder, centres: Tensor) -> None:
        super().__init__()
        self.encoder = encoder
        self.table = encoder.table
        # Applied to the sum of two vectors, these give minus the squared distance from their mean
        # to each centre, but for a term that all centres share.
        self._weight = centres.to(DEVICE)
        self._bias = -centres.square().sum(1).to(DEVICE)

    def forward(self, sequences: Ragged) -> Tensor:
        first = self.encoder.contexts(Contexts.whole(sequences), "similarity").mean(1)
        return (first + self.encoder.replies(sequences, "similarity")) @ self._weight.T + self._bias

    def write(self, graph: Graph) -> str:
        return f"""
            {self.encoder.write(graph, "context", "window", "similarity")}
            {self.encoder.write(graph, "reply", "window", "similarity")}
            first = ReduceMean(context_vectors, zero)
            both = Add(first, reply_vectors)
            {graph.affine("logits", "both", self._weight, self._bias)}
        """


def mean_of_sides(similarity: Similarity, sentences: Tensor) -> Tensor:
    """The space in which `NearestCentre` takes its centres."""
    firsts, seconds = similarity.sides(sentences)
    return (firsts.mean(1) + seconds) / 2


def kmeans(similarity: Similarity, sentences: Tensor, count: int, seed: int) -> Partition:
    clustering = KMeans(count, random_state=seed).fit(mean_of_sides(similarity, sentences).numpy())
    return NearestCentre(similarity.network, torch.from_numpy(clustering.cluster_centers_))
