"""The latest changes to the replies, each kept so that it can be undone.

A change is a private blob of Zstandard over JSON, with each of its edits before and after. Backups
do not have these.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

from pydantic import TypeAdapter

from rejoinder import zstd
from rejoinder.admin_api.changes import ChangeState, PastChange, ReplyEvent
from rejoinder.admin_api.replies import ReplyInfo
from rejoinder.errors import ServiceError
from rejoinder_server.editing import PendingEdits
from rejoinder_server.edits import Edit

T = TypeVar("T")

KEPT_CHANGES = 100
_LISTED_REPLIES = 20


class EditStep(NamedTuple):
    """What a change did to one reply."""

    before: Edit
    after: Edit
    event: ReplyEvent

    def listed(self) -> ReplyEvent:
        dropped = [each for each in self.before.corrections if each not in self.after.corrections]
        made = [each for each in self.after.corrections if each not in self.before.corrections]
        questions = dict.fromkeys(each.question() for each in dropped + made)
        return self.event.model_copy(update={"questions": list(questions)})

    def undone(self, draft: PendingEdits) -> Edit:
        """The reply's present edit without this step. Later changes to its other parts stay."""
        before = self.before
        after = self.after
        now = draft.edit_of(after.id)
        edit = replace(
            now,
            text=_undone_value(before.text, after.text, now.text, now.id),
            metadata=_undone_value(before.metadata, after.metadata, now.metadata, now.id),
            examples=_undone_items(before.examples, after.examples, now.examples),
            corrections=_undone_items(before.corrections, after.corrections, now.corrections),
        )
        if edit != now:  # it may have been reset, or its source may have taken it in
            edit = replace(edit, retired=None, is_bound=before.is_bound or now.is_bound)
            if not now.has_content():
                edit = replace(edit, source=before.source)
        if edit.text is None and edit.source is None and not draft.catalogue.get(edit.id):
            edit = edit.blank()
        if before.removed != after.removed and now.removed == after.removed:
            edit = edit.decided(before.removed, draft.now)
        return edit


@dataclass(frozen=True)
class Change:
    """All that one request did."""

    at: float
    steps: list[EditStep]

    @classmethod
    def of(cls, draft: PendingEdits) -> Self:
        """It has no steps if the request only repeats what was so already."""
        stored = PendingEdits(draft)  # the same replies without the pending changes
        steps = []
        for key, after in draft.changes.items():
            before = stored.edit_of(key)
            if replace(after, decided_at=before.decided_at) != before:
                steps.append(EditStep(before, after, _event(stored, draft, key)))
        return cls(draft.now, steps)

    def to_blob(self) -> bytes:
        return zstd.compress(_CHANGE.dump_json(self, exclude_defaults=True))

    @staticmethod
    def from_blob(blob: bytes) -> "Change":
        return _CHANGE.validate_json(zstd.decompress(blob))

    def listed(self, id: str, now: PendingEdits) -> PastChange:
        events = [step.listed() for step in self.steps[:_LISTED_REPLIES]]
        state = self._state(now)
        return PastChange(id=id, at=self.at, total=len(self.steps), replies=events, state=state)

    def undo(self, draft: PendingEdits) -> None:
        for step in self.steps:
            edit = step.undone(draft)
            if edit != draft.edit_of(edit.id):
                draft.changes[edit.id] = edit

    def _state(self, scratch: PendingEdits) -> ChangeState:
        """Found by undoing the change in a draft that is not stored."""
        try:
            self.undo(scratch)
        except ServiceError:
            return "overwritten"
        return "standing" if scratch.changes else "undone"


_CHANGE = TypeAdapter(Change)


def _undone_value(before: T, after: T, now: T, id: str) -> T:
    if before == after:
        return now
    if now not in (before, after):
        raise ServiceError(409, f"reply {id} has been changed again since; undo that change first")
    return before


def _undone_items(before: Sequence[T], after: Sequence[T], now: Sequence[T]) -> tuple[T, ...]:
    """Takes out the items that the change added, and puts back those that it dropped."""
    kept = [item for item in now if item in before or item not in after]
    dropped = [item for item in before if item not in after and item not in kept]
    return tuple(kept + dropped)


def _event(stored: PendingEdits, draft: PendingEdits, id: str) -> ReplyEvent:
    old = stored.get(id)
    new = draft.get(id)
    return ReplyEvent(
        id=id,
        did=_differences(old, new),
        before=old.text if old else None,
        after=new.text if new else None,
    )


def _differences(old: ReplyInfo | None, new: ReplyInfo | None) -> list[str]:
    if old is None:
        return ["corrected" if new and new.corrections else "added"]
    if new is None:
        return ["deleted"]
    differs = {
        "removed": new.removed and not old.removed,
        "restored": old.removed and not new.removed,
        "reworded": old.text != new.text,
        "corrected": new.corrections > old.corrections,
        "uncorrected": new.corrections < old.corrections,
        "examples": old.examples != new.examples,
        "metadata": old.metadata != new.metadata,
    }
    return [what for what, is_so in differs.items() if is_so]
