"""Why a conversation gets the suggestions that it does, or none."""

from dataclasses import replace

from pydantic import BaseModel, Field

from rejoinder.admin_api import StoredReply
from rejoinder.api import Reason
from rejoinder.retrieval.call import Request, Suggestion
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import read, read_turn
from rejoinder_server.replies import Replies
from rejoinder_server.trials import Trials

_RUNNERS_UP = 5
_MOST_EXAMPLES = 500  # of one reply


class Explained(BaseModel):
    text: str = Field(description="Filled in.")
    confidence: float
    missing: list[str]
    reply: StoredReply
    by_question: bool = Field(description="Matched by the message, not the whole conversation.")
    example: str | None = Field(description="Its example that is nearest to the message.")


class Explanation(BaseModel):
    release: str
    replies: list[Explained]
    reason: Reason | None
    threshold: float = Field(description="The confidence that a suggestion needed.")
    runners_up: list[Explained] = Field(description="The best of those that were not suggested.")
    removed: StoredReply | None = Field(description="It would come first if it were restored.")


def explain(trials: Trials, index: Index, replies: Replies, request: Request) -> Explanation:
    outcome = trials.respond(index, request)
    offered = {each.reply.id for each in outcome.suggestions}
    wider = request._replace(top_k=len(offered) + _RUNNERS_UP, min_confidence=0)
    others = [s for s in trials.respond(index, wider).suggestions if s.reply.id not in offered]
    message = read(index, [turn for turn in request.turns if turn[0] != "tool"])

    def explained(suggestion: Suggestion) -> Explained:
        reply, asked = replies.require(suggestion.reply.id), [message.text, *message.parts]
        return Explained(
            text=suggestion.reply.text,
            confidence=suggestion.confidence,
            missing=list(suggestion.missing),
            reply=reply,
            by_question=suggestion.by_question,
            example=_nearest_example(index, reply, asked) if suggestion.by_question else None,
        )

    given = request.min_confidence
    return Explanation(
        release=index.release,
        replies=[*map(explained, outcome.suggestions)],
        reason=outcome.reason,
        threshold=index.manifest.threshold if given is None else given,
        runners_up=[*map(explained, others[:_RUNNERS_UP])],
        removed=_removed(trials, index, replies, request),
    )


def _nearest_example(index: Index, reply: StoredReply, asked: list[str]) -> str | None:
    embed = index.question_encoder()
    queries = [*map(embed, asked)]

    def fit(example: str) -> float:
        vector = embed(read_turn(index.input_filter, example))
        return max(float(vector @ query) for query in queries)

    return max([*reply.examples, *reply.source_examples][:_MOST_EXAMPLES], key=fit, default=None)


def _removed(
    trials: Trials, index: Index, replies: Replies, request: Request
) -> StoredReply | None:
    if not index.overlay.removed:
        return None
    restored = replace(index, overlay=replace(index.overlay, removed=frozenset()))
    best = trials.respond(restored, request).suggestions
    is_removed = best and best[0].reply.id in index.overlay.removed
    return replies.get(best[0].reply.id) if is_removed else None
