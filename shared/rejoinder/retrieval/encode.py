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
        self._index, self._queries = index, dict[str, Query]()
        self.scored = 0

    def __call__(self, text: str) -> Query:
        if text not in self._queries:
            self._queries[text] = Query(self._index.question_encoder()(text))
        return self._queries[text]

    def scan(self, query: Query) -> Scan:
        """Of the approved answers, removed ones too."""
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
    render, start = partial(_render, index.messages.spelling, grounds), message_start(turns)
    role, text = turns[-1].role, message.whole.text
    requests = message.requests if role == "user" else ()
    if requests and start:  # once, for the memo, and not again before each request
        store.tracker.follow(turns[:start], render)

    def follow(text: str) -> Position:
        return store.tracker.follow([*turns[:start], Turn(role, text)], render)

    # Several messages in a row are read as one.
    position = follow(text) if turns[start + 1 :] else store.tracker.follow(turns, render)
    queries = [position.step.query]
    parts = [follow(request.text) for request in requests]
    if role != "tool" and position.step.length >= MAX_TOKENS:
        closing = follow(closing_question(text))
        queries.append(closing.step.query)
        if store.sentences and not parts:  # a forecast reads one position, and not the queries
            parts.append(closing)
    return Context([turn.text for turn in turns], queries, position, parts)


def _render(spelling: Spelling, grounds: Grounds, turns: Turns, start: int) -> list[str]:
    texts = [read_turn(spelling, t.text) if t.role == "user" else t.text for t in turns[start:]]
    if not grounds.has_results:
        return texts
    return [
        grounds.transcript.as_read(place, text)
        for place, text in enumerate(with_checkpoints(texts), start)
    ]
