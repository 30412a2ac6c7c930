"""Tells a change that takes something back from one that only adds to what is offered."""

from rejoinder.release.overlay import Overlay
from rejoinder.retrieval.index import Index


def takes_back(old: Index, new: Index) -> bool:
    """Whether `new` rolls `old` back, rewords it, or lacks one of its additions or corrections."""
    before, after = old.overlay, new.overlay
    is_rollback = (new.manifest.published_at or 0) < (old.manifest.published_at or 0)
    is_reworded = before.wordings != after.wordings or before.metadata != after.metadata
    return is_rollback or is_reworded or not _additions(before) <= _additions(after)


def _additions(overlay: Overlay) -> set[object]:
    rows = overlay.answers
    examples = {(rows.line(row), rows.vectors[row].tobytes()) for row in range(len(rows))}
    return {*examples, *map(repr, overlay.corrections)}
