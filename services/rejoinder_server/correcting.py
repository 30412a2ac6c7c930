"""Turns `POST /corrections` into an edit."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rejoinder.admin_api.changes import (
    Corrected,
    Proposals,
    ProposedCondition,
    ProposedPlaceholder,
    Said,
    StoredCorrection,
)
from rejoinder.admin_api.replies import ReplyInfo
from rejoinder.admin_api.requests import NewCorrection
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
    # Any other wording is on the devices already, so nothing in it is withheld.
    text = edit.text if edit.is_bound and edit.text else ""
    corrections = []
    for corrected in edit.corrections:
        screen = Screen(trials.build.traffic, corrected.call, corrected.confirmed)
        stored = StoredCorrection(
            messages=Said.all_of(corrected.call.turns),
            by_words=corrected.by_words,
            withheld_for=screen.details_in(text),
            at=corrected.made_at / 1000,
        )
        corrections.append(stored)
    return corrections


def proposals_for(
    trials: Trials, live: Index, draft: PendingEdits, body: NewCorrection
) -> Proposals:
    return _prepare(trials, live, draft, body).proposals


def correct(trials: Trials, live: Index, draft: PendingEdits, body: NewCorrection) -> Corrected:
    """Makes a correction, which is refused unless its own call would then get the reply."""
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
    known, known_rules = _known_reply(live, draft, body, first_id(before))
    proposed: list[Proposal] = []
    if body.text is None:
        template = Template(known.text, sources_of(values, known.text, known))
    else:
        template, proposed = propose(values, body.text, known, body.placeholders)

    kept = [text for text, is_used in body.placeholders.items() if not is_used]
    required = [values.fields.get(key, "") for key, is_on in body.conditions.items() if is_on]
    waived = [key for key, is_on in body.conditions.items() if not is_on]
    rules = rules_for(values, template, known_rules, waived)
    corrected = CorrectedCall(call, rules, by_words=body.by_words, confirmed=(*kept, *required))

    # The proposals list every choice, so they are worked out as if the owner had made none.
    unconfirmed = Screen(trials.build.traffic, call)
    details = unconfirmed.details_in(template.text) if body.text else []
    strictest = rules_for(values, template, known_rules)
    proposals = Proposals(
        placeholders=_placeholders(proposed, details, kept),
        conditions=list(_conditions(values, strictest, template.text, unconfirmed, body)),
    )
    remaining = [detail for detail in details if detail not in kept]
    return _Prepared(template.text, corrected, proposals, remaining)


def _known_reply(
    live: Index, draft: PendingEdits, body: NewCorrection, suggested: str
) -> tuple[Template, Rules]:
    """The reply that the owner picked, or else the one that the call is `suggested` now."""
    if body.reply is None:
        reply = draft.get(suggested)
    else:
        reply = draft.require(body.reply)
        if reply.removed:
            raise ServiceError(409, f"reply {reply.id} is removed; restore it first")
    if reply is None:
        return Template("", NO_RULES.sources), NO_RULES
    rules = _known_rules(live, draft, reply.id)
    return Template(reply.text, rules.sources), rules


def _placeholders(
    proposed: Sequence[Proposal], details: Sequence[str], kept: Sequence[str]
) -> list[ProposedPlaceholder]:
    """The proposed placeholders, and then the customer's details that none can stand for."""
    placeholders = [ProposedPlaceholder(**each._asdict()) for each in proposed]
    for text in sorted(set(details) - {each.text for each in proposed}):
        placeholders.append(ProposedPlaceholder(text=text, name=None, is_used=text not in kept))
    return placeholders


def _conditions(
    values: CallValues, rules: Rules, text: str, screen: Screen, body: NewCorrection
) -> Iterator[ProposedCondition]:
    """The conditions on a field's exact value. The others only ask that it have one."""
    if not rules.records:
        return
    for key, (state,) in rules.records[0].fields:
        if state not in SORTS and not key.endswith(AS_ASKED):
            is_private = screen.is_private(key, state, text)
            yield ProposedCondition(
                field=key,
                value=values.fields[key],
                is_required=body.conditions.get(key, not is_private),
                is_private=is_private,
            )


def _known_rules(live: Index, draft: PendingEdits, id: str) -> Rules:
    """The first of a reply's rules that say where its values come from."""
    known = list(live.schema.rules.get(id, ()))
    if entry := draft.catalogue.get(id):
        known.append(entry.read_rules())
    known += [corrected.rules for corrected in draft.edit_of(id).corrections]
    return next((rules for rules in known if rules.sources), NO_RULES)


def _require_offered(trials: Trials, after: Index, call: Call, reply: ReplyInfo) -> None:
    request = Request.at(call)
    if first_id(trials.respond(after, request)) == reply.id:
        return
    # Filling the reply in once more shows what rules it out.
    fill = Filler(after, request, read(after, call.turns))
    fill(next(each.reply for each in after.corrections if each.id == reply.id))
    cause = next((why.cause for _, why in fill.ruled_out), "it is in another language")
    raise ServiceError(409, f"that reply cannot be sent in this conversation: {cause}")
