"""Notes, of each assistant turn in the logs, what its conversation had established by then."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rejoinder.release.rules import Age, Schema
from rejoinder.retrieval.look_ups import InView
from rejoinder.retrieval.transcript import Transcript
from rejoinder.text.records import Record
from rejoinder.text.spans import words_of
from rejoinder.text.support import Support, support_in
from rejoinder.text.typed_values import Typed
from rejoinder_build.corpus import Conversation, LoggedTurn


class Reported(NamedTuple):
    """A record that a turn may have been about."""

    record: Record
    age: Age
    # Whether it was the next of a list. None where that is also the one under discussion.
    is_next: bool | None


@dataclass(slots=True, eq=False)
class Use:
    """One assistant turn."""

    conversation: int
    position: int
    customer: int
    locale: str
    turn: LoggedTurn
    last_message: str
    last_reply: str | None
    next_message: str
    in_view: tuple[InView, ...]
    typed: Sequence[list[Typed]]  # in each recent message, newest first
    heard: frozenset[str]  # the words that the conversation had brought up
    support: frozenset[Support]
    # The latest record, and then any other that it took values from.
    reported: Sequence[Reported] = ()


def uses_in(
    conversations: Sequence[Conversation],
    customers: Sequence[int],
    locales: Sequence[str],
    schema: Schema,
    in_full: bool,
) -> Iterator[Use]:
    """`in_full` also notes what was typed and heard, which only placeholders need."""
    for number, conversation in enumerate(conversations):
        transcript, replies = Transcript(schema), set(conversation.reply_positions())
        given = {word for value in conversation.variables.values() for word in words_of(value)}
        last: dict[str, str] = {}
        for position, turn in enumerate(conversation.turns):
            if position in replies:
                after = conversation.turns[position + 1 : position + 2]
                heard = transcript.heard() | given if in_full else set()
                yield Use(
                    *(number, position, customers[number], locales[number], turn),
                    last.get("user", ""),
                    last.get("assistant"),
                    "".join(each.text for each in after if each.role == "user"),
                    transcript.in_view,
                    [*transcript.typed_lately()] if in_full else (),
                    frozenset(heard) if heard else _NONE,
                    support_in(transcript.turns) if in_full else frozenset(),
                    [Reported(view.record, view.age, None) for view in transcript.in_view[:1]]
                    or (),
                )
            last[turn.role] = turn.text
            transcript.add(turn.as_sent())


_NONE: frozenset[str] = frozenset()
