"""Stage 3: turn the conversation into the vectors that replies are scored against."""

from rejoinder.retrieval.plugins import Context
from rejoinder.retrieval.read import Message
from rejoinder.retrieval.tracker import Tracker, Turns
from rejoinder.text.tokens import MAX_TOKENS


def encode(tracker: Tracker, turns: Turns, message: Message) -> Context:
    position = tracker.follow(turns)
    queries = [position.step.query]
    for reading in message.readings(position.step.length >= MAX_TOKENS)[1:]:
        queries.append(tracker.follow([*turns[:-1], (turns[-1][0], reading)]).step.query)
    return Context([text for _, text in turns], queries, position)
