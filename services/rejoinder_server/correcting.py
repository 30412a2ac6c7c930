"""`POST /corrections`, turned into an edit."""

from rejoinder.admin_api import Corrected, NewCorrection, StoredReply
from rejoinder.correcting.templates import Templater, rules_replaced
from rejoinder.errors import ServiceError
from rejoinder.release.rules import NO_RULES, Rules
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.corrections import first_id
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import read
from rejoinder.text.messages import Call
from rejoinder_server.editing import Draft
from rejoinder_server.edits import CorrectedCall
from rejoinder_server.trials import Trials

_NEVER_ANSWERED = {
    "silenced": "this conversation has a silenced topic, and changing those takes a new build",
    "automatic": "this is read as an automatic message, which gets no reply",
}


def correct(trials: Trials, live: Index, draft: Draft, body: NewCorrection) -> Corrected:
    """It is refused unless that very call would then get the reply."""
    call = body.call()
    before = trials.respond(live, Request.at(call))
    if before.reason in _NEVER_ANSWERED:
        raise ServiceError(409, _NEVER_ANSWERED[before.reason])
    if body.text is None:
        picked = draft.require(str(body.reply))
        if picked.removed:
            raise ServiceError(409, f"reply {picked.id} is removed; restore it first")
        rules = Templater(live, call, _known_rules(live, draft, picked.id)).picked(picked.text)
        id = picked.id
    else:
        text, rules = Templater(live, call, rules_replaced(before)).written(body.text)
        id = draft.with_wording(text)
    reply = draft.correct(id, CorrectedCall(call, rules, by_words=body.by_words))
    after = trials.with_edits(live, draft.changes)
    _require_offered(trials, after, call, reply)
    scope = after.corrections[0].scope
    replaces = None if scope.words else draft.get(scope.replaces)
    return Corrected(reply=reply, replaces=replaces)


def _known_rules(live: Index, draft: Draft, id: str) -> Rules:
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
