"""A build's conversation replies, encoded by the served model: so it sees what an edge will."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rejoinder.loading import open_encoder
from rejoinder.models.encoders import Step
from rejoinder.release.blobs import Blob, Network
from rejoinder.release.calibration import Calibration
from rejoinder.release.catalogue import Entry
from rejoinder.release.cluster import Cluster, Record
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.format_1 import encoder_kind
from rejoinder.release.thresholds import CURRENT
from rejoinder.retrieval.scan import duplicate_groups
from rejoinder.text.tokens import Tokens
from rejoinder.vectors import quantise
from rejoinder_build.corpus import Conversation
from rejoinder_build.indexing.calibration import calibrate
from rejoinder_build.progress import track

# From a call's turns to the replies that it would search.
Reach = Callable[[Sequence[str]], NDArray[np.bool_] | bool]


class ReplyStore:
    def __init__(
        self, folder: ReleaseFolder, network: Network, entries: Sequence[Entry], prior: Calibration
    ) -> None:
        self.folder, self.network, self.prior = folder, network, prior
        tokens = Tokens(folder.read(network.tokenizer))
        self.encoder = open_encoder(
            encoder_kind(network, folder.read), folder.read(network.model), tokens
        )
        # The order in which a search breaks ties. Neighbours also compress well together.
        self.entries = sorted(entries, key=lambda entry: Record(*entry[:3]).to_line())
        self.vectors = np.empty((len(entries), len(self.encoder.reply(""))), np.int8)
        for row, entry in enumerate(track(self.entries, "Encoding replies")):
            self.vectors[row] = quantise(self.encoder.reply(entry.text))

    def put(self, rows: Tensor) -> Blob:
        ordered = torch.sort(rows).values.tolist()
        records = (Record(*self.entries[row][:3]) for row in ordered)
        vectors = self.vectors[ordered]
        return self.folder.put(
            "blobs",
            Cluster.of(
                records, vectors, duplicate_groups(vectors, CURRENT.paraphrase_cosine)
            ).to_blob(),
        )

    def calls(self, conversation: Conversation) -> Iterator[tuple[list[str], Step]]:
        """The turns of each call that an app would have made, and the encoder after them."""
        positions = conversation.call_positions()
        texts = [turn.text for turn in conversation.turns[: max(positions, default=0)]]
        steps = self.encoder.read(texts)
        return ((texts[:position], steps[position - 1]) for position in positions)

    def scale(
        self,
        training: Sequence[Conversation],
        held_out: Sequence[Conversation],
        reach: Reach = lambda _: True,
    ) -> Calibration:
        """How well the store fits held-out calls, less the replies that only they gave it."""
        own = {turn.text for conversation in held_out for turn in conversation.turns}
        own.difference_update(turn.text for conversation in training for turn in conversation.turns)
        fair = np.array([entry.text not in own for entry in self.entries])
        best = [
            np.where(fair & reach(texts), step.query.cosines(self.vectors), -1).max()
            for conversation in track(held_out, "Calibrating")
            for texts, step in self.calls(conversation)
        ]
        return calibrate(best, self.prior)
