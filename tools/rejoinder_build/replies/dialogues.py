"""Conversations as the encoder reads them, with what each of the agent's turns teaches."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from rejoinder.retrieval.transcript import Transcript
from rejoinder.text.cleaning import clean
from rejoinder_build.corpus import Conversation
from rejoinder_build.replies.rows import LoggedSentence, ReplyRow, SelectedReplies
from rejoinder_build.replies.uses import Use


@dataclass(frozen=True, slots=True)
class Dialogue(Conversation):
    # By the position of an agent's turn: the stored reply that it starts with, and its sentences.
    sent: dict[int, ReplyRow] = field(default_factory=dict)
    steps: dict[int, list[LoggedSentence]] = field(default_factory=dict)
    hides_look_ups: bool = False


def as_read(
    conversation: Conversation, replies: SelectedReplies, uses: Mapping[int, Use]
) -> Dialogue:
    """The conversation with its turns rewritten as an edge would give them to the encoder."""
    transcript = Transcript(replies.schema, (turn.as_sent() for turn in conversation.turns))
    turns = []
    for place, turn in enumerate(conversation.turns):
        text = clean(turn.text) if turn.role == "user" else turn.text
        turns.append(turn._replace(text=transcript.as_read(place, text)))
    sent = {}
    steps = {}
    for place, use in uses.items():
        if use in replies.taught:
            sent[place] = replies.taught[use]
        # Nobody asks for a suggestion before the conversation has a message.
        if place > 0 and use in replies.steps:
            steps[place] = replies.steps[use]
    return Dialogue(turns, conversation.has_roles, sent=sent, steps=steps)


def without_look_ups(
    conversation: Conversation, replies: SelectedReplies, uses: Mapping[int, Use]
) -> Dialogue:
    """The conversation as it would come from an app that sends no tool results."""
    places = [place for place, turn in enumerate(conversation.turns) if turn.role != "tool"]
    spoken = Conversation([conversation.turns[place] for place in places], conversation.has_roles)
    moved = {new: uses[old] for new, old in enumerate(places) if old in uses}
    return replace(as_read(spoken, replies, moved), hides_look_ups=True)
