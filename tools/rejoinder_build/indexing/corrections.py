"""Builds corrections into a release, and notes what a server needs to make more of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rejoinder.correcting.scopes import Scopes
from rejoinder.correcting.templates import Templater, rules_replaced
from rejoinder.local import LocalRelease
from rejoinder.release.catalogue import Entry
from rejoinder.release.corrections import Correction, Direction, Sample
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.corrections import without_values
from rejoinder.retrieval.index import Index
from rejoinder.text.cleaning import clean
from rejoinder.text.messages import Call
from rejoinder.text.normalising import reply_id
from rejoinder_build.corpus import Corrected
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.selection import Row, entry_of

_MESSAGES_EACH = 40
_USUAL = 0.28  # the cosine of a clause with the mean of the messages before a reply


def usual_messages(index: Index, rows: Sequence[Row]) -> Iterator[tuple[list[str], Direction]]:
    """Each is the mean over several customers, and so has none of their wording."""
    versions: defaultdict[str, list[Row]] = defaultdict(list)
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
    release: LocalRelease, rows: Sequence[Corrected], sample: Sample, offered: Sequence[Entry]
) -> tuple[list[Correction], list[Entry]]:
    """Also returns the replies that are not among those `offered` already."""
    questions = [Call.asking(text) for entry in offered for text in entry.examples]
    scopes = Scopes(release.index, release.respond, sample, questions)
    by_id, by_text = {e.id: e for e in offered}, {reply_id(e.text): e for e in offered}
    corrections, added = [], []
    for row in rows:
        call = Call(tuple(row.turns), row.variables)
        text, rules = row.answer.text, row.rules
        if rules is None:
            replaced = rules_replaced(release.respond(Request.at(call)))
            text, rules = Templater(release.index, call, replaced).written(text)
        own = entry_of(replace(row.answer, text=text, examples=[]))
        if not (entry := by_id.get(own.id) or by_text.get(reply_id(text))):
            added.append(entry := by_id.setdefault(own.id, own))
        corrections.append(Correction(*entry[:3], rules, scopes.of(call, row.by_words)))
    return corrections, added
