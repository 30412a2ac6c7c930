"""Conversations as the encoder reads them, with the reply that each turn counts for."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from rejoinder.retrieval.transcript import Transcript
from rejoinder.text.cleaning import clean
from rejoinder_build.corpus import Conversation
from rejoinder_build.replies.selection import Row


@dataclass(frozen=True, slots=True)
class Dialogue(Conversation):
    sent: dict[int, Row] = field(default_factory=dict)  # by position


def as_read(conversations: Iterable[Conversation], status_keys: Container[str]) -> list[Dialogue]:
    dialogues = []
    for conversation in conversations:
        transcript, turns = Transcript({}), []
        for turn in conversation.turns:
            text = clean(turn.text) if turn.role == "user" else turn.text
            turns.append(turn._replace(text=transcript.read(turn.role, text, status_keys)))
        dialogues.append(Dialogue(turns, conversation.has_roles))
    return dialogues
