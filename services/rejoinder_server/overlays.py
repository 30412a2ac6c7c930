"""Turns the edit log into the overlay that edges download."""

from collections import defaultdict
from functools import cache

import numpy as np

from rejoinder.admin_api import StoredReply
from rejoinder.loading import Models, ReadBlob
from rejoinder.release.blobs import sha256_of
from rejoinder.release.catalogue import EDITS, Edits, shard_of
from rejoinder.release.cluster import Cluster, Record
from rejoinder.release.input_filter import InputFilter, trigrams_of
from rejoinder.release.manifest import Manifest
from rejoinder.release.overlay import Overlay
from rejoinder.text.normalising import normalise, words
from rejoinder.vectors import Floats, stack

_SHARDS = 32


class OverlayMaker:
    """Embeds with one build's encoders, and remakes only the shards whose edits have changed."""

    def __init__(self, manifest: Manifest, read: ReadBlob) -> None:
        self.build_id = manifest.build_id()
        self._models = Models(manifest, read)
        self._read_input_filter = cache(lambda: InputFilter.from_blob(read(manifest.gate)))
        self._made: dict[str, bytes] = {}

    def shards(self, edits: Edits) -> list[bytes]:
        groups: dict[int, Edits] = defaultdict(dict)
        for reply_id in sorted(edits):
            groups[shard_of(reply_id, _SHARDS)][reply_id] = edits[reply_id]
        named = {sha256_of(EDITS.dump_json(groups[n])): groups[n] for n in sorted(groups)}
        self._made = {
            name: self._made.get(name) or self._overlay(list(group.values())).to_blob()
            for name, group in named.items()
        }
        return list(self._made.values())

    def _overlay(self, edits: list[StoredReply]) -> Overlay:
        live = [edit for edit in edits if not edit.removed]
        answers: list[tuple[Record, Floats]] = []
        replies: list[tuple[Record, Floats]] = []
        said: list[str] = []
        for edit in filter(StoredReply.is_addition, live):
            record = Record(edit.id, edit.text, edit.metadata)
            said += words(normalise(" ".join([edit.text, *edit.examples])))
            vectors = [self._models.question(text) for text in edit.examples or [edit.text]]
            if len(vectors) > 1:
                centre = np.sum(vectors, axis=0)
                vectors.append(centre / np.linalg.norm(centre))
            answers += [(record, vector) for vector in vectors]
            if not edit.examples and self._models.conversation:
                replies.append((record, self._models.conversation.reply(edit.text)))
        return Overlay(
            answers=_cluster(answers),
            replies=_cluster(replies),
            wordings={e.id: e.text for e in live if e.source_text is not None or e.file is None},
            removed=frozenset(edit.id for edit in edits if edit.removed),
            restored_at={edit.id: 1 for edit in live},
            # Only the new ones, which keeps the examples from being pieced together.
            trigrams=trigrams_of(said) - self._read_input_filter().trigrams,
        )


def _cluster(rows: list[tuple[Record, Floats]]) -> Cluster:
    return Cluster.of([record for record, _ in rows], stack([vector for _, vector in rows]))
