"""The replies that a release will hold, each with the logged turns that count for it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from rejoinder.release.catalogue import Entry
from rejoinder.release.cluster import StoredReply
from rejoinder.release.rules import NO_RULES, Rules, Schema
from rejoinder.text.normalising import reply_id
from rejoinder.vectors import Floats
from rejoinder_build.corpus import Answer
from rejoinder_build.replies.meanings import Label
from rejoinder_build.replies.uses import Use

COVERED = 0.5  # the weight of a sentence's label from which a stored reply would do for it


@dataclass(eq=False)
class ReplyRow:
    """A reply that is suggested from the whole conversation."""

    entry: Entry
    text: str  # as the encoder reads it. The wordings of one meaning all have their lead's
    uses: list[Use] = field(default_factory=list)
    rules: Rules = NO_RULES
    prior: float = 0.0
    meaning: int | None = None  # a call gets only one of the rows that share this
    # The rest is for the sentence model. See `rejoinder.release.sentence_model.Rows`.
    reported: int = 0  # the times that apps said it was sent
    preference: float = 1.0
    gap: str = " "
    skipped: int = 0
    neighbours: dict[int, float] = field(default_factory=dict)

    def reply(self) -> StoredReply:
        return stored_reply(self.entry, self.rules)


class MeaningRows(NamedTuple):
    """One meaning, as the sentence model needs it."""

    rows: list[ReplyRow]  # its wordings, the lead first
    group: int
    vector: Floats  # the base model's embedding of the lead


class LoggedSentence(NamedTuple):
    """One sentence of a logged turn."""

    text: str  # as the encoder reads it
    label: Label


class HeldBack(NamedTuple):
    """Sentences that do the same thing, none of which may be offered."""

    wordings: list[str]  # the commonest few
    uses: list[Use]
    reason: str
    saving: float  # the characters that approving it would have saved agents in the logs


@dataclass
class SelectedReplies:
    approved: list[Entry]
    schema: Schema
    rows: list[ReplyRow] = field(default_factory=list)
    taught: dict[Use, ReplyRow] = field(default_factory=dict)  # the row that each turn starts with
    meanings: list[MeaningRows] = field(default_factory=list)
    steps: dict[Use, list[LoggedSentence]] = field(default_factory=dict)  # each turn's sentences
    held_back: list[HeldBack] = field(default_factory=list)
    logged_answers: set[str] = field(default_factory=set)  # the approved ids that the logs have
    # For each of the assistant's turns, whether stored replies cover all of it.
    covered_with_values: list[bool] = field(default_factory=list)
    covered_without_values: list[bool] = field(default_factory=list)

    @cached_property
    def group_by_id(self) -> dict[str, int]:
        groups: dict[str, int] = {}
        for meaning in self.meanings:
            for row in meaning.rows:
                if not row.skipped:
                    groups.setdefault(row.entry.id, meaning.group)
        return groups

    def groups_in(self, use: Use) -> list[int]:
        """The groups of a turn's sentences, but for those that no reply would do for."""
        labels = self._labels_in(use)
        return [self.meanings[meaning].group for meaning, weight in labels if weight >= COVERED]

    def would_do(self, key: str, use: Use) -> bool:
        """Whether the reply with this id means what some sentence of a turn did."""
        likeness = self._rows_by_id[key].neighbours
        labels = self._labels_in(use)
        return any(weight * likeness.get(meaning, 0) >= COVERED for meaning, weight in labels)

    def has_wording_of(self, use: Use) -> bool:
        """Whether every sentence of a turn is stored as the agent worded it."""
        return use in self.steps and all(label.weight == 1 for label in self._labels_in(use))

    def logged(self) -> list[Entry]:
        """The replies that came from the logs, each once and with the rules of its first row."""
        approved = {entry.id for entry in self.approved}
        rows = {row.entry.id: row for row in reversed(self.rows) if row.entry.id not in approved}
        return [row.entry.with_rules(row.rules) for row in reversed(rows.values())]

    def _labels_in(self, use: Use) -> list[Label]:
        return [sentence.label for sentence in self.steps.get(use, ())]

    @cached_property
    def _rows_by_id(self) -> dict[str, ReplyRow]:
        return {row.entry.id: row for row in self.rows}


def entry_of(answer: Answer) -> Entry:
    metadata: dict[str, Any] = dict(answer.metadata)
    return Entry(
        id=answer.id or reply_id(answer.text),
        text=answer.text,
        metadata=metadata,
        file=answer.source.file,
        line=answer.source.line,
        examples=tuple(dict.fromkeys(answer.examples)),
    )


def logged_entry(text: str, first_use: Use, metadata: dict[str, Any]) -> Entry:
    source = first_use.turn.source
    return Entry(reply_id(text), text, metadata, source.file, source.line, logged=True)


def stored_reply(entry: Entry, rules: Rules = NO_RULES) -> StoredReply:
    return StoredReply(entry.id, entry.text, entry.metadata, rules)
