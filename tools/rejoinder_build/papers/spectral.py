"""`--clusters spectral`: Algorithm 1, step 2. The LSTM identifier learns spectral clusters."""

import torch
import torch.nn.functional as F
from sklearn.cluster import SpectralClustering
from torch import Tensor, nn

from rejoinder_build.papers.epochs import Task, fit
from rejoinder_build.papers.partition import Partition
from rejoinder_build.papers.similarity import Similarity, symmetric
from rejoinder_build.training.loop import DEVICE
from rejoinder_build.training.onnx_graph import Graph
from rejoinder_build.training.ragged import Ragged

_UNITS = 100
_EPOCHS = 5
_MATRIX_ROWS = 5000  # the paper clusters all sentences, but the matrix grows as their square
_ROWS_AT_ONCE = 2048


class ClusterIdentifier(Partition):
    """Equation 3."""

    def __init__(self, table: Tensor, clusters: int) -> None:
        super().__init__()
        self.register_buffer("table", table, persistent=False)
        self.lstm = nn.LSTM(table.shape[1], _UNITS, batch_first=True)
        self.output = nn.Linear(_UNITS, clusters)
        self.to(DEVICE)

    def forward(self, sequences: Ragged) -> Tensor:
        ids, lengths = sequences.to(DEVICE)
        states, _ = self.lstm(self.table[ids])
        logits: Tensor = self.output(states[torch.arange(len(ids)), lengths - 1])
        return logits

    def write(self, graph: Graph) -> str:
        return f"""
            {graph.embed("words", "window")}
            {graph.recur("states", "words", self.lstm)}
            last = Gather(states, minus_one)
            {graph.layer("logits", "last", self.output)}
        """


class _Labelling(Task):
    batch = 32

    def __init__(self, network: ClusterIdentifier, sentences: Ragged, labels: Tensor) -> None:
        self._network = network
        self._sentences = sentences
        self._labels = labels
        self.examples = len(labels)

    def loss(self, rows: Tensor) -> Tensor:
        logits = self._network(self._sentences.take(rows))
        return F.cross_entropy(logits, self._labels[rows].to(DEVICE))


def spectral(similarity: Similarity, sentences: Tensor, count: int, seed: int) -> Partition:
    labels = spectral_labels(similarity, sentences, count, seed)
    network = ClusterIdentifier(similarity.network.table, count)
    task = _Labelling(network, similarity.dialogues.sentences.take(sentences), labels)
    fit(network, [task], _EPOCHS, "Identifier, epoch")
    return network


def spectral_labels(similarity: Similarity, sentences: Tensor, count: int, seed: int) -> Tensor:
    """Clusters a sample. The rest join the cluster whose similarities are most like theirs."""
    firsts, seconds = similarity.sides(sentences)
    sample = torch.randperm(len(sentences))[:_MATRIX_ROWS]
    sampled = firsts[sample], seconds[sample]
    clustering = SpectralClustering(count, affinity="precomputed", random_state=seed)
    found = torch.from_numpy(clustering.fit_predict(symmetric(sampled, sampled).numpy())).long()
    members = F.normalize(F.one_hot(found, count).float(), p=1, dim=0)

    def profiles(rows: Tensor) -> Tensor:
        return F.normalize(symmetric((firsts[rows], seconds[rows]), sampled) @ members, dim=1)

    # Mean similarity alone would favour the cluster that is like everything.
    every = torch.cat(
        [profiles(rows) for rows in torch.arange(len(sentences)).split(_ROWS_AT_ONCE)]
    )
    labels = torch.cdist(every, members.T @ every[sample]).argmin(1)
    return labels.index_copy(0, sample, found)
