"""Turns edits into the layers of the overlay that edges download, and back."""

import threading
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from cachetools import LRUCache, cached

from rejoinder.release.catalogue import Entry
from rejoinder.release.cluster import Cluster, StoredReply
from rejoinder.release.corrections import Correction
from rejoinder.release.overlay import Overlay
from rejoinder.release.rules import NO_RULES
from rejoinder.text.messages import Call
from rejoinder.text.normalising import normalise, words
from rejoinder.text.spelling import trigrams_of
from rejoinder.vectors import Floats, stack
from rejoinder_server.builds import Build
from rejoinder_server.catalogue import Catalogue
from rejoinder_server.edits import Edit, snapshot

_REMEMBERED_VECTORS = 4096
_REMEMBERED_CORRECTIONS = 256

Row = tuple[StoredReply, Floats]


class OverlayMaker:
    """Embeds with one build's encoders, which are loaded only if an edit needs them."""

    def __init__(self, build: Build) -> None:
        self.build = build
        # When segments merge, the latest edits are embedded again.
        vectors: LRUCache[object, list[Floats]] = LRUCache(_REMEMBERED_VECTORS, getsizeof=len)
        self._vectors = cached(vectors, lock=threading.Lock())(self._make_vectors)
        corrections: LRUCache[str, Correction | None] = LRUCache(_REMEMBERED_CORRECTIONS)
        self._correction = cached(corrections, _as_key, threading.Lock())(self._make_correction)

    def layer(self, edits: Collection[Edit]) -> bytes:
        entries = dict(self.build.catalogue.beside(edit.id for edit in edits))
        removed = [edit for edit in edits if edit.removed]
        offered = [edit for edit in edits if not edit.removed]
        built = [edit for edit in offered if entries[edit.id]]
        answers: list[Row] = []
        replies: list[Row] = []
        trigrams: set[str] = set()
        corrections: list[Correction] = []
        for edit in offered:
            entry = entries[edit.id]
            corrections += self._corrections(edit, entry)
            if edit.needs_vectors(entry) and (reply := _stored_reply(edit, entry)):
                answers += self._answer_rows(reply, edit.examples)
                if not edit.examples and (encoder := self.build.models.conversation):
                    replies.append((reply, encoder.reply(reply.text)))
                for text in (reply.text, *edit.examples):
                    trigrams |= self._new_trigrams(text)
        return Overlay(
            answers=_cluster(answers),
            replies=_cluster(replies),
            wordings={edit.id: edit.text for edit in built if edit.text is not None},
            metadata={edit.id: edit.metadata for edit in built if edit.metadata is not None},
            removed=frozenset(edit.id for edit in removed),
            removed_at={edit.id: edit.decided_at for edit in removed},
            restored_at={edit.id: edit.decided_at for edit in offered if edit.decided_at},
            trigrams=frozenset(trigrams),
            covers=frozenset(entries),
            corrections=corrections,
        ).to_blob()

    def _answer_rows(self, reply: StoredReply, examples: tuple[str, ...]) -> list[Row]:
        """A reply is found by its examples, or else by its own text."""
        if examples and (particulars := self.build.traffic.particulars(examples)):
            reply = reply._replace(rules=replace(reply.rules, particulars=particulars))
        return [(reply, vector) for vector in self._vectors(examples or (reply.text,))]

    def _new_trigrams(self, text: str) -> frozenset[str]:
        """Leaving out the known ones keeps a device from piecing the examples together."""
        return trigrams_of(words(normalise(text))) - self.build.index.messages.spelling.trigrams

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

    def _make_vectors(self, examples: tuple[str, ...]) -> list[Floats]:
        return self.build.traffic.rows_for(examples)

    def _make_correction(
        self, reply: StoredReply, call: Call, by_words: bool, confirmed: tuple[str, ...]
    ) -> Correction | None:
        return self.build.scopes.correction(reply, call, by_words, confirmed)


def _as_key(*arguments: object) -> str:
    """Replies and calls hold dicts, and so cannot be hashed."""
    return repr(arguments)


def _stored_reply(edit: Edit, entry: Entry | None) -> StoredReply | None:
    reply = edit.over(entry)
    if reply is None:
        return None
    # An example must not free a logged reply from the conditions that it was learnt with.
    built = edit.built(entry)
    rules = built.read_rules() if built and not edit.is_addition() else NO_RULES
    return StoredReply(reply.id, reply.text, reply.metadata, rules)


def _cluster(rows: list[Row]) -> Cluster:
    return Cluster.of([reply for reply, _ in rows], stack([vector for _, vector in rows]))


def edits_behind(
    overlay: Overlay, catalogue: Catalogue, backup: Mapping[str, Edit]
) -> Iterator[Edit]:
    """The edits that made an overlay. What devices never get comes from a backup, or is lost."""
    rows = {row.id: row for row in overlay.answers.replies()}
    for key in sorted(overlay.covers | overlay.removed | overlay.changed | rows.keys()):
        entry = catalogue.get(key)
        row = rows.get(key)
        edit = backup.get(key) or Edit(key, source=entry and snapshot(entry))
        if key in overlay.removed:
            yield replace(edit, removed=True, decided_at=overlay.removed_at.get(key, 0))
            continue
        if row and not entry:
            text: str | None = row.text
            metadata = row.metadata or None
        else:
            text = overlay.wordings.get(key)
            metadata = overlay.metadata.get(key)
        yield replace(
            edit,
            text=text,
            metadata=None if metadata is None else dict(metadata),
            examples=edit.examples if row else (),
            removed=False,
            decided_at=overlay.restored_at.get(key, 0),
        )
