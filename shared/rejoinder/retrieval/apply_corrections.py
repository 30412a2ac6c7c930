"""Puts the owner's reply first, where a call is like one that they corrected."""

import re
from collections.abc import Callable

from rejoinder.lazy import cached_property
from rejoinder.release.cluster import StoredReply
from rejoinder.release.corrections import Scope
from rejoinder.retrieval.call import Outcome, Request, Suggestion
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.plugins import Fetching
from rejoinder.retrieval.read import CustomerMessage
from rejoinder.text.acts import objection_in
from rejoinder.text.spans import tokens_of
from rejoinder.text.typed_values import values_in
from rejoinder.vectors import Floats

_CONFIDENCE = 0.9  # at least: the owner chose it
_READ_CHARACTERS = 600
_LONG_NUMBER = re.compile(r"\d{4,}")


class Point:
    """Where a conversation stands, whatever its order numbers and names may be."""

    def __init__(self, index: Index, message: CustomerMessage) -> None:
        self._index = index
        self.message = message
        self.role = message.turns[-1].role
        self.objection = objection_in(message.whole.acts) if self.role == "user" else None

    def is_in(self, scope: Scope) -> bool:
        """Whether a correction applies here, apart from which reply it replaces."""
        if (self.role, self.objection) != (scope.role, scope.objection):
            return False
        if scope.after:
            is_placed = bool(self.message.replies_to) and scope.after.has(self.after)
        else:  # a question with a subject of its own is the same wherever it comes
            is_own = self.message.whole.acts & {"asks", "follows_up"} == {"asks"}
            is_placed = self.role == "tool" or is_own or not self.message.replies_to
        return is_placed and all(each.has(self.words) for each in scope.words)

    @cached_property
    def after(self) -> Floats:
        """The vector of the agent's turn that the message replies to."""
        return without_values(self._index, self.message.replies_to)

    @cached_property
    def words(self) -> Floats:
        return self._index.question_encoder()(self.wording)

    @property
    def wording(self) -> str:
        return _LONG_NUMBER.sub("0", self.message.whole.text)


def without_values(index: Index, text: str) -> Floats:
    """A text's question vector, with a 0 in place of each name, number and date."""
    schema = index.schema
    text = text[-_READ_CHARACTERS:]
    tokens = tokens_of(text)
    for first, stop, _ in values_in(text, tokens, schema.ordinary_words, schema.known)[::-1]:
        text = f"{text[: tokens[first].start]}0{text[tokens[stop - 1].end :]}"
    return index.question_encoder()(text)


def first_id(outcome: Outcome) -> str:
    return outcome.suggestions[0].reply.id if outcome.suggestions else ""


def corrected(
    index: Index,
    request: Request,
    message: CustomerMessage,
    outcome: Outcome,
    as_built: Callable[[], Fetching[Outcome]],
) -> Fetching[Outcome]:
    """`as_built` answers without live edits or the draft, as a correction outlives both."""
    point = Point(index, message)
    fill = Filler(index, request, message)
    search = index.correction_search
    built_first = None
    if search.needs_built_reply(point.role):
        built_first = first_id((yield from as_built()))
    nearby = search.near(point.role, lambda: point.words, lambda: point.after, built_first)
    for correction in nearby:
        scope = correction.scope
        reply = _going_on(fill, correction.reply) if point.is_in(scope) else None
        if reply is None:
            continue
        if not scope.words:  # it applies wherever the build would offer the reply that it replaces
            if built_first is None:
                built_first = first_id((yield from as_built()))
            if built_first != scope.replaces:
                continue
        displaced = correction.id, scope.replaces
        rest = [other for other in outcome.suggestions if other.reply.id not in displaced]
        confidence = max([_CONFIDENCE, *(other.confidence for other in rest)])
        if confidence >= (request.min_confidence or 0):
            continued = reply._replace(text=fill.draft.going_on_with(reply.text))
            own = Suggestion(continued, 1, confidence, fill.grounded[reply.text], is_corrected=True)
            return outcome._replace(suggestions=[own, *rest][: request.top_k], reason=None)
    return outcome


def _going_on(fill: Filler, stored: StoredReply) -> StoredReply | None:
    """The reply filled in, if it can complete or follow the draft."""
    draft = fill.draft
    reply = fill(stored)
    if reply is None or draft.completed_by(reply.text):
        return reply
    return None if draft.begun or draft.is_repeated_by(reply.text) else reply
