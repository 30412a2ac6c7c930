"""Live edits as a device sees them: laid over whichever clusters it holds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic_core import from_json, to_json

from rejoinder.release.cluster import Cluster, Record
from rejoinder.release.packing import pack, unpack


@dataclass(frozen=True)
class Overlay:
    # Added replies, as the question encoder and as the conversation encoder place them.
    answers: Cluster
    replies: Cluster
    wordings: Mapping[str, str]
    removed: frozenset[str]
    # An edge keeps every removal that it has seen until it is told this, in so many words.
    restored: frozenset[str]
    # Letter triples of the additions, which may have names that the build never saw.
    trigrams: frozenset[str]

    def apply(self, record: Record) -> Record | None:
        if record.id in self.removed:
            return None
        wording = self.wordings.get(record.id)
        return record if wording is None else record._replace(text=wording)

    @classmethod
    def from_shards(cls, blobs: Iterable[bytes]) -> Self:
        """Edits are sharded by id, so that an edge downloads little more than what changed."""
        shards = [cls.from_blob(blob) for blob in blobs]
        return cls(
            Cluster.joined(shard.answers for shard in shards),
            Cluster.joined(shard.replies for shard in shards),
            {key: text for shard in shards for key, text in shard.wordings.items()},
            frozenset(key for shard in shards for key in shard.removed),
            frozenset(key for shard in shards for key in shard.restored),
            frozenset(triple for shard in shards for triple in shard.trigrams),
        )

    def to_blob(self) -> bytes:
        changes = [
            sorted(self.wordings.items()),
            *map(sorted, (self.removed, self.restored, self.trigrams)),
        ]
        return pack(
            answers=np.frombuffer(self.answers.to_blob(), np.uint8),
            replies=np.frombuffer(self.replies.to_blob(), np.uint8),
            changes=np.frombuffer(to_json(changes), np.uint8),
        )

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        parts = {name: array.tobytes() for name, array in unpack(blob).items()}
        wordings, removed, restored, trigrams = from_json(parts["changes"])
        return cls(
            Cluster.from_blob(parts["answers"]),
            Cluster.from_blob(parts["replies"]),
            dict(wordings),
            frozenset(removed),
            frozenset(restored),
            frozenset(trigrams),
        )
