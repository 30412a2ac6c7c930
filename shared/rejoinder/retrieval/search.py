"""Stage 4: find the best replies to the conversation, in the core and a few clusters."""

from collections.abc import Iterable
from typing import NamedTuple

from rejoinder.retrieval.index import Conversations, Index
from rejoinder.retrieval.plugins import Context, Fetching
from rejoinder.retrieval.scan import Likeness, Match, Scan


class Found(NamedTuple):
    matches: Iterable[Match]  # best first, and found only as they are asked for
    scored: int


def search(index: Index, store: Conversations, context: Context) -> Fetching[Found]:
    clusters = yield from store.router.route(context)
    scan = Scan([store.core, index.overlay.replies, *clusters], context.queries, store.estimates)
    levels = index.manifest.thresholds
    paraphrases = Likeness(levels.paraphrase_cosine, levels.paraphrase_words)
    return Found(scan.matches(index.overlay.apply, paraphrases), len(scan.scores))
