"""The questions that new examples would take from other replies.

Each question is put to the release with and without the change, so a warning is never a guess.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from pydantic import BaseModel

from rejoinder.admin_api import Changes, StoredReply
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.text.messages import Turn
from rejoinder_server.editing import Draft
from rejoinder_server.replies import Replies
from rejoinder_server.trials import Trials

_RIVALS = 5  # the replies nearest to a new example, whose own examples are put at risk by it
_MOST_EXAMPLES = 200
_MOST_QUESTIONS = 1000


class Takeover(BaseModel):
    reply: StoredReply
    questions: list[str]


def takeovers(trials: Trials, index: Index, replies: Replies, changes: Changes) -> list[Takeover]:
    draft = Draft(replies)
    changed = [*map(draft.add, changes.add), *(draft.change(c.id, c) for c in changes.change)]
    gains = {reply.id: new for reply in changed if (new := _new_examples(replies, reply))}
    if not gains:
        return []
    examples = [example for new in gains.values() for example in new][:_MOST_EXAMPLES]
    after = trials.with_edits(index, draft.changes)

    def answers(under: Index, question: str, top_k: int, least: float | None = None) -> list[str]:
        found = trials.respond(under, Request([Turn("user", question)], top_k, least)).suggestions
        return [each.reply.id for each in found if each.by_question]

    def at_risk() -> Iterator[str]:
        yield from examples
        rivals = (key for example in examples for key in answers(index, example, _RIVALS, 0))
        for rival in replies.several(dict.fromkeys(rivals)):
            yield from (*rival.examples, *rival.source_examples)

    lost: dict[str, list[str]] = defaultdict(list)
    for question in dict.fromkeys(islice(at_risk(), _MOST_QUESTIONS)):
        if (new := answers(after, question, 1)) and new[0] in gains:
            for old in set(answers(index, question, 1)) - set(new):
                lost[old].append(question)
    return [Takeover(reply=reply, questions=lost[reply.id]) for reply in replies.several(lost)]


def _new_examples(replies: Replies, reply: StoredReply) -> list[str]:
    """An added reply without examples is matched by its own text."""
    if (before := replies.get(reply.id)) is None:
        return reply.examples or [reply.text]
    return [example for example in reply.examples if example not in before.examples]
