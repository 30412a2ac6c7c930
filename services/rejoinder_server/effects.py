"""What a change would do: the calls whose first suggestion differs with it and without it."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import chain, islice

import numpy as np

from rejoinder.admin_api import MAX_CHANGED_CALLS, ChangedCall, Effect, Said
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.text.messages import Call, Turn, Turns
from rejoinder_server.editing import PendingEdits
from rejoinder_server.trials import Trials

_RIVALS = 5  # the replies nearest to a new example, whose own examples are put at risk by it
_MOST_AT_RISK = 500
_MOST_NEAR = 10
_NEAR = 0.3  # a score against the new rows


def effect_of(trials: Trials, live: Index, draft: PendingEdits, own: Sequence[Call] = ()) -> Effect:
    """The `own` calls are meant to change, and are left out."""
    after = trials.with_edits(live, draft.changes)
    at_risk = islice(_at_risk(trials, live, draft), _MOST_AT_RISK)
    corrected = (each.call for edit in draft.log.edits.values() for each in edit.corrections)
    times = Counter(call.turns for call in trials.build.calls)
    every = chain(at_risk, islice(corrected, _MOST_AT_RISK), trials.build.calls)
    calls = {call.turns: call for call in every if call not in own}.values()
    firsts = {
        call.turns: (trials.first_as_live(live, call), trials.first(after, call)) for call in calls
    }
    # The sample has a common call as often as the logs do, and each time counts.
    changed = [
        ChangedCall(messages=[*map(Said.of, turns)], before=old, after=new)
        for turns, (old, new) in firsts.items()
        for _ in range(max(times[turns], 1))
        if old != new
    ]
    examples = {text for edit in draft.changes.values() for text in edit.examples}
    # That an example now gets its reply is no news, unless it had another.
    changed = [each for each in changed if each.before or each.messages[-1].content not in examples]
    # A rewording is what the owner typed, and another reply in a call's first place is the news.
    changed.sort(key=lambda each: each.is_reworded())
    unreached = {
        turns for turns, (_, new) in firsts.items() if not new or new.id not in draft.changes
    }
    return Effect(
        replayed=sum(max(times[turns], 1) for turns in firsts),
        total=len(changed),
        changed=changed[:MAX_CHANGED_CALLS],
        near=[[*map(Said.of, turns)] for turns in _nearest(trials, draft, unreached)],
    )


def _nearest(trials: Trials, draft: PendingEdits, among: Set[Turns]) -> list[Turns]:
    """The calls from which the owner may widen a change."""
    traffic = trials.build.traffic
    asked = _new_questions(draft)[:_MOST_NEAR]
    if not asked:
        return []
    rows = np.stack(traffic.rows_for(asked))
    scores = {}
    for point in traffic.points:
        if (turns := tuple(point.message.turns)) in among:
            scores[turns] = float((rows @ point.words).max())
    near = [turns for turns, score in scores.items() if score >= _NEAR]
    return [*sorted(near, key=scores.__getitem__, reverse=True)[:_MOST_NEAR]]


def _new_questions(draft: PendingEdits) -> list[str]:
    asked = []
    for key, edit in draft.changes.items():
        stored = draft.log.edits.get(key) or edit.blank()
        asked += [example for example in edit.examples if example not in stored.examples]
        new = (each for each in edit.corrections if each not in stored.corrections)
        asked += [each.question() for each in new if each.call.turns[-1].role == "user"]
    return asked


def _at_risk(trials: Trials, live: Index, draft: PendingEdits) -> Iterator[Call]:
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
