"""Stage 3: turn the conversation into the vectors that replies are scored against."""

from functools import partial

from rejoinder.checkpoints import with_checkpoints
from rejoinder.release.input_filter import InputFilter
from rejoinder.retrieval.ground import Grounds
from rejoinder.retrieval.index import Conversations, Index
from rejoinder.retrieval.plugins import Context
from rejoinder.retrieval.read import Message, message_start, read_turn
from rejoinder.retrieval.tracker import Position
from rejoinder.text.messages import Turn, Turns
from rejoinder.text.splitting import is_question
from rejoinder.text.tokens import MAX_TOKENS

_MOST_REQUESTS = 3


def encode(
    index: Index, store: Conversations, turns: Turns, message: Message, grounds: Grounds
) -> Context:
    if store.schema:
        render, start = partial(_render, index.input_filter, grounds), message_start(turns)
    else:  # format 1 was trained on turns as they were written, and on no tool results
        turns = [turn for turn in turns if turn[0] != "tool"]
        render, start = None, len(turns) - 1
    role = turns[-1][0]
    asked = separate_requests(message) if role == "user" and message.sentences else []
    if asked and start:  # once, for the memo, and not again before each request
        store.tracker.follow(turns[:start], render)

    def follow(text: str) -> Position:
        return store.tracker.follow([*turns[:start], Turn(role, text)], render)

    # Several messages in a row are read as one.
    position = follow(message.text) if turns[start + 1 :] else store.tracker.follow(turns, render)
    readings = message.readings(role != "tool" and position.step.length >= MAX_TOKENS)[1:]
    queries = [position.step.query, *(follow(text).step.query for text in readings)]
    return Context(
        [turn.text for turn in turns],
        queries,
        position,
        [follow(text).step.query for text in asked],
    )


def separate_requests(message: Message) -> list[str]:
    """The parts of a message that may each want a reply of their own."""
    if message.latest:
        return [message.latest]
    parts = [part for part in message.parts if len(message.sentences) == 1 or is_question(part)]
    return parts[:_MOST_REQUESTS] if parts[1:] else []


def _render(known: InputFilter, grounds: Grounds, turns: Turns, start: int) -> list[str]:
    texts = [read_turn(known, t.text) if t.role == "user" else t.text for t in turns[start:]]
    if not grounds.has_results:
        return texts
    return [
        grounds.transcript.as_read(place, text)
        for place, text in enumerate(with_checkpoints(texts), start)
    ]
