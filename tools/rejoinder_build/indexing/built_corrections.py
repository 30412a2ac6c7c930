"""Builds corrections into a release, and notes what a server needs to make more of them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from rejoinder.correcting.placeholders import CallValues, Template, propose
from rejoinder.correcting.requirements import rules_for
from rejoinder.correcting.scopes import Scopes
from rejoinder.correcting.traffic import Traffic
from rejoinder.local import LocalRelease
from rejoinder.release.catalogue import Entry
from rejoinder.release.corrections import Correction, Direction, Sample
from rejoinder.release.rules import NO_RULES, Rules
from rejoinder.retrieval.apply_corrections import first_id, without_values
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.text.cleaning import clean
from rejoinder.text.messages import Call
from rejoinder.text.normalising import reply_id
from rejoinder_build.corpus import ApprovedCorrection
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.rows import ReplyRow, entry_of, stored_reply

_MESSAGES_EACH = 40
# From this cosine with their mean, a clause is like the messages that a reply usually follows.
_USUAL_COSINE = 0.28


def usual_messages(index: Index, rows: Sequence[ReplyRow]) -> Iterator[tuple[list[str], Direction]]:
    """For each common reply, the ids of its versions and the mean of the messages before it.

    The mean is over several customers, and so gives away none of their wording.
    """
    versions: defaultdict[str, list[ReplyRow]] = defaultdict(list)
    for row in rows:
        versions[row.text].append(row)
    for own in versions.values():
        uses = chain.from_iterable(row.uses for row in own)
        by_customer = {use.customer: use.last_message for use in uses if use.last_message}
        messages = list(by_customer.values())[-_MESSAGES_EACH:]
        if len(messages) >= MIN_CUSTOMERS:
            total = np.sum([without_values(index, clean(text)) for text in messages], axis=0)
            direction = Direction.of(total / np.linalg.norm(total) / _USUAL_COSINE)
            yield sorted({row.entry.id for row in own}), direction


def build_corrections(
    release: LocalRelease,
    rows: Sequence[ApprovedCorrection],
    sample: Sample,
    offered: Sequence[Entry],
) -> tuple[list[Correction], list[Entry]]:
    """The corrections, and those of their replies that are not among the `offered` already."""
    questions = []
    for entry in offered:
        questions += [Call.asking(text) for text in entry.examples]
    traffic = Traffic(release.index, [*sample.calls, *questions])
    scopes = Scopes(traffic, release.respond, sample)
    by_id = {entry.id: entry for entry in offered}
    by_text = {reply_id(entry.text): entry for entry in offered}
    corrections = []
    added = []
    for row in rows:
        call = Call(tuple(row.turns), row.variables)
        text = row.answer.text
        rules = row.rules
        if rules is None:
            text, rules = _as_template(release, call, text, by_id)
        own = entry_of(replace(row.answer, text=text, examples=[]))
        existing = by_id.get(own.id) or by_text.get(reply_id(text))
        # Devices may have the values in a reply that was approved as it is worded. That holds for
        # a sheet's row and for an existing reply, but not for a new live correction.
        confirmed = list(row.confirmed)
        if existing or not row.rules:
            confirmed.append(text)
        reply = stored_reply(existing or own, rules)
        if correction := scopes.correction(reply, call, row.by_words, confirmed):
            corrections.append(correction)
            if not existing:
                by_id[own.id] = own
                added.append(own)
    return corrections, added


def _as_template(
    release: LocalRelease, call: Call, text: str, offered: Mapping[str, Entry]
) -> tuple[str, Rules]:
    """Turns the call's values into placeholders, like those of the reply that it replaces."""
    values = CallValues(release.index, call)
    replaced = offered.get(first_id(release.respond(Request.at(call))))
    known = replaced.read_rules() if replaced else NO_RULES
    model = Template(replaced.text if replaced else "", known.sources)
    template, _ = propose(values, text, model, {})
    return template.text, rules_for(values, template, known)
