"""Tells the owner how much of their agents' work a release covers, and what would raise that."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from rejoinder_build.replies.learning import RARE, UNSOURCED
from rejoinder_build.replies.rows import HeldBack, SelectedReplies
from rejoinder_build.replies.uses import Use

_FIRST_ROWS = 100  # of the review sheet, which is about a quarter of an hour's reading
_LEAST_REPORTED_SHARE = 0.03  # a reason that affects fewer of the turns is not mentioned
_REMEDIES = {
    RARE: "are in wording that too few customers were sent: more conversations would help",
    UNSOURCED: "have a value that the logs do not explain: add the look-ups, or `variables`",
}


def coverage_report(replies: SelectedReplies, sheet: Path) -> Iterator[str]:
    with_values = replies.covered_with_values
    others = replies.covered_without_values
    total = len(with_values) + len(others)
    if not total:
        return
    yield f"together they cover {fmean(with_values + others):.0%} of {total:,} assistant turns"
    if with_values and others:
        yield f"  {fmean(with_values):.0%} of the {len(with_values):,} that state a value"
        yield f"  {fmean(others):.0%} of the {len(others):,} others"
    if replies.held_back:
        yield from _held_back_report(replies.held_back, total, sheet)


def _held_back_report(held_back: Sequence[HeldBack], turns: int, sheet: Path) -> Iterator[str]:
    yield f"{len(held_back):,} replies held back: review them in {sheet}"
    first_rows = held_back[:_FIRST_ROWS]
    touched: set[Use] = set()
    for row in first_rows:
        touched.update(row.uses)
    yield f"  its first {len(first_rows)} rows are part of {len(touched) / turns:.0%} of the turns"
    # A turn that is in several rows counts for the reason of the first.
    reasons: dict[Use, str] = {}
    for row in reversed(held_back):
        reasons |= dict.fromkeys(row.uses, row.reason)
    for reason, count in Counter(reasons.values()).most_common():
        if reason in _REMEDIES and count >= _LEAST_REPORTED_SHARE * turns:
            yield f"  {count / turns:.0%} of the turns {_REMEDIES[reason]}"
