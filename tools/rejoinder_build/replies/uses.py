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
    typed: Sequence[list[Typed]] = ()  # the values in each recent message, newest first
    heard: frozenset[str] = frozenset()  # the words that the conversation had brought up
    support: frozenset[Support] = frozenset()
    # The latest record, and then any other that it took values from.
    reported: Sequence[Reported] = ()

    @property
    def follows_result(self) -> bool:
        """Whether this is the first reply to the record that it reports."""
        return bool(self.reported) and self.reported[0].age == Age.UNANSWERED


def uses_in(
    conversations: Sequence[Conversation],
    customers: Sequence[int],
    locales: Sequence[str],
    schema: Schema,
    in_full: bool,
) -> Iterator[Use]:
    """Reads the logs with the code that an edge runs.

    `in_full` also notes what was typed, heard and supported, which only learnt replies need.
    """
    for number, conversation in enumerate(conversations):
        transcript = Transcript(schema)
        reply_positions = set(conversation.reply_positions())
        variable_words: set[str] = set()
        for value in conversation.variables.values():
            variable_words.update(words_of(value))
        last_text: dict[str, str] = {}  # by role
        for position, turn in enumerate(conversation.turns):
            if position in reply_positions:
                use = Use(
                    conversation=number,
                    position=position,
                    customer=customers[number],
                    locale=locales[number],
                    turn=turn,
                    last_message=last_text.get("user", ""),
                    last_reply=last_text.get("assistant"),
                    next_message=_message_at(conversation, position + 1),
                    in_view=transcript.in_view,
                )
                if transcript.in_view:
                    latest = transcript.in_view[0]
                    use.reported = [Reported(latest.record, latest.age, is_next=None)]
                if in_full:
                    use.heard = frozenset(transcript.heard() | variable_words)
                    use.typed = list(transcript.typed_lately())
                    use.support = support_in(transcript.turns)
                yield use
            last_text[turn.role] = turn.text
            transcript.add(turn.as_sent())


def _message_at(conversation: Conversation, position: int) -> str:
    if position < len(conversation.turns) and conversation.turns[position].role == "user":
        return conversation.turns[position].text
    return ""
