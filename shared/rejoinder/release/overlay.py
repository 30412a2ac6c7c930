"""Live edits as a device sees them: laid over whichever clusters it holds."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Self, TypeVar

import numpy as np
from pydantic import JsonValue
from pydantic_core import from_json, to_json

from rejoinder.lazy import cached_property
from rejoinder.release.cluster import Cluster, StoredReply
from rejoinder.release.corrections import Correction, read_corrections, write_corrections
from rejoinder.release.packing import as_lines, pack, unpack

T = TypeVar("T")

_CORRECTIONS = "screened_corrections"
_OLDER_CORRECTIONS = "corrections"


@dataclass(frozen=True)
class Overlay:
    """One layer of edits, or all of a release's layers in one."""

    # Added replies, as the question encoder and as the conversation encoder place them.
    answers: Cluster
    replies: Cluster
    wordings: Mapping[str, str]
    removed: frozenset[str]
    # Letter triples of the additions, which may have names that the build never saw.
    trigrams: frozenset[str]
    metadata: Mapping[str, Mapping[str, JsonValue]] = field(default_factory=dict)
    # When the owner last removed or restored a reply, in milliseconds by the server's clock.
    removed_at: Mapping[str, int] = field(default_factory=dict)
    restored_at: Mapping[str, int] = field(default_factory=dict)
    # The replies for which this layer replaces all that earlier layers say.
    covers: frozenset[str] = frozenset()
    corrections: Sequence[Correction] = ()

    def apply(self, reply: StoredReply) -> StoredReply | None:
        if reply.id in self.removed:
            return None
        if reply.id not in self.changed:
            return reply
        return reply._replace(
            text=self.wordings.get(reply.id, reply.text),
            metadata=self.metadata.get(reply.id, reply.metadata),
        )

    @cached_property
    def changed(self) -> frozenset[str]:
        """The replies whose text or metadata may differ from what their rows say."""
        return frozenset(self.wordings).union(self.metadata)

    @cached_property
    def moves_replies(self) -> bool:
        """Whether anything but its corrections could change which reply comes first."""
        return bool(self.answers or self.replies or self.removed or self.changed or self.trigrams)

    @cached_property
    def added(self) -> frozenset[str]:
        """The replies that have been given examples."""
        return frozenset(self._owners[0])

    def removals_after(self, seen: Mapping[str, int]) -> dict[str, int]:
        """The removals that an edge holds once it sees this overlay, each with its time.

        Only a later restore ends one. An old backup, which knows nothing of it, does not.
        """
        held = {key: time for key, time in seen.items() if self.restored_at.get(key, 0) <= time}
        return held | {
            key: max(self.removed_at.get(key, 0), held.get(key, 0)) for key in self.removed
        }

    @classmethod
    def from_shards(cls, blobs: Iterable[bytes]) -> Self:
        return cls.layered([cls.from_blob(blob) for blob in blobs])

    @classmethod
    def layered(cls, layers: Sequence[Self]) -> Self:
        """Oldest first. An edit adds a small layer, so an edge downloads little more than it."""
        covered: set[str] = set()
        visible: list[Self] = []
        for layer in reversed(layers):
            visible.insert(0, layer._without(layer.covers & covered))
            covered |= layer.covers
        return cls(
            Cluster.joined(layer.answers for layer in visible),
            Cluster.joined(layer.replies for layer in visible),
            _merged(layer.wordings for layer in visible),
            frozenset[str]().union(*(layer.removed for layer in visible)),
            frozenset[str]().union(*(layer.trigrams for layer in visible)),
            _merged(layer.metadata for layer in visible),
            _merged(layer.removed_at for layer in visible),
            _merged(layer.restored_at for layer in visible),
            frozenset(covered),
            [each for layer in visible for each in layer.corrections],
        )

    def _without(self, ids: Set[str]) -> Self:
        if not ids:
            return self

        def rest(values: Mapping[str, T]) -> dict[str, T]:
            return {key: value for key, value in values.items() if key not in ids}

        def other_rows(cluster: Cluster, owners: list[str]) -> Cluster:
            rows = [row for row, owner in enumerate(owners) if owner not in ids]
            if len(rows) == len(cluster):
                return cluster
            return Cluster(cluster.vectors[rows], as_lines(map(cluster.line, rows)).tobytes())

        return type(self)(
            other_rows(self.answers, self._owners[0]),
            other_rows(self.replies, self._owners[1]),
            rest(self.wordings),
            self.removed - ids,
            self.trigrams,
            rest(self.metadata),
            rest(self.removed_at),
            rest(self.restored_at),
            self.covers - ids,
            [each for each in self.corrections if each.id not in ids],
        )

    @cached_property
    def _owners(self) -> list[list[str]]:
        return [[reply.id for reply in rows.replies()] for rows in (self.answers, self.replies)]

    def to_blob(self) -> bytes:
        # Edges of format 1 read `changes`, whose shape is therefore fixed, and ignore `layer`.
        changes = [
            sorted(self.wordings.items()),
            *map(sorted, (self.removed, self.restored_at, self.trigrams)),
        ]
        layer = [self.metadata, self.removed_at, self.restored_at, sorted(self.covers)]
        parts = {
            "answers": self.answers.to_blob(),
            "replies": self.replies.to_blob(),
            "changes": to_json(changes),
            "layer": to_json(layer),
        }
        if self.corrections:
            parts[_CORRECTIONS] = write_corrections(self.corrections)
        return pack(**{name: np.frombuffer(part, np.uint8) for name, part in parts.items()})

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        parts = {name: array.tobytes() for name, array in unpack(blob).items()}
        # Format 1 lists every reply that is not removed as restored, which proves no restore.
        wordings, removed, _, trigrams = from_json(parts["changes"])
        metadata, removed_at, restored_at, covers = from_json(parts.get("layer", b"[{},{},{},[]]"))
        corrections = parts.get(_CORRECTIONS) or parts.get(_OLDER_CORRECTIONS)
        return cls(
            Cluster.from_blob(parts["answers"]),
            Cluster.from_blob(parts["replies"]),
            dict(wordings),
            frozenset(removed),
            frozenset(trigrams),
            metadata,
            removed_at,
            restored_at,
            frozenset(covers),
            read_corrections(corrections) if corrections else (),
        )

    @staticmethod
    def is_unscreened(blob: bytes) -> bool:
        """Whether it has corrections from before they were screened for private values."""
        return _OLDER_CORRECTIONS in unpack(blob)


def _merged(mappings: Iterable[Mapping[str, T]]) -> dict[str, T]:
    merged: dict[str, T] = {}
    for mapping in mappings:
        merged.update(mapping)
    return merged
