"""Tells the owner how much of their agents' work a release covers, and what would raise that."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rejoinder_build.replies.learning import RARE, UNSOURCED
from rejoinder_build.replies.selection import SelectedReplies

_FIRST_ROWS = 100  # of the review sheet: about a quarter of an hour's reading
_WORTH_SAYING = 0.03  # of all turns
_REMEDIES = {
    RARE: "are in wording that too few customers were sent: more conversations would help",
    UNSOURCED: "have a value that the logs do not explain: add the look-ups, or `variables`",
}


def coverage_report(replies: SelectedReplies, sheet: Path) -> Iterator[str]:
    turns, total = replies.turns, replies.turns.total()
    if not total:
        return
    covered = turns[True, True] + turns[False, True]
    yield f"together they cover {covered / total:.0%} of {total:,} assistant turns"
    valued = turns[True, True] + turns[True, False]
    if 0 < valued < total:
        yield f"  {turns[True, True] / valued:.0%} of the {valued:,} that state a value"
        yield f"  {turns[False, True] / (total - valued):.0%} of the {total - valued:,} others"
    if not replies.held_back:
        return
    yield f"{len(replies.held_back):,} replies held back: review them in {sheet}"
    first = replies.held_back[:_FIRST_ROWS]
    touched = len({use for each in first for use in each.uses})
    yield f"  its first {len(first)} rows are part of {touched / total:.0%} of the turns"
    reasons = {use: each.reason for each in reversed(replies.held_back) for use in each.uses}
    for reason, count in Counter(reasons.values()).most_common():
        if reason in _REMEDIES and count >= _WORTH_SAYING * total:
            yield f"  {count / total:.0%} of the turns {_REMEDIES[reason]}"
