"""Conversations as the encoder reads them, with the reply that each turn counts for."""

from dataclasses import dataclass, field

from rejoinder.release.rules import Schema
from rejoinder.retrieval.transcript import Transcript
from rejoinder.text.cleaning import clean
from rejoinder_build.corpus import Conversation
from rejoinder_build.replies.selection import Row


@dataclass(frozen=True, slots=True)
class Dialogue(Conversation):
    sent: dict[int, Row] = field(default_factory=dict)  # by position


def as_read(conversation: Conversation, schema: Schema, sent: dict[int, Row]) -> Dialogue:
    transcript, turns = Transcript(schema, (turn.as_sent() for turn in conversation.turns)), []
    for place, turn in enumerate(conversation.turns):
        text = clean(turn.text) if turn.role == "user" else turn.text
        turns.append(turn._replace(text=transcript.as_read(place, text)))
    return Dialogue(turns, conversation.has_roles, sent=sent)


def without_look_ups(conversation: Conversation, schema: Schema, sent: dict[int, Row]) -> Dialogue:
    """As an app would send it that keeps its look-ups to itself."""
    places = [place for place, turn in enumerate(conversation.turns) if turn.role != "tool"]
    spoken = Conversation([conversation.turns[place] for place in places], conversation.has_roles)
    return as_read(
        spoken, schema, {n: sent[place] for n, place in enumerate(places) if place in sent}
    )
