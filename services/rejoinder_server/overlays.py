"""Turns edits into the layers of the overlay that edges download, and back."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from cachetools import LRUCache, cached

from rejoinder.release.catalogue import Entry
from rejoinder.release.cluster import Cluster, StoredReply
from rejoinder.release.corrections import Correction
from rejoinder.release.overlay import Overlay
from rejoinder.release.rules import NO_RULES
from rejoinder.text.normalising import normalise, words
from rejoinder.text.spelling import trigrams_of
from rejoinder.vectors import Floats, stack
from rejoinder_server.builds import Build
from rejoinder_server.catalogue import Catalogue
from rejoinder_server.edits import Edit, snapshot

_REMEMBERED_VECTORS = 4096
_REMEMBERED_CORRECTIONS = 256


class OverlayMaker:
    """Embeds with one build's encoders, which are loaded only if an edit needs them."""

    def __init__(self, build: Build) -> None:
        self.build, self._catalogue, self._models = build, build.catalogue, build.models
        # A merge embeds the latest edits again.
        remembered = cached(LRUCache(_REMEMBERED_VECTORS, getsizeof=len), lock=threading.Lock())
        self._vectors = remembered(lambda examples: build.traffic.rows_for(examples))
        remembered = cached(
            LRUCache(_REMEMBERED_CORRECTIONS), lambda *own: repr(own), threading.Lock()
        )
        self._correction: Callable[..., Correction | None] = remembered(
            lambda *own: build.scopes.correction(*own)
        )

    def layer(self, edits: Collection[Edit]) -> bytes:
        entries = dict(self._catalogue.beside(edit.id for edit in edits))
        live = [(edit, entries[edit.id]) for edit in edits if not edit.removed]
        answers: list[tuple[StoredReply, Floats]] = []
        replies: list[tuple[StoredReply, Floats]] = []
        trigrams: set[str] = set()
        for edit, entry in live:
            if not edit.needs_vectors(entry) or not (reply := edit.over(entry)):
                continue
            # An example must not free a logged reply from the conditions that it was learnt with.
            built = edit.built(entry)
            rules = built.read_rules() if built and not edit.is_addition() else NO_RULES
            row = StoredReply(reply.id, reply.text, reply.metadata, rules)
            vectors = self._vectors(edit.examples or (reply.text,))
            found_by = row
            if edit.examples and (particulars := self.build.traffic.particulars(edit.examples)):
                found_by = row._replace(rules=replace(rules, particulars=particulars))
            answers += [(found_by, vector) for vector in vectors]
            if not reply.examples and self._models.conversation:
                replies.append((row, self._models.conversation.reply(reply.text)))
            for text in (reply.text, *reply.examples):
                # Only the new ones, which keeps the examples from being pieced together.
                trigrams |= (
                    trigrams_of(words(normalise(text)))
                    - self.build.index.messages.spelling.trigrams
                )
        in_build = [edit for edit, entry in live if entry]
        return Overlay(
            answers=_cluster(answers),
            replies=_cluster(replies),
            wordings={e.id: e.text for e in in_build if e.text is not None},
            metadata={e.id: e.metadata for e in in_build if e.metadata is not None},
            removed=frozenset(e.id for e in edits if e.removed),
            removed_at={e.id: e.decided_at for e in edits if e.removed},
            restored_at={e.id: e.decided_at for e, _ in live if e.decided_at},
            trigrams=frozenset(trigrams),
            covers=frozenset(e.id for e in edits),
            corrections=[each for pair in live for each in self._corrections(*pair)],
        ).to_blob()

    def _corrections(self, edit: Edit, entry: Entry | None) -> Iterator[Correction]:
        if not (edit.corrections and (stored := edit.over(entry))):
            return
        # Devices have the wording already, unless it was written for a correction.
        approved = () if edit.is_bound else (stored.text,)
        for each in edit.corrections:
            reply = StoredReply(stored.id, stored.text, stored.metadata, each.rules)
            made = self._correction(reply, each.call, each.by_words, each.confirmed + approved)
            if made:
                yield replace(made, made_at=each.made_at)


def _cluster(rows: list[tuple[StoredReply, Floats]]) -> Cluster:
    return Cluster.of([row for row, _ in rows], stack([vector for _, vector in rows]))


def edits_behind(
    overlay: Overlay, catalogue: Catalogue, backup: Mapping[str, Edit]
) -> Iterator[Edit]:
    """The edits that made an overlay. What devices never get comes from a backup, or is lost."""
    rows = {row.id: row for row in overlay.answers.replies()}
    for key in sorted(overlay.covers | overlay.removed | overlay.changed | rows.keys()):
        entry, row = catalogue.get(key), rows.get(key)
        edit = backup.get(key) or Edit(key, source=entry and snapshot(entry))
        if key in overlay.removed:
            yield replace(edit, removed=True, decided_at=overlay.removed_at.get(key, 0))
            continue
        text, metadata = overlay.wordings.get(key), overlay.metadata.get(key)
        if row and not entry:
            text, metadata = row.text, row.metadata or None
        yield replace(
            edit,
            text=text,
            metadata=None if metadata is None else dict(metadata),
            examples=edit.examples if row else (),
            removed=False,
            decided_at=overlay.restored_at.get(key, 0),
        )
