"""What becomes of the edits when another build goes live.

A part of an edit that the new source has too is retired, and a rollback brings it back. An edit
whose source has changed still wins. An edit whose reply has gone is kept in case the reply returns.
"""

from collections.abc import Mapping
from dataclasses import replace

from rejoinder.release.catalogue import Entry
from rejoinder.text.normalising import normalise, reply_id
from rejoinder_server.catalogue import Catalogue
from rejoinder_server.edits import Edit, Retired, snapshot


def carried_over(
    edits: Mapping[str, Edit], catalogue: Catalogue, leaving: str, build: str
) -> tuple[dict[str, Edit], int]:
    """The edits less all that the new build's source has taken in, and how many lost a part.

    Otherwise an edit would go on hiding its reply when the source was next corrected.
    """
    carried = {key: _revived(edit, edits, build) for key, edit in edits.items()}
    retired = 0

    def settle(old: Edit, new: Edit, moved_to: str) -> None:
        earlier = Retired(leaving, replace(old, retired=None), moved_to)
        carried[old.id] = replace(new, retired=earlier)

    for key in edits:
        edit = carried[key]
        entry = _counterpart(edit, catalogue) if edit.has_content() else None
        if entry is None:
            continue
        rest = _less(edit, entry)
        if entry.id == key and rest != edit:
            settle(edit, rest, key)
            retired += 1
        elif entry.id != key:  # the source has taken in an addition under another id
            heir = carried.get(entry.id, Edit(entry.id))
            if heir.removed:
                continue
            settle(edit, edit.blank(), entry.id)
            if rest.has_content():
                settle(heir, _joined(heir, rest), entry.id)
            retired += 1
    return carried, retired


def _revived(edit: Edit, edits: Mapping[str, Edit], build: str) -> Edit:
    """Brings back what was retired on leaving `build`, and forgets what any other build retired."""
    if edit.retired is None:
        return edit
    if edit.retired.build != build:
        return replace(edit, retired=None)
    heir = edits.get(edit.retired.moved_to, edit)
    decision = heir if heir.removed else edit
    return replace(edit.retired.edit, removed=decision.removed, decided_at=decision.decided_at)


def _counterpart(edit: Edit, catalogue: Catalogue) -> Entry | None:
    """The built reply that may have taken the edit in."""
    entry = catalogue.get(edit.id)
    if edit.source is not None or edit.text is None:
        return entry
    # An addition is taken in by an approved answer with its text, under whichever id. That agents
    # have sent it is not enough: the next logs may not have it.
    if entry and not entry.logged:
        return entry if _same(entry.text, edit.text) else None
    if edit.removed:
        return None
    return next((other for other in catalogue.with_text(edit.text) if not other.logged), None)


def _less(edit: Edit, entry: Entry) -> Edit:
    """What `edit` says that `entry` does not."""
    known = set(map(normalise, entry.examples))
    examples = tuple(example for example in edit.examples if normalise(example) not in known)
    rest = replace(edit, examples=examples)
    if edit.is_addition():
        metadata = entry.metadata | (edit.metadata or {})
        rest = replace(rest, text=None, metadata=metadata, source=snapshot(entry))
    elif edit.text is not None and _same(edit.text, entry.text):
        rest = replace(rest, text=None)
    return replace(rest, metadata=None) if rest.metadata == entry.metadata else rest


def _joined(own: Edit, inherited: Edit) -> Edit:
    return replace(
        own,
        examples=tuple(dict.fromkeys(own.examples + inherited.examples)),
        corrections=own.corrections + inherited.corrections,
        metadata=inherited.metadata if own.metadata is None else own.metadata,
        source=own.source or inherited.source,
    )


def _same(text: str, other: str) -> bool:
    return reply_id(text) == reply_id(other)
