"""What a change would do: the calls whose first suggestion differs with it and without it."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from rejoinder.admin_api import MAX_CHANGED_CALLS, ChangedCall, Effect, Said
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.text.messages import Call, Turn
from rejoinder_server.editing import Draft
from rejoinder_server.trials import Trials

_RIVALS = 5  # the replies nearest to a new example, whose own examples are put at risk by it
_MOST_AT_RISK = 500


def effect_of(trials: Trials, live: Index, draft: Draft, own: Sequence[Call] = ()) -> Effect:
    """The `own` calls are meant to change, and are left out."""
    after = trials.with_edits(live, draft.changes)
    at_risk = islice(_at_risk(trials, live, draft), _MOST_AT_RISK)
    corrected = (each.call for edit in draft.log.edits.values() for each in edit.corrections)
    every = chain(at_risk, islice(corrected, _MOST_AT_RISK), trials.build.calls)
    calls = {call.turns: call for call in every if call not in own}.values()
    changed = [
        ChangedCall(messages=[*map(Said.of, call.turns)], before=old, after=new)
        for call in calls
        if (old := trials.first(live, call)) != (new := trials.first(after, call))
    ]
    examples = {text for edit in draft.changes.values() for text in edit.examples}
    # That an example now gets its reply is no news, unless it had another.
    changed = [each for each in changed if each.before or each.messages[-1].content not in examples]
    # A rewording is what the owner typed, and another reply in a call's first place is the news.
    changed.sort(key=lambda each: each.is_reworded())
    return Effect(replayed=len(calls), total=len(changed), changed=changed[:MAX_CHANGED_CALLS])


def _at_risk(trials: Trials, live: Index, draft: Draft) -> Iterator[Call]:
    """A large FAQ's sample has few of its questions, so those near the change are added."""
    asked = [
        text
        for edit in draft.changes.values()
        for text in (*edit.examples, *(each.call.turns[-1].text for each in edit.corrections))
    ][:_MOST_AT_RISK]
    nearest = (trials.respond(live, Request([Turn("user", text)], _RIVALS, 0)) for text in asked)
    rivals = (each.reply.id for outcome in nearest for each in outcome.suggestions)
    for reply in draft.several(dict.fromkeys(chain(draft.changes, rivals))):
        yield from map(Call.asking, (*reply.examples, *reply.source_examples))
