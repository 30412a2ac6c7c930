"""Builds corrections into a release, and notes what a server needs to make more of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rejoinder.correcting.placeholders import CallValues, Template, propose
from rejoinder.correcting.requirements import rules_for
from rejoinder.correcting.scopes import Scopes
from rejoinder.correcting.traffic import Traffic
from rejoinder.local import LocalRelease
from rejoinder.release.catalogue import Entry
from rejoinder.release.cluster import StoredReply
from rejoinder.release.corrections import Correction, Direction, Sample
from rejoinder.release.rules import NO_RULES
from rejoinder.retrieval.apply_corrections import first_id, without_values
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.text.cleaning import clean
from rejoinder.text.messages import Call
from rejoinder.text.normalising import reply_id
from rejoinder_build.corpus import ApprovedCorrection
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.selection import ReplyRow, entry_of

_MESSAGES_EACH = 40
_USUAL = 0.28  # the cosine of a clause with the mean of the messages before a reply


def usual_messages(index: Index, rows: Sequence[ReplyRow]) -> Iterator[tuple[list[str], Direction]]:
    """Each is the mean over several customers, and so has none of their wording."""
    versions: defaultdict[str, list[ReplyRow]] = defaultdict(list)
    for row in rows:
        versions[row.text].append(row)
    for own in versions.values():
        uses = (use for row in own for use in row.uses if use.last_message)
        said = [*{use.customer: use.last_message for use in uses}.values()][-_MESSAGES_EACH:]
        if len(said) >= MIN_CUSTOMERS:
            total = np.sum([without_values(index, clean(text)) for text in said], axis=0)
            direction = Direction.of(total / np.linalg.norm(total) / _USUAL)
            yield sorted({row.entry.id for row in own}), direction


def build_corrections(
    release: LocalRelease,
    rows: Sequence[ApprovedCorrection],
    sample: Sample,
    offered: Sequence[Entry],
) -> tuple[list[Correction], list[Entry]]:
    """Also returns the replies that are not among those `offered` already."""
    questions = [Call.asking(text) for entry in offered for text in entry.examples]
    traffic = Traffic(release.index, [*sample.calls, *questions])
    scopes = Scopes(traffic, release.respond, sample)
    by_id = {entry.id: entry for entry in offered}
    by_text = {reply_id(entry.text): entry for entry in offered}
    corrections, added = [], []
    for row in rows:
        call = Call(tuple(row.turns), row.variables)
        text, rules = row.answer.text, row.rules
        if rules is None:
            values = CallValues(release.index, call)
            replaced = by_id.get(first_id(release.respond(Request.at(call))))
            known = replaced.read_rules() if replaced else NO_RULES
            model = Template(replaced.text if replaced else "", known.sources)
            template, _ = propose(values, text, model, {})
            text, rules = template.text, rules_for(values, template, known)
        own = entry_of(replace(row.answer, text=text, examples=[]))
        entry = by_id.get(own.id) or by_text.get(reply_id(text))
        # A row of a sheet has been approved as it is worded, and a live correction may not have.
        confirmed = row.confirmed if row.rules and not entry else [*row.confirmed, text]
        made = scopes.correction(
            StoredReply(*(entry or own)[:3], rules), call, row.by_words, confirmed
        )
        if made:
            corrections.append(made)
            if not entry:
                added.append(by_id.setdefault(own.id, own))
    return corrections, added
