"""Why a conversation gets the suggestions that it does, or none."""

from dataclasses import replace
from typing import Self

from pydantic import BaseModel, Field

from rejoinder.admin_api.replies import ReplyInfo
from rejoinder.api import Reason
from rejoinder.retrieval.call import Outcome, Request, Suggestion
from rejoinder.retrieval.ground import NO_VALUE
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import read, read_turn
from rejoinder.text.records import AS_ASKED, EACH, Record
from rejoinder_server.replies import ReplySnapshot
from rejoinder_server.trials import Trials

_RUNNERS_UP = 5
_RULED_OUT_SHOWN = 3
_FIELDS_SHOWN = 8
_MOST_EXAMPLES = 500  # of one reply, among which the nearest is sought


class ExplainedRecord(BaseModel):
    tool: str
    fields: dict[str, str | None] = Field(description="Its first few.")

    @classmethod
    def of(cls, record: Record) -> Self:
        # These two kinds of field are worked out by Rejoinder, and were not in the result.
        keys = [key for key in record.fields if not key.endswith((AS_ASKED, EACH))]
        fields = {key: record.fields[key] or None for key in keys[:_FIELDS_SHOWN]}
        return cls(tool=record.tool, fields=fields)


class Explained(BaseModel):
    text: str = Field(description="Filled in.")
    ids: list[str]
    title: str
    claims_action: bool
    confidence: float
    missing: list[str]
    reply: ReplyInfo
    by_question: bool = Field(description="Matched by the message, not the whole conversation.")
    is_corrected: bool = Field(description="The owner chose it for a call like this one.")
    example: str | None = Field(description="Its example that is nearest to the message.")
    records: list[ExplainedRecord] = Field(description="The look-up's records that it reports.")


class RuledOutReply(BaseModel):
    text: str = Field(description="With its placeholders.")
    cause: str
    record: ExplainedRecord | None


class Explanation(BaseModel):
    release: str
    replies: list[Explained]
    reason: Reason | None
    threshold: float = Field(description="The confidence that a suggestion needed.")
    runners_up: list[Explained] = Field(description="The best of those that were not suggested.")
    ruled_out: list[RuledOutReply] = Field(description="Fitting replies that a result rules out.")
    removed: ReplyInfo | None = Field(description="It would come first if it were restored.")


def explain(trials: Trials, index: Index, replies: ReplySnapshot, request: Request) -> Explanation:
    outcome = trials.respond(index, request)
    offered = {each.reply.id for each in outcome.suggestions}
    wider = request._replace(top_k=len(offered) + _RUNNERS_UP, min_confidence=0)
    candidates = trials.respond(index, wider).suggestions
    others = [each for each in candidates if each.reply.id not in offered]
    message = read(index, request.turns)
    asked = [each.text for each in (message.whole, *message.parts)]

    def explained(suggestion: Suggestion) -> Explained:
        reply = replies.require(suggestion.reply.id)
        return Explained(
            text=suggestion.reply.text,
            ids=suggestion.ids,
            title=suggestion.title,
            claims_action=suggestion.grounded.claims_action,
            confidence=suggestion.confidence,
            missing=list(suggestion.grounded.missing),
            reply=reply,
            by_question=suggestion.by_question,
            is_corrected=suggestion.is_corrected,
            example=_nearest_example(index, reply, asked) if suggestion.by_question else None,
            records=[ExplainedRecord.of(record) for record in suggestion.grounded.records],
        )

    given = request.min_confidence
    return Explanation(
        release=index.release,
        replies=[explained(each) for each in outcome.suggestions],
        reason=outcome.reason,
        threshold=index.scorer.threshold if given is None else given,
        runners_up=[explained(each) for each in others[:_RUNNERS_UP]],
        ruled_out=_ruled_out(outcome, offered),
        removed=_removed(trials, index, replies, request),
    )


def _ruled_out(outcome: Outcome, offered: set[str]) -> list[RuledOutReply]:
    """The replies that a record rules out. With nothing offered, also those that lack a value."""
    found = {}
    for reply, why in outcome.ruled_out:
        if reply.id in offered:
            continue
        if why.record or (not offered and why.cause.startswith(NO_VALUE)):
            record = ExplainedRecord.of(why.record) if why.record else None
            found[reply.id] = RuledOutReply(text=reply.text, cause=why.cause, record=record)
    return list(found.values())[:_RULED_OUT_SHOWN]


def _nearest_example(index: Index, reply: ReplyInfo, asked: list[str]) -> str | None:
    embed = index.question_encoder()
    queries = [embed(text) for text in asked]

    def fit(example: str) -> float:
        vector = embed(read_turn(index.messages.spelling, example))
        return max(float(vector @ query) for query in queries)

    examples = reply.examples + reply.source_examples
    return max(examples[:_MOST_EXAMPLES], key=fit, default=None)


def _removed(
    trials: Trials, index: Index, replies: ReplySnapshot, request: Request
) -> ReplyInfo | None:
    if not index.overlay.removed:
        return None
    restored = replace(index, overlay=replace(index.overlay, removed=frozenset()))
    best = trials.respond(restored, request).suggestions
    is_removed = best and best[0].reply.id in index.overlay.removed
    return replies.get(best[0].reply.id) if is_removed else None
