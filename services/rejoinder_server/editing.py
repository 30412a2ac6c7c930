"""Turns the owner's requests into edits.

An answer may be lost on its way, so every request is safe to send again: one that has just been
carried out changes nothing more.
"""

import time
from collections import defaultdict
from dataclasses import replace

from pydantic import JsonValue

from rejoinder.admin_api.replies import ReplyInfo
from rejoinder.admin_api.requests import (
    MAX_CORRECTIONS,
    MAX_EXAMPLES,
    Changes,
    NewReply,
    ReplyChange,
)
from rejoinder.errors import ServiceError
from rejoinder.release.catalogue import Entry
from rejoinder.text.messages import Call
from rejoinder.text.normalising import reply_id
from rejoinder_server.edits import CorrectedCall, Edit, snapshot
from rejoinder_server.replies import ReplySnapshot


class PendingEdits(ReplySnapshot):
    """The replies, with changes that are not stored yet. Each change sees those before it."""

    def __init__(self, replies: ReplySnapshot, now: float | None = None) -> None:
        """Given the same `now`, the same changes make the same edits."""
        super().__init__(replies.catalogue, replies.log)
        self.now = now or time.time()
        self.changes: dict[str, Edit] = {}
        self._by_text: dict[str, list[str]] = defaultdict(list)

    def edit_of(self, id: str) -> Edit:
        return self.changes.get(id) or super().edit_of(id)

    def only_takes_back(self) -> bool:
        stored = super().edit_of
        return not any(edit.adds_to(stored(key)) for key, edit in self.changes.items())

    def apply(self, changes: Changes) -> list[ReplyInfo]:
        added = [self.add(new) for new in changes.add]
        changed = [self.change(change.id, change) for change in changes.change]
        return added + changed

    def add(self, new: NewReply) -> ReplyInfo:
        """A text that is there already, under whichever id, gains the examples and metadata."""
        reply = self._with_text(new)
        edit = self.edit_of(reply.id if reply else reply_id(new.text))
        if reply is None or reply.orphaned:
            edit = replace(edit, text=new.text, source=None, retired=None)
        examples = list(dict.fromkeys([*edit.examples, *new.examples]))
        if len(examples) > MAX_EXAMPLES:
            raise ServiceError(409, f"reply {edit.id} would have over {MAX_EXAMPLES} examples")
        metadata = None
        if new.metadata:
            metadata = reply.metadata | new.metadata if reply else new.metadata
        # Adding a reply restores it, also on an edge that remembers a removal which the store lost.
        edit = edit.decided(removed=False, now=self.now)
        edit = replace(edit, is_bound=edit.is_bound and bool(new.examples))
        return self._keep(self._changed(edit, examples=examples, metadata=metadata))

    def change(self, id: str, change: ReplyChange) -> ReplyInfo:
        """A change to an outdated version is refused, unless the reply is already as it asks."""
        if change.reset and id in self.log.edits and self.get(id) is None:
            return ReplyInfo(id=id, text="", removed=True)  # an earlier reset has deleted it
        reply = self.require(id)
        changed = self._make(reply, change)
        is_repeated = not change.is_empty() and self.get(id) == reply
        if change.version not in (None, reply.version) and not is_repeated:
            raise ServiceError(409, f"someone has changed reply {id} since you read it")
        return changed

    def _make(self, reply: ReplyInfo, change: ReplyChange) -> ReplyInfo:
        edit = self.edit_of(reply.id)
        if change.reset and self.catalogue.get(reply.id) is None:
            # No source has the reply, so a reset leaves nothing of it.
            self.changes[reply.id] = edit.blank()
            return reply.model_copy(update={"removed": True})
        if change.reset:
            edit = edit.blank()
        if change.removed is not None:
            edit = edit.decided(change.removed, self.now)
        return self._keep(self._changed(edit, change.text, change.examples, change.metadata))

    def with_wording(self, text: str) -> str:
        """The id of the reply with this text, which is added for a correction if there is none."""
        reply = self._with_text(NewReply(text=text))
        if reply and not (reply.orphaned or reply.removed):
            return reply.id
        added = self.add(NewReply(text=text))
        edit = self.edit_of(added.id)
        self.changes[added.id] = replace(edit, is_bound=edit.is_addition() and reply is None)
        return added.id

    def correct(self, id: str, new: CorrectedCall) -> ReplyInfo:
        """Gives a call this reply, in the place of any earlier correction of the same call."""
        edits = self.log.edits | self.changes
        corrected = [edit for edit in edits.values() if edit.corrections]
        latest = max((_last_corrected_at(edit) for edit in corrected), default=0)
        for made in self.edit_of(id).corrections:
            is_same = replace(made, made_at=new.made_at) == new
            if is_same and made.made_at == latest:  # the request has been sent again
                return self.require(id)
        for edit in corrected:
            self._drop_correction(edit, new.call, heir=id)
        edit = self._changed(self.edit_of(id))
        if len(edit.corrections) >= MAX_CORRECTIONS:
            raise ServiceError(409, f"reply {id} would have over {MAX_CORRECTIONS} corrections")
        new = replace(new, made_at=max(int(1000 * self.now), latest + 1))
        return self._keep(replace(edit, corrections=(*edit.corrections, new), retired=None))

    def _drop_correction(self, edit: Edit, call: Call, heir: str) -> None:
        """A reply that was written for this call alone goes too, unless it is the `heir`."""
        rest = tuple(each for each in edit.corrections if each.call.turns != call.turns)
        if len(rest) == len(edit.corrections):
            return
        is_spent = edit.is_bound and edit.id != heir and not (rest or edit.examples)
        self._keep(edit.blank() if is_spent else replace(edit, corrections=rest))

    def _changed(
        self,
        edit: Edit,
        text: str | None = None,
        examples: list[str] | None = None,
        metadata: dict[str, JsonValue] | None = None,
    ) -> Edit:
        """Sets the parts that are given. A part that equals its source's is not stored."""
        entry = self.catalogue.get(edit.id)
        # A live addition that a build has taken in stays an addition. It becomes an edit of the
        # built reply only if that is an approved answer, and the owner rewords it.
        if entry and not (edit.is_addition() and (entry.logged or text is None)):
            edit = replace(edit, source=_seen(edit, entry, text is not None, metadata is not None))
        built = entry if edit.source else None
        changed = edit
        if text is not None:
            changed = replace(changed, text=None if built and text == built.text else text)
        if examples is not None:
            changed = replace(changed, examples=tuple(dict.fromkeys(examples)))
        if metadata is not None:
            source = entry or edit.source
            is_inherited = metadata == (source.metadata if source else {})
            changed = replace(changed, metadata=None if is_inherited else metadata)
        return edit if changed == edit else replace(changed, retired=None)

    def _with_text(self, new: NewReply) -> ReplyInfo | None:
        """The reply that has this text now. A text that has been reworded away is refused."""
        wanted = reply_id(new.text)
        built = [entry.id for entry in self.catalogue.with_text(new.text)]
        ids = [wanted, *built, *self.log.once_worded(new.text), *self._by_text[wanted]]
        found = [self.get(key) for key in dict.fromkeys(ids)]
        replies = [reply for reply in found if reply]

        def distance(reply: ReplyInfo) -> tuple[bool, bool]:
            """A reply that has the metadata already comes first, and then one that is on offer."""
            return reply.metadata | new.metadata != reply.metadata, reply.removed

        if same := [reply for reply in replies if reply_id(reply.text) == wanted]:
            return min(same, key=distance)
        if reworded := [reply.id for reply in replies if reply.id in (wanted, *built)]:
            message = f"this is the earlier wording of reply {reworded[0]}; reword or reset that"
            raise ServiceError(409, message)
        return None

    def _keep(self, edit: Edit) -> ReplyInfo:
        before = self.get(edit.id)
        if not edit.has_content() and not edit.removed:
            edit = replace(edit, source=None)
        if edit != self.edit_of(edit.id):
            self.changes[edit.id] = edit
        if edit.text is not None:
            self._by_text[reply_id(edit.text)].append(edit.id)
        reply = self.get(edit.id) or before  # nothing is left of an orphan that was only removed
        assert reply
        return reply


def _last_corrected_at(edit: Edit) -> int:
    return max(each.made_at for each in edit.corrections)


def _seen(edit: Edit, entry: Entry, sets_text: bool, sets_metadata: bool) -> Entry:
    """The source as it is now, but for the parts that earlier edits go on hiding."""
    seen = snapshot(entry)
    if edit.source and edit.text is not None and not sets_text:
        seen = seen._replace(text=edit.source.text)
    if edit.source and edit.metadata is not None and not sets_metadata:
        seen = seen._replace(metadata=edit.source.metadata)
    return seen
