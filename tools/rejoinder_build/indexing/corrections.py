"""Builds corrections into a release: rows of a gaps sheet, and those that were made live."""

from collections.abc import Sequence
from pathlib import Path

from rejoinder.correcting.scopes import Scopes
from rejoinder.correcting.templates import Templater, rules_replaced
from rejoinder.local import LocalRelease
from rejoinder.release.catalogue import Entry
from rejoinder.release.corrections import Call, Correction
from rejoinder.retrieval.call import Request
from rejoinder.text.messages import Turn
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
    known = {reply_id(entry.text): entry for entry in offered}
    corrections, added = [], []
    for row in rows:
        call = Call(tuple(row.turns), row.variables)
        text, rules = row.answer.text, row.rules
        if rules is None:
            replaced = rules_replaced(release.respond(Request.at(call)))
            text, rules = Templater(release.index, call, replaced).written(text)
        if (key := reply_id(text)) not in known:
            known[key] = entry_of(row.answer)._replace(
                id=row.answer.id or key, text=text, examples=()
            )
            added.append(known[key])
        corrections.append(Correction(*known[key][:3], rules, scopes.of(call)))
    return corrections, added
