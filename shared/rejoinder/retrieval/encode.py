"""Stage 2: turn the message and the conversation into the vectors that rows are scored against."""

from functools import partial

from rejoinder.checkpoints import with_checkpoints
from rejoinder.retrieval.ground import Grounds
from rejoinder.retrieval.index import Conversations, Index
from rejoinder.retrieval.plugins import Context
from rejoinder.retrieval.read import CustomerMessage, message_start, read_turn
from rejoinder.retrieval.scan import Scan
from rejoinder.retrieval.tracker import Position
from rejoinder.text.messages import Turn, Turns
from rejoinder.text.spelling import Spelling
from rejoinder.text.splitting import closing_question
from rejoinder.text.tokens import MAX_TOKENS
from rejoinder.vectors import Query


class QuestionVectors:
    """Texts as the question encoder places them, each encoded once in a call."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._queries: dict[str, Query] = {}
        self.scored = 0

    def __call__(self, text: str) -> Query:
        if text not in self._queries:
            self._queries[text] = Query(self._index.question_encoder()(text))
        return self._queries[text]

    def scan(self, query: Query) -> Scan:
        """A search of the approved answers, removed ones included."""
        index = self._index
        scan = Scan([index.answers, index.overlay.answers], [query])
        if index.overlay.answers.rows:
            scan.scores[index.answers.rows :] += index.manifest.answers.addition_bias
        self.scored += len(scan.scores)
        return scan


def encode(
    index: Index, store: Conversations, message: CustomerMessage, grounds: Grounds
) -> Context:
    turns = message.turns
    if not store.schema.reads_results:
        turns = [turn for turn in turns if turn.role != "tool"]
        grounds = Grounds(store.schema, turns, {})
    render = partial(_render, index.messages.spelling, grounds)
    start = message_start(turns)
    role = turns[-1].role
    text = message.whole.text
    requests = message.requests if role == "user" else ()
    if requests and start:  # puts the earlier turns in the memo, so that they are read only once
        store.tracker.follow(turns[:start], render)

    def follow(text: str) -> Position:
        return store.tracker.follow([*turns[:start], Turn(role, text)], render)

    # Several messages in a row are read as one.
    has_several = start < len(turns) - 1
    position = follow(text) if has_several else store.tracker.follow(turns, render)
    queries = [position.step.query]
    parts = [follow(request.text) for request in requests]
    if role != "tool" and position.step.length >= MAX_TOKENS:
        # The encoder has skipped the middle of a long message, where its question may be.
        closing = follow(closing_question(text))
        queries.append(closing.step.query)
        if store.sentences and not parts:  # a forecast reads one position, and not the queries
            parts.append(closing)
    return Context([turn.text for turn in turns], queries, position, parts)


def _render(spelling: Spelling, grounds: Grounds, turns: Turns, start: int) -> list[str]:
    """The turns from `start` on, as the encoder was trained to read them."""
    texts = []
    for place, turn in with_checkpoints(enumerate(turns[start:], start)):
        text = read_turn(spelling, turn.text) if turn.role == "user" else turn.text
        if grounds.has_results:
            text = grounds.transcript.as_read(place, text)
        texts.append(text)
    return texts
