"""The sentences that a build learnt from logs, and the weights that predict them. It is one blob.

A *meaning* is a set of sentences that say the same thing, and the network has an output for each.
A *row* is one wording of a meaning. A macro is one row, and has another from each later sentence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from rejoinder.errors import ReleaseError
from rejoinder.release.cluster import Cluster
from rejoinder.release.packing import pack, unpack
from rejoinder.vectors import Floats, Int8s

Numbers = NDArray[np.int32]

GAPS = (" ", "\n", "\n\n")  # what can part a sentence from the one before it
_NETWORK = "network."


@dataclass(frozen=True)
class Rows:
    meanings: Numbers
    uses: Floats  # how often it was sent
    preferences: Floats  # among wordings that are as likely, the higher comes first
    gaps: Numbers  # places in `GAPS`
    skipped: Numbers  # the sentences of its reply that come before it, where that is a macro
    # The meanings for which each row would do, and the chance that it would for each.
    neighbours: NDArray[np.uint16]
    likeness: NDArray[np.float16]


@dataclass(frozen=True)
class Meanings:
    vectors: Int8s  # as the conversation encoder places their commonest wording
    priors: Floats  # for the encoder's cosines
    groups: Numbers  # shared by the meanings that do the same thing in other words
    lengths: Floats  # in characters


@dataclass(frozen=True)
class SentenceModel:
    replies: Cluster  # one for each row, without vectors
    rows: Rows
    meanings: Meanings
    network: dict[str, NDArray[Any]]
    # What the network's logits, the encoder's cosines and "something else" count for, in the
    # first sentence of a turn.
    opening_weights: Floats
    tools: Sequence[str] = ()  # the tools that the network can predict as the next step

    def __post_init__(self) -> None:
        meanings = len(self.meanings.vectors)
        is_whole = (
            all(len(array) == len(self.replies) for array in vars(self.rows).values())
            and all(len(array) == meanings for array in vars(self.meanings).values())
            and self.rows.meanings.max() < meanings
            and self.rows.neighbours.max() < meanings
        )
        if not is_whole:
            raise ReleaseError("the parts of the sentence model do not go together")

    def as_cluster(self) -> Cluster:
        """The rows, each with its meaning's vector."""
        meanings = self.rows.meanings
        return Cluster.of(
            self.replies.replies(),
            self.meanings.vectors[meanings],
            groups=meanings.astype(np.uint32),
            priors=self.meanings.priors[meanings],
        )

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        arrays = unpack(blob)
        rows = Rows(**{field.name: arrays[field.name] for field in fields(Rows)})
        meanings = Meanings(**{field.name: arrays[field.name] for field in fields(Meanings)})
        network = {}
        for name, array in arrays.items():
            if name.startswith(_NETWORK):
                network[name.removeprefix(_NETWORK)] = array
        replies = Cluster.from_blob(arrays["replies"].tobytes())
        tools = from_json(arrays["tools"].tobytes())
        return cls(replies, rows, meanings, network, arrays["opening_weights"], tools)

    def to_blob(self) -> bytes:
        return pack(
            **vars(self.rows),
            **vars(self.meanings),
            **{_NETWORK + name: array for name, array in self.network.items()},
            replies=np.frombuffer(self.replies.to_blob(), np.uint8),
            opening_weights=self.opening_weights,
            tools=np.frombuffer(to_json(self.tools), np.uint8),
        )
