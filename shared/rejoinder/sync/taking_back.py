"""Tells a change that takes something back from one that only adds to what is offered."""

from rejoinder.release.overlay import Overlay
from rejoinder.retrieval.index import Index


def takes_back(old: Index, new: Index) -> bool:
    """Whether `new` rolls `old` back, rewords it, or lacks one of its additions or corrections."""
    before = old.overlay
    after = new.overlay
    is_rollback = (new.manifest.published_at or 0) < (old.manifest.published_at or 0)
    is_reworded = before.wordings != after.wordings or before.metadata != after.metadata
    return is_rollback or is_reworded or not _additions(before).issubset(_additions(after))


def _additions(overlay: Overlay) -> set[object]:
    """Each added example and each correction, in a form that can be compared."""
    additions: set[object] = {repr(correction) for correction in overlay.corrections}
    answers = overlay.answers
    for row in range(len(answers)):
        additions.add((answers.line(row), answers.vectors[row].tobytes()))
    return additions
