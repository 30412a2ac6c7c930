"""What a change would do: the calls whose first suggestion differs with it and without it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import chain, islice

import numpy as np

from rejoinder.admin_api.changes import MAX_CHANGED_CALLS, ChangedCall, Effect, Said
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.text.messages import Call, Turn, Turns
from rejoinder_server.editing import PendingEdits
from rejoinder_server.trials import Trials

_RIVALS = 5  # the replies nearest to a new example, whose own examples are put at risk by it
_MOST_AT_RISK = 500  # of those examples, and also of corrected calls
_MOST_NEAR = 10
_NEAR = 0.3  # the least score against the new rows of a call that is listed as near


def effect_of(trials: Trials, live: Index, draft: PendingEdits, own: Sequence[Call] = ()) -> Effect:
    """Replays calls with the draft and without it.

    The `own` calls are meant to change, and are left out.
    """
    after = trials.with_edits(live, draft.changes)
    examples: set[str] = set()
    for edit in draft.changes.values():
        examples.update(edit.examples)
    # The sample has a common call as often as the logs do, and each time counts.
    times_sampled = Counter(call.turns for call in trials.build.calls)

    replayed = 0
    changed: list[ChangedCall] = []
    unreached: set[Turns] = set()
    for call in _calls_to_replay(trials, live, draft, own):
        times = max(times_sampled[call.turns], 1)
        replayed += times
        old = trials.first_as_live(live, call)
        new = trials.first(after, call)
        # An example is expected to get its reply, which is worth listing only if it had another.
        is_expected = old is None and call.turns[-1].text in examples
        if old != new and not is_expected:
            difference = ChangedCall(messages=Said.all_of(call.turns), before=old, after=new)
            changed += [difference] * times
        if new is None or new.id not in draft.changes:
            unreached.add(call.turns)
    # Calls that get another reply come before those whose reply is only reworded.
    changed.sort(key=ChangedCall.is_reworded)
    return Effect(
        replayed=replayed,
        total=len(changed),
        changed=changed[:MAX_CHANGED_CALLS],
        near=[Said.all_of(turns) for turns in _nearest(trials, draft, unreached)],
    )


def _calls_to_replay(
    trials: Trials, live: Index, draft: PendingEdits, own: Sequence[Call]
) -> Iterable[Call]:
    at_risk = islice(_at_risk(trials, live, draft), _MOST_AT_RISK)
    corrected = islice(_corrected_calls(draft), _MOST_AT_RISK)
    every = chain(at_risk, corrected, trials.build.calls)
    return {call.turns: call for call in every if call not in own}.values()


def _corrected_calls(draft: PendingEdits) -> Iterator[Call]:
    for edit in draft.log.edits.values():
        for corrected in edit.corrections:
            yield corrected.call


def _nearest(trials: Trials, draft: PendingEdits, among: Set[Turns]) -> list[Turns]:
    """The calls from which the owner may widen a change."""
    traffic = trials.build.traffic
    asked = _new_questions(draft)[:_MOST_NEAR]
    if not asked:
        return []
    rows = np.stack(traffic.rows_for(asked))
    scores: dict[Turns, float] = {}
    for point in traffic.points:
        turns = tuple(point.message.turns)
        if turns in among:
            scores[turns] = float((rows @ point.words).max())
    near = [turns for turns, score in scores.items() if score >= _NEAR]
    return sorted(near, key=scores.__getitem__, reverse=True)[:_MOST_NEAR]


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
    asked: list[str] = []
    for edit in draft.changes.values():
        asked += edit.examples
        asked += [corrected.call.turns[-1].text for corrected in edit.corrections]
    ids = list(draft.changes)
    for text in asked[:_MOST_AT_RISK]:
        request = Request([Turn("user", text)], top_k=_RIVALS, min_confidence=0)
        ids += [each.reply.id for each in trials.respond(live, request).suggestions]
    for reply in draft.several(dict.fromkeys(ids)):
        for example in reply.examples + reply.source_examples:
            yield Call.asking(example)
