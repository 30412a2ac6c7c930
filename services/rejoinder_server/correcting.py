"""`POST /corrections`, turned into an edit."""

from collections.abc import Iterator
from typing import NamedTuple

from rejoinder.admin_api import (
    Corrected,
    NewCorrection,
    Proposals,
    ProposedCondition,
    ProposedPlaceholder,
    Said,
    StoredCorrection,
    StoredReply,
)
from rejoinder.correcting.placeholders import CallValues, Proposal, Template, propose, sources_of
from rejoinder.correcting.requirements import rules_for
from rejoinder.correcting.screening import Screen
from rejoinder.errors import ServiceError
from rejoinder.release.rules import NO_RULES, Rules
from rejoinder.retrieval.apply_corrections import first_id
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import read
from rejoinder.text.messages import Call
from rejoinder.text.records import AS_ASKED
from rejoinder.text.states import SORTS
from rejoinder_server.editing import PendingEdits
from rejoinder_server.edits import CorrectedCall
from rejoinder_server.trials import Trials

_NEVER_ANSWERED = {
    "silenced": "this conversation has a silenced topic, and changing those takes a new build",
    "automatic": "this is read as an automatic message, which gets no reply",
}


class _Prepared(NamedTuple):
    text: str
    corrected: CorrectedCall
    proposals: Proposals
    details: list[str]  # the customer's own, which the text still has


def corrections_of(
    trials: Trials, _: Index, draft: PendingEdits, id: str
) -> list[StoredCorrection]:
    edit = draft.edit_of(id)
    text = edit.text if edit.is_bound else None
    return [
        StoredCorrection(
            messages=[Said.of(turn) for turn in each.call.turns],
            by_words=each.by_words,
            withheld_for=Screen(trials.build.traffic, each.call, each.confirmed).details_in(
                text or ""
            ),
            at=each.made_at / 1000,
        )
        for each in edit.corrections
    ]


def proposals_for(
    trials: Trials, live: Index, draft: PendingEdits, body: NewCorrection
) -> Proposals:
    return _prepare(trials, live, draft, body).proposals


def correct(trials: Trials, live: Index, draft: PendingEdits, body: NewCorrection) -> Corrected:
    """It is refused unless that very call would then get the reply."""
    text, corrected, proposals, details = _prepare(trials, live, draft, body)
    if details:
        raise ServiceError(
            409,
            f"the reply repeats this customer's details, which every device would get: "
            f"{', '.join(details)}. Take them out, or confirm that any customer may see them",
        )
    reply = draft.correct(body.reply or draft.with_wording(text), corrected)
    after = trials.with_edits(live, draft.changes)
    _require_offered(trials, after, corrected.call, reply)
    scope = after.corrections[0].scope
    replaces = None if scope.words else draft.get(scope.replaces)
    return Corrected(reply=reply, replaces=replaces, **dict(proposals))


def _prepare(trials: Trials, live: Index, draft: PendingEdits, body: NewCorrection) -> _Prepared:
    call = body.call()
    before = trials.respond(live, Request.at(call))
    if before.reason in _NEVER_ANSWERED:
        raise ServiceError(409, _NEVER_ANSWERED[before.reason])
    values = CallValues(live, call)
    model = draft.require(body.reply) if body.reply is not None else draft.get(first_id(before))
    if body.reply is not None and model and model.removed:
        raise ServiceError(409, f"reply {model.id} is removed; restore it first")
    known_rules = _known_rules(live, draft, model.id) if model else NO_RULES
    known = Template(model.text if model else "", known_rules.sources)
    proposed: list[Proposal] = []
    if body.text is None:
        template = Template(known.text, sources_of(values, known.text, known))
    else:
        template, proposed = propose(values, body.text, known, body.placeholders)

    kept = [text for text, is_used in body.placeholders.items() if not is_used]
    required = [values.fields.get(key, "") for key, is_on in body.conditions.items() if is_on]
    waived = [key for key, is_on in body.conditions.items() if not is_on]
    unconfirmed = Screen(trials.build.traffic, call)
    details = unconfirmed.details_in(template.text) if body.text else []
    placeholders = [ProposedPlaceholder(**each._asdict()) for each in proposed]
    for text in sorted({*details} - {each.text for each in proposed}):
        placeholders.append(ProposedPlaceholder(text=text, name=None, is_used=text not in kept))
    strictest = rules_for(values, template, known_rules)
    conditions = [*_conditions(values, strictest, template.text, unconfirmed, body)]

    rules = rules_for(values, template, known_rules, waived)
    corrected = CorrectedCall(call, rules, by_words=body.by_words, confirmed=(*kept, *required))
    proposals = Proposals(placeholders=placeholders, conditions=conditions)
    return _Prepared(template.text, corrected, proposals, [d for d in details if d not in kept])


def _conditions(
    values: CallValues, rules: Rules, text: str, screen: Screen, body: NewCorrection
) -> Iterator[ProposedCondition]:
    """Those on a field's very value. The others only ask that it have one."""
    for key, (state,) in rules.records[0].fields if rules.records else ():
        if state not in SORTS and not key.endswith(AS_ASKED):
            is_private = screen.is_private(key, state, text)
            yield ProposedCondition(
                field=key,
                value=values.fields[key],
                is_required=body.conditions.get(key, not is_private),
                is_private=is_private,
            )


def _known_rules(live: Index, draft: PendingEdits, id: str) -> Rules:
    entry = draft.catalogue.get(id)
    earlier = (each.rules for each in draft.edit_of(id).corrections)
    known = *live.schema.rules.get(id, ()), *([entry.read_rules()] if entry else ()), *earlier
    return next((rules for rules in known if rules.sources), NO_RULES)


def _require_offered(trials: Trials, after: Index, call: Call, reply: StoredReply) -> None:
    request = Request.at(call)
    if first_id(trials.respond(after, request)) == reply.id:
        return
    fill = Filler(after, request, read(after, call.turns))
    fill(next(each.reply for each in after.corrections if each.id == reply.id))
    cause = next((why.cause for _, why in fill.ruled_out), "it is in another language")
    raise ServiceError(409, f"that reply cannot be sent in this conversation: {cause}")
