"""Live edits as a device sees them: laid over whichever clusters it holds.

Every device can read a layer, so it has the vectors of the owner's examples but never their text.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import chain
from typing import Self, TypeVar

import numpy as np
from pydantic import JsonValue
from pydantic_core import from_json, to_json

from rejoinder.lazy import cached_property
from rejoinder.older.blobs import upgraded_layer
from rejoinder.release.cluster import Cluster, StoredReply
from rejoinder.release.corrections import Correction, read_corrections, write_corrections
from rejoinder.release.packing import as_lines, pack, unpack

T = TypeVar("T")

_CORRECTIONS = "screened_corrections"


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
        return frozenset(self._answer_ids)

    def removals_after(self, seen: Mapping[str, int]) -> dict[str, int]:
        """The removals that an edge holds once it sees this overlay, each with its time.

        Only a later restore ends one. An old backup, which knows nothing of it, does not.
        """
        held = {key: time for key, time in seen.items() if self.restored_at.get(key, 0) <= time}
        for key in self.removed:
            held[key] = max(self.removed_at.get(key, 0), held.get(key, 0))
        return held

    @classmethod
    def from_shards(cls, blobs: Iterable[bytes]) -> Self:
        return cls.layered([cls.from_blob(blob) for blob in blobs])

    @classmethod
    def layered(cls, layers: Sequence[Self]) -> Self:
        """Merges layers, which are given oldest first.

        An edit adds one small layer, so an edge downloads little more than that edit.
        """
        covered: set[str] = set()
        visible: list[Self] = []
        for layer in reversed(layers):
            visible.insert(0, layer._without(layer.covers & covered))
            covered |= layer.covers
        return cls(
            answers=Cluster.joined(layer.answers for layer in visible),
            replies=Cluster.joined(layer.replies for layer in visible),
            wordings=_merged(layer.wordings for layer in visible),
            removed=frozenset(chain.from_iterable(layer.removed for layer in visible)),
            trigrams=frozenset(chain.from_iterable(layer.trigrams for layer in visible)),
            metadata=_merged(layer.metadata for layer in visible),
            removed_at=_merged(layer.removed_at for layer in visible),
            restored_at=_merged(layer.restored_at for layer in visible),
            covers=frozenset(covered),
            corrections=list(chain.from_iterable(layer.corrections for layer in visible)),
        )

    def _without(self, ids: Set[str]) -> Self:
        if not ids:
            return self
        return type(self)(
            answers=_rows_without(self.answers, self._answer_ids, ids),
            replies=_rows_without(self.replies, self._reply_ids, ids),
            wordings=_items_without(self.wordings, ids),
            removed=self.removed - ids,
            trigrams=self.trigrams,
            metadata=_items_without(self.metadata, ids),
            removed_at=_items_without(self.removed_at, ids),
            restored_at=_items_without(self.restored_at, ids),
            covers=self.covers - ids,
            corrections=[each for each in self.corrections if each.id not in ids],
        )

    @cached_property
    def _answer_ids(self) -> list[str]:
        return [reply.id for reply in self.answers.replies()]

    @cached_property
    def _reply_ids(self) -> list[str]:
        return [reply.id for reply in self.replies.replies()]

    def to_blob(self) -> bytes:
        unused: list[str] = []  # edges read `changes` by position, so this place has to stay
        wordings = sorted(self.wordings.items())
        changes = [wordings, sorted(self.removed), unused, sorted(self.trigrams)]
        layer = [self.metadata, self.removed_at, self.restored_at, sorted(self.covers)]
        parts = {
            "answers": self.answers.to_blob(),
            "replies": self.replies.to_blob(),
            "changes": to_json(changes),
            "layer": to_json(layer),
        }
        if self.corrections:
            parts[_CORRECTIONS] = write_corrections(self.corrections)
        arrays = {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}
        return pack(**arrays)

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        parts = upgraded_layer({name: array.tobytes() for name, array in unpack(blob).items()})
        wordings, removed, _, trigrams = from_json(parts["changes"])
        metadata, removed_at, restored_at, covers = from_json(parts["layer"])
        return cls(
            answers=Cluster.from_blob(parts["answers"]),
            replies=Cluster.from_blob(parts["replies"]),
            wordings=dict(wordings),
            removed=frozenset(removed),
            trigrams=frozenset(trigrams),
            metadata=metadata,
            removed_at=removed_at,
            restored_at=restored_at,
            covers=frozenset(covers),
            corrections=read_corrections(parts[_CORRECTIONS]) if _CORRECTIONS in parts else (),
        )


def _rows_without(cluster: Cluster, row_ids: Sequence[str], ids: Set[str]) -> Cluster:
    rows = [row for row, key in enumerate(row_ids) if key not in ids]
    if len(rows) == len(cluster):
        return cluster
    lines = as_lines(cluster.line(row) for row in rows)
    return Cluster(cluster.vectors[rows], lines.tobytes())


def _items_without(values: Mapping[str, T], ids: Set[str]) -> dict[str, T]:
    return {key: value for key, value in values.items() if key not in ids}


def _merged(mappings: Iterable[Mapping[str, T]]) -> dict[str, T]:
    merged: dict[str, T] = {}
    for mapping in mappings:
        merged.update(mapping)
    return merged
