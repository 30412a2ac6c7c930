"""What goes into a call, and what comes out."""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from rejoinder.api import Reason, RespondRequest
from rejoinder.release.cluster import StoredReply
from rejoinder.release.scorer import Features
from rejoinder.retrieval.ground import Grounded, RuledOut
from rejoinder.retrieval.plugins import Context
from rejoinder.text.messages import Call, Turns
from rejoinder.text.topics import SilencedTopic

_NONE: Mapping[str, Any] = MappingProxyType({})


class Request(NamedTuple):
    turns: Turns
    top_k: int = 3
    min_confidence: float | None = None
    variables: Mapping[str, object] = _NONE
    draft: str = ""
    filter: Mapping[str, object] = _NONE
    exclude: Collection[str] = ()

    @classmethod
    def of(cls, body: RespondRequest) -> Self:
        return cls(
            body.turns(),
            body.top_k,
            body.min_confidence,
            body.variables,
            body.draft,
            body.filter,
            frozenset(body.exclude),
        )

    @classmethod
    def at(cls, call: Call) -> Self:
        return cls(call.turns, variables=call.variables)


class Candidate(NamedTuple):
    reply: StoredReply  # filled in, and with the draft before it
    score: float
    features: Features
    grounded: Grounded = Grounded("")
    is_barred: bool = False  # it was removed, or the message rules it out
    later_ids: tuple[str, ...] = ()  # of the replies that follow the first in its text

    def suggested(self, confidence: float) -> "Suggestion":
        by_question = bool(self.features.answer)
        return Suggestion(
            self.reply, self.score, confidence, self.grounded, by_question, later_ids=self.later_ids
        )

    def with_features(self, **features: float) -> "Candidate":
        return self._replace(features=self.features._replace(**features))


class Suggestion(NamedTuple):
    reply: StoredReply  # filled in, and with the draft before it
    score: float
    confidence: float
    grounded: Grounded = Grounded("")
    # Matched by the user's message against its example questions, or by the whole conversation.
    by_question: bool = False
    is_corrected: bool = False
    later_ids: tuple[str, ...] = ()
    title: str = ""  # of a macro that was searched for

    @property
    def ids(self) -> list[str]:
        return [self.reply.id, *self.later_ids]

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.reply.id,
            "ids": self.ids,
            "text": self.reply.text,
            "title": self.title,
            "confidence": self.confidence,
            "metadata": self.reply.metadata,
            "missing": self.grounded.missing,
            "claims_action": self.grounded.claims_action,
        }


class PredictedLookUp(NamedTuple):
    name: str
    confidence: float


class Outcome(NamedTuple):
    suggestions: Sequence[Suggestion] = ()
    reason: Reason | None = None  # why there are none
    scored: int = 0  # rows
    context: Context | None = None
    candidates: Sequence[Candidate] = ()
    ruled_out: Sequence[tuple[StoredReply, RuledOut]] = ()  # in the order that they came up
    topic: SilencedTopic | None = None
    look_up: PredictedLookUp | None = None

    def as_json(self) -> dict[str, Any]:
        """Its part of a `RespondResponse` as plain data, which is several times quicker to make."""
        return {
            "status": "ok" if self.suggestions else "no_match",
            "reason": self.reason,
            "topic": self.topic,
            "look_up": self.look_up and self.look_up._asdict(),
            "replies": [suggestion.as_json() for suggestion in self.suggestions],
        }
