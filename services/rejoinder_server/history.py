"""The latest changes to the replies, each kept so that it can be undone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self, TypeVar

from pydantic import TypeAdapter

from rejoinder import zstd
from rejoinder.admin_api import PastChange, ReplyEvent
from rejoinder.errors import ServiceError
from rejoinder_server.editing import PendingEdits
from rejoinder_server.edits import Edit

T = TypeVar("T")

KEPT_CHANGES = 100
_LISTED_REPLIES = 20


class Transition(NamedTuple):
    before: Edit
    after: Edit
    event: ReplyEvent

    def listed(self) -> ReplyEvent:
        old, new = self.before.corrections, self.after.corrections
        differing = (each for each in (*old, *new) if (each in old) != (each in new))
        questions = dict.fromkeys(each.question() for each in differing)
        return self.event.model_copy(update={"questions": list(questions)})


@dataclass(frozen=True)
class Change:
    """All that one request did."""

    at: float
    steps: list[Transition]

    @classmethod
    def of(cls, draft: PendingEdits) -> Self:
        """It has no steps if the request only repeats what was so already."""
        stored, steps = PendingEdits(draft), []
        for key, after in draft.changes.items():
            before = stored.edit_of(key)
            if replace(after, decided_at=before.decided_at) != before:
                steps.append(Transition(before, after, _event(stored, draft, key)))
        return cls(draft.now, steps)

    def to_blob(self) -> bytes:
        return zstd.compress(_CHANGE.dump_json(self, exclude_defaults=True))

    @staticmethod
    def from_blob(blob: bytes) -> "Change":
        return _CHANGE.validate_json(zstd.decompress(blob))

    def listed(self, id: str, now: PendingEdits) -> PastChange:
        events = [step.listed() for step in self.steps[:_LISTED_REPLIES]]
        try:
            self.undo(now)
            state: Literal["standing", "undone", "overwritten"] = (
                "standing" if now.changes else "undone"
            )
        except ServiceError:
            state = "overwritten"
        return PastChange(id=id, at=self.at, total=len(self.steps), replies=events, state=state)

    def undo(self, draft: PendingEdits) -> None:
        """What was done to other parts of the same replies since then stays."""
        for before, after, _ in self.steps:
            now = draft.edit_of(after.id)
            edit = replace(
                now,
                text=_part(before.text, after.text, now.text, now.id),
                metadata=_part(before.metadata, after.metadata, now.metadata, now.id),
                examples=_items(before.examples, after.examples, now.examples),
                corrections=_items(before.corrections, after.corrections, now.corrections),
            )
            if edit != now:  # it may have been reset, or its source may have taken it in
                edit = replace(edit, retired=None, is_bound=before.is_bound or now.is_bound)
                edit = edit if now.has_content() else replace(edit, source=before.source)
            if edit.text is None and edit.source is None and not draft.catalogue.get(edit.id):
                edit = edit.blank()
            if before.removed != after.removed == now.removed:
                edit = edit.decided(before.removed, draft.now)
            if edit != now:
                draft.changes[edit.id] = edit


_CHANGE = TypeAdapter(Change)


def _part(before: T, after: T, now: T, id: str) -> T:
    if before != after and now not in (before, after):
        raise ServiceError(409, f"reply {id} has been changed again since; undo that change first")
    return now if before == after else before


def _items(before: Sequence[T], after: Sequence[T], now: Sequence[T]) -> tuple[T, ...]:
    kept = [each for each in now if each in before or each not in after]
    return (*kept, *(each for each in before if each not in after and each not in kept))


def _event(stored: PendingEdits, draft: PendingEdits, id: str) -> ReplyEvent:
    old, new = stored.get(id), draft.get(id)
    if old is None or new is None:
        did = ["deleted" if old else "corrected" if new and new.corrections else "added"]
    else:
        differs = {
            "removed" if new.removed else "restored": old.removed != new.removed,
            "reworded": old.text != new.text,
            "corrected": new.corrections > old.corrections,
            "uncorrected": new.corrections < old.corrections,
            "examples": old.examples != new.examples,
            "metadata": old.metadata != new.metadata,
        }
        did = [what for what, is_so in differs.items() if is_so]
    before, after = (reply.text if reply else None for reply in (old, new))
    return ReplyEvent(id=id, did=did, before=before, after=after)
