"""A call, from a conversation to its replies. Every edge, `eval` and the benchmarks run this."""

from collections.abc import Sequence
from typing import NamedTuple

from rejoinder.release.cluster import Cluster
from rejoinder.retrieval.decide import Bounds, Suggestion, decide, rerank
from rejoinder.retrieval.encode import encode
from rejoinder.retrieval.faq import match_faq
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.plugins import Context, Fetching, Route
from rejoinder.retrieval.read import read
from rejoinder.retrieval.search import search
from rejoinder.retrieval.tracker import Turns


class Request(NamedTuple):
    turns: Turns
    top_k: int = 3
    min_confidence: float | None = None


class Outcome(NamedTuple):
    suggestions: Sequence[Suggestion] = ()
    scored: int = 0
    context: Context | None = None


def respond(index: Index, request: Request) -> Fetching[Outcome]:
    manifest, store = index.manifest, index.conversations
    threshold = manifest.threshold if request.min_confidence is None else request.min_confidence

    message = read(index, request.turns)
    bounds = Bounds(threshold, manifest.threshold * message.is_answered, float(message.is_legible))
    if bounds.most < threshold:
        return Outcome()

    faq = match_faq(index, message)
    if faq.is_silenced:
        return Outcome(scored=faq.scored)
    if store is None or faq.best >= manifest.answers.takeover:
        return Outcome(
            decide(faq.matches, manifest.answers.scale, bounds, request.top_k), faq.scored
        )

    context = encode(store.tracker, request.turns, message)
    found = yield from search(index, store, context)
    count = max(request.top_k, store.reranker.depth)
    suggestions = decide(found.matches, store.manifest.scale, bounds, count)
    suggestions = rerank(store.reranker, suggestions, context.texts)[: request.top_k]
    return Outcome(suggestions, faq.scored + found.scored, context)


def advance(call: Fetching[Outcome], clusters: list[Cluster] | None = None) -> Route | Outcome:
    """Run a call until it needs clusters, which the next `advance` hands it, or until it ends."""
    try:
        return next(call) if clusters is None else call.send(clusters)
    except StopIteration as end:
        outcome: Outcome = end.value
        return outcome
