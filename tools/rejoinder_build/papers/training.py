"""Trains one of the papers' encoders: for retrieval, for similarity, or for both at once."""

from collections.abc import Callable, Sequence
from functools import cached_property

import torch

from rejoinder_build.papers.dialogues import Dialogues, marked_table
from rejoinder_build.papers.encoders import Encoder, Goal, export
from rejoinder_build.papers.epochs import StateDict, Task, fit
from rejoinder_build.papers.methods import Methods
from rejoinder_build.papers.retrieval import Retrieval
from rejoinder_build.papers.similarity import Similarity
from rejoinder_build.papers.teacher import SoftTargets
from rejoinder_build.strategy import Dataset
from rejoinder_build.training.lexicon import Lexicon

_RETRIEVAL_EPOCHS = 6
_SIMILARITY_EPOCHS = 8
_SCALE_SAMPLE = 5000  # the replies from which the length of the longest vector is estimated


class EncoderTrainer:
    def __init__(self, lexicon: Lexicon, dataset: Dataset, methods: Methods) -> None:
        kind = methods.encoder or "paper"
        projected = methods.multitask == "projected"
        self.network = Encoder(kind, marked_table(lexicon), methods.units, projected)
        self._training = Dialogues(lexicon, dataset.training)
        self._held_out = Dialogues(lexicon, dataset.held_out)

    @cached_property
    def similarity(self) -> Similarity:
        return Similarity(self.network, self._training)

    def train(
        self,
        goals: Sequence[Goal],
        epochs: int | None = None,
        soft_targets: SoftTargets | None = None,
    ) -> dict[str, StateDict]:
        """Returns the best weights for each goal, and leaves the network with the first's."""
        tasks: list[Task] = []
        judges: dict[str, Callable[[], float]] = {}
        if "retrieval" in goals:
            tasks.append(Retrieval(self.network, self._training, soft_targets))
            judges["retrieval"] = Retrieval(self.network, self._held_out).recall
        if "similarity" in goals:
            tasks.append(self.similarity)
            judges["similarity"] = Similarity(self.network, self._held_out).accuracy
        epochs = epochs or (_SIMILARITY_EPOCHS if "similarity" in goals else _RETRIEVAL_EPOCHS)
        judges = judges if len(self._held_out) > 1 else {}
        return fit(self.network, tasks, epochs, "Training, epoch", judges)

    @torch.no_grad()
    def export(self) -> bytes:
        sample = torch.randperm(len(self._training.rows))[:_SCALE_SAMPLE]
        replies = self.network.replies(self._training.sentences.take(sample))
        return export(self.network, float(replies.norm(dim=1).max()))
