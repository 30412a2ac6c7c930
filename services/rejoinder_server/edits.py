"""A live edit: how one reply differs from what its source says.

A reply's source is the file that it was built from. A reply keeps its id when it is reworded.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from pydantic import JsonValue

from rejoinder.admin_api.replies import ReplyInfo
from rejoinder.release.catalogue import Entry
from rejoinder.release.rules import Rules
from rejoinder.text.messages import Call


@dataclass(frozen=True, slots=True)
class CorrectedCall:
    call: Call
    rules: Rules
    made_at: int = 0  # in milliseconds
    by_words: bool = False
    confirmed: tuple[str, ...] = ()  # values of the call that the owner lets devices have

    def question(self) -> str:
        """The customer's last message."""
        return next((turn.text for turn in reversed(self.call.turns) if turn.role == "user"), "")


@dataclass(frozen=True, slots=True)
class Edit:
    """An edit stays in the log once it is blank, so that a backup cannot bring back its past."""

    id: str
    text: str | None = None
    metadata: dict[str, JsonValue] | None = None
    examples: tuple[str, ...] = ()
    removed: bool = False
    # When it was last removed, restored or added, in milliseconds. Edges go by the latest.
    decided_at: int = 0
    # The built reply as the owner saw it when editing. None for a reply that was added live.
    source: Entry | None = None
    retired: "Retired | None" = None
    corrections: tuple[CorrectedCall, ...] = ()
    is_bound: bool = False  # it was written as a correction, so its wording alone answers nothing

    def has_content(self) -> bool:
        return (
            self.text is not None
            or self.metadata is not None
            or bool(self.examples or self.corrections)
        )

    def adds_to(self, earlier: "Edit") -> bool:
        """Whether it has a wording, metadata, an example or a correction that `earlier` lacks."""
        return (
            self.text not in (None, earlier.text)
            or self.metadata not in (None, earlier.metadata)
            or any(example not in earlier.examples for example in self.examples)
            or any(correction not in earlier.corrections for correction in self.corrections)
        )

    def is_addition(self) -> bool:
        return self.source is None and self.text is not None

    def needs_vectors(self, entry: Entry | None) -> bool:
        """Whether edges need rows for it that the build did not make.

        An example alone does not keep alive an answer that its source has corrected or dropped.
        """
        outlives_source = self.text is not None or bool(self.source and self.source.logged)
        is_free = self.is_addition() and not self.is_bound
        return is_free or (bool(self.examples) and (bool(entry) or outlives_source))

    def stands_alone(self) -> bool:
        """Whether its reply is on offer under a build that lacks it."""
        return self.needs_vectors(None) or bool(self.corrections)

    def hides_change_in(self, entry: Entry) -> bool:
        """Whether the source has changed a part that this edit replaces."""
        if self.source is None:
            return self.text not in (None, entry.text) and not entry.logged
        hides_text = self.text is not None and self.source.text != entry.text
        hides_metadata = self.metadata is not None and self.source.metadata != entry.metadata
        return hides_text or hides_metadata

    def decided(self, removed: bool, now: float) -> Self:
        """Removes or restores it, later than the last time even if this clock is behind."""
        return replace(self, removed=removed, decided_at=max(int(1000 * now), self.decided_at + 1))

    def blank(self) -> "Edit":
        return Edit(self.id, removed=self.removed, decided_at=self.decided_at)

    def built(self, entry: Entry | None) -> Entry | None:
        """The live build's entry or, while the edit still says something, the last one known."""
        return entry or (self.source if self.has_content() or self.removed else None)

    def over(self, entry: Entry | None) -> ReplyInfo | None:
        """The reply that this makes of the live build's `entry`, if it makes one."""
        if (built := self.built(entry)) is None:
            if self.text is None:
                return None
            reply = ReplyInfo(id=self.id, text=self.text)
        else:
            reply = ReplyInfo(
                id=self.id,
                text=built.text if self.text is None else self.text,
                metadata=built.metadata,
                file=built.file,
                line=built.line,
                source_text=None if self.text in (None, built.text) else built.text,
                source_examples=list(built.examples),
                orphaned=entry is None,
                hides_source=entry is not None and self.hides_change_in(entry),
            )
        if self.metadata is not None:
            reply.metadata = self.metadata
        reply.examples = list(self.examples)
        reply.removed = self.removed
        reply.edited = self.has_content()
        reply.corrections = len(self.corrections)
        return reply.versioned()


class Retired(NamedTuple):
    """An edit as it was before a source took it in. A rollback to `build` brings it back."""

    build: str
    edit: Edit
    moved_to: str


def snapshot(entry: Entry) -> Entry:
    """What an edit keeps of its source."""
    return entry._replace(examples=())
