"""A build's conversation replies, encoded by the served model so that they score as on an edge."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from rejoinder.loading import open_encoder
from rejoinder.models.encoders import Step
from rejoinder.release.blobs import Blob, Network
from rejoinder.release.cluster import Cluster, Groups
from rejoinder.release.folder import ReleaseFolder
from rejoinder.text.tokens import Tokens
from rejoinder.vectors import UNIT, Int8s, quantise
from rejoinder_build.corpus import Conversation
from rejoinder_build.progress import track
from rejoinder_build.replies.rows import ReplyRow

_ROWS_AT_ONCE = 256


class ReplyStore:
    def __init__(
        self,
        folder: ReleaseFolder,
        network: Network,
        rows: Sequence[ReplyRow],
        paraphrase_cosine: float,
    ) -> None:
        self.folder = folder
        self.network = network
        self._paraphrase_cosine = paraphrase_cosine
        model, tokenizer = folder.read_network(network)
        self.encoder = open_encoder(network.kind, model, Tokens(tokenizer))
        # A search breaks ties in this order. Sorted texts also compress well.
        self.rows = sorted(rows, key=lambda row: row.reply().to_line())
        # A prior is in the default encoder's units. The papers' cosines are on scales of their own.
        prior_weight = 1 if network.kind == "compiled" else 0
        self.priors = np.array([prior_weight * row.prior for row in self.rows], np.float32)
        self.vectors = np.empty((len(rows), len(self.encoder.reply(""))), np.int8)
        for number, row in enumerate(track(self.rows, "Encoding replies")):
            self.vectors[number] = quantise(self.encoder.reply(row.text))

    def put(self, numbers: Tensor) -> Blob:
        return self.folder.put("blobs", self.packed(numbers))

    def packed(self, numbers: Tensor) -> bytes:
        ordered = torch.sort(numbers).values.tolist()
        if not ordered:
            return Cluster.of([], self.vectors[:0]).to_blob()
        replies = [self.rows[number].reply() for number in ordered]
        vectors = self.vectors[ordered]
        groups = duplicate_groups(vectors, self._paraphrase_cosine)
        group_of_meaning: dict[int, int] = {}
        for place, number in enumerate(ordered):
            meaning = self.rows[number].meaning
            if meaning is not None:
                groups[place] = group_of_meaning.setdefault(meaning, groups[place])
        return Cluster.of(replies, vectors, groups, self.priors[ordered]).to_blob(coded=True)

    def calls(self, conversation: Conversation) -> Iterator[tuple[list[str], Step]]:
        """The turns of each call that an app would have made, and the encoder after them."""
        positions = conversation.call_positions()
        texts = [turn.text for turn in conversation.turns[: max(positions, default=0)]]
        steps = self.encoder.read(texts)
        return ((texts[:position], steps[position - 1]) for position in positions)


def duplicate_groups(vectors: Int8s, cosine: float) -> Groups:
    """In turn, each row that has no group yet starts one, with the others that are like it."""
    rows = vectors.astype(np.float32)
    groups = np.zeros(len(rows), np.uint32)
    is_free = np.ones(len(rows), np.bool_)
    count = 0
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        # These sums are whole numbers that a float holds exactly.
        block = rows[start : start + _ROWS_AT_ONCE] @ rows[start:].T >= cosine * UNIT**2
        for row, is_alike in enumerate(block, start):
            if is_free[row]:
                members = [row, *(start + np.flatnonzero(is_alike & is_free[start:]))]
                groups[members] = count
                is_free[members] = False
                count += 1
    return groups
