"""Stage 4: find the best replies to the conversation, in the core and a few clusters."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.index import Conversations, Index
from rejoinder.retrieval.narrowing import possible_rows
from rejoinder.retrieval.plugins import Context, Fetching
from rejoinder.retrieval.scan import Likeness, Match, Scan

_MOST_DROPPED = 1000  # it bounds a call's time


class Found(NamedTuple):
    matches: Iterator[Match]  # filled in, best first, and found only as they are asked for
    dropped: Sequence[Match]  # those that came up so far, and could not be offered
    scored: int


def search(
    index: Index, store: Conversations, context: Context, fill: Filler
) -> Fetching[list[Found]]:
    """For the whole conversation, and then for each separate request in its last message."""
    clusters = [store.core, index.overlay.replies, *(yield from store.router.route(context))]
    levels, found = index.manifest.thresholds, []
    paraphrases = Likeness(levels.paraphrase_cosine, levels.paraphrase_words)
    for queries in (context.queries, *([query] for query in context.parts)):
        scan = Scan(clusters, queries, store.estimates)
        if fill.draft or fill.is_filtered:
            passes, edited = fill.passes if fill.is_filtered else None, index.overlay.changed
            scan.keep_only(partial(possible_rows, draft=fill.draft, passes=passes, edited=edited))
        matches = scan.matches(fill, paraphrases, _MOST_DROPPED, fill.bars_its_wordings)
        found.append(Found(matches, scan.dropped, len(scan.scores)))
    return found
