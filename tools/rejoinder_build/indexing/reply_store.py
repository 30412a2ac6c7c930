"""A build's conversation replies, encoded by the served model: so it sees what an edge will."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from rejoinder.loading import open_encoder
from rejoinder.models.encoders import Step
from rejoinder.release.blobs import Blob, Network
from rejoinder.release.cluster import Cluster, Groups
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.older_manifests import encoder_kind
from rejoinder.text.tokens import Tokens
from rejoinder.vectors import UNIT, Int8s, quantise
from rejoinder_build.corpus import Conversation
from rejoinder_build.progress import track
from rejoinder_build.replies.selection import ReplyRow


class ReplyStore:
    def __init__(
        self, folder: ReleaseFolder, network: Network, rows: Sequence[ReplyRow], alike: float
    ) -> None:
        """Replies whose cosine reaches `alike` are paraphrases."""
        self.folder, self.network, self._alike = folder, network, alike
        model, tokenizer = folder.read_network(network)
        self.encoder = open_encoder(encoder_kind(network, folder.read), model, Tokens(tokenizer))
        # The order in which a search breaks ties. Neighbours also compress well together.
        self.rows = sorted(rows, key=lambda row: row.reply().to_line())
        # A prior is in the default encoder's units. The papers' cosines are on scales of their own.
        weight = network.kind == "compiled"
        self.priors = np.array([weight * row.prior for row in self.rows], np.float32)
        self.vectors = np.empty((len(rows), len(self.encoder.reply(""))), np.int8)
        for number, row in enumerate(track(self.rows, "Encoding replies")):
            self.vectors[number] = quantise(self.encoder.reply(row.text))

    def put(self, numbers: Tensor) -> Blob:
        return self.folder.put("blobs", self.packed(numbers))

    def packed(self, numbers: Tensor) -> bytes:
        ordered = torch.sort(numbers).values.tolist()
        if not ordered:
            return Cluster.of([], self.vectors[:0]).to_blob()
        replies, vectors = [self.rows[number].reply() for number in ordered], self.vectors[ordered]
        groups, firsts = duplicate_groups(vectors, self._alike), dict[object, int]()
        for place, number in enumerate(ordered):
            if (does := self.rows[number].does) is not None:
                groups[place] = firsts.setdefault(does, groups[place])
        return Cluster.of(replies, vectors, groups, self.priors[ordered]).to_blob(coded=True)

    def calls(self, conversation: Conversation) -> Iterator[tuple[list[str], Step]]:
        """The turns of each call that an app would have made, and the encoder after them."""
        positions = conversation.call_positions()
        texts = [turn.text for turn in conversation.turns[: max(positions, default=0)]]
        steps = self.encoder.read(texts)
        return ((texts[:position], steps[position - 1]) for position in positions)


def duplicate_groups(vectors: Int8s, cosine: float) -> Groups:
    """In turn, each row that has no group yet starts one, with the others that are like it."""
    rows, groups = vectors.astype(np.float32), np.zeros(len(vectors), np.uint32)
    free, count = np.ones(len(rows), np.bool_), 0
    for start in range(0, len(rows), 256):
        # These sums are whole numbers that a float holds exactly.
        block = rows[start : start + 256] @ rows[start:].T >= cosine * UNIT**2
        for row, alike in enumerate(block, start):
            if free[row]:
                members = [row, *(start + np.flatnonzero(alike & free[start:]))]
                groups[members], free[members] = count, False
                count += 1
    return groups
