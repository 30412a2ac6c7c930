"""Calls that a release must get through before an edge switches to it."""

from rejoinder.api import MAX_TOP_K
from rejoinder.errors import ReleaseError
from rejoinder.release.cluster import Cluster
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.pipeline import advance, respond
from rejoinder.retrieval.plugins import Route
from rejoinder.retrieval.rank import rank
from rejoinder.text.messages import Turn

# No approved answer fits the last two, so they go on to the conversation index. Their rare words
# have high token ids, which show a tokenizer that is larger than its model.
_MESSAGES = (
    "Hello, can you help me with my order?",
    "Zygotes quibble; the sphinx's waltz vexed 17 nymphs.",
    "Übermäßig, señor: где 東京 ☂ #42~",
)


def try_out(index: Index, sample: Cluster | None = None) -> None:
    """Raises if the release's parts do not fit. `sample` stands in for every cluster."""
    for message in _MESSAGES:
        turns = [Turn("user", message)]
        call = respond(index, Request(turns, MAX_TOP_K, min_confidence=0))
        step = advance(call)
        while isinstance(step, Route):
            if len(step.probabilities) != len(index.manifest.clusters()):
                raise ReleaseError("the release's routing was made for other clusters")
            step = advance(call, [] if sample is None else [sample])
    rank(index, turns, _MESSAGES)
