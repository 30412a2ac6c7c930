"""Builds corrections into a release: rows of a gaps sheet, and those that were made live."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rejoinder.correcting.scopes import Scopes
from rejoinder.correcting.templates import Templater, rules_replaced
from rejoinder.local import LocalRelease
from rejoinder.release.catalogue import Entry
from rejoinder.release.corrections import Correction
from rejoinder.retrieval.call import Request
from rejoinder.text.messages import Call, Turn
from rejoinder.text.normalising import reply_id
from rejoinder_build.corpus import Corrected
from rejoinder_build.replies.selection import entry_of


def build_corrections(
    folder: Path, rows: Sequence[Corrected], sample: Sequence[Call], offered: Sequence[Entry]
) -> tuple[list[Correction], list[Entry]]:
    """Also returns the replies that are not among those `offered` already."""
    release = LocalRelease(folder)
    questions = [Call((Turn("user", text),)) for entry in offered for text in entry.examples]
    scopes = Scopes(release.index, release.respond, lambda: [*sample, *questions])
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
        corrections.append(Correction(*entry[:3], rules, scopes.of(call)))
    return corrections, added
