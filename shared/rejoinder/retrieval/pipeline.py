"""A call, from a conversation to its replies. Every edge, `eval` and the benchmarks run this."""

from rejoinder.release.cluster import Cluster
from rejoinder.retrieval.call import Outcome, Request
from rejoinder.retrieval.decide import Bounds, decide, rerank
from rejoinder.retrieval.encode import encode
from rejoinder.retrieval.faq import match_faq
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.plugins import Fetching, Route
from rejoinder.retrieval.read import read
from rejoinder.retrieval.search import search


def respond(index: Index, request: Request) -> Fetching[Outcome]:
    manifest, store = index.manifest, index.conversations
    threshold = manifest.threshold if request.min_confidence is None else request.min_confidence

    turns = [turn for turn in request.turns if turn[0] != "tool"]
    message = read(index, turns)
    bounds = Bounds(threshold, manifest.threshold * message.is_answered, float(message.is_legible))
    if bounds.most < threshold:
        return Outcome(reason="illegible")

    faq = match_faq(index, message)
    if faq.is_silenced:
        return Outcome(reason="silenced", scored=faq.scored)
    if store is None or faq.best >= manifest.answers.takeover:
        suggestions = decide(faq.matches, manifest.answers.scale, bounds, request.top_k)
        return Outcome(suggestions, None if suggestions else "poor_match", faq.scored)

    context = encode(store.tracker, turns, message)
    found = yield from search(index, store, context)
    count = max(request.top_k, store.reranker.depth)
    suggestions = decide(found.matches, store.manifest.scale, bounds, count)
    suggestions = rerank(store.reranker, suggestions, context.texts)[: request.top_k]
    return Outcome(
        suggestions, None if suggestions else "poor_match", faq.scored + found.scored, context
    )


def advance(call: Fetching[Outcome], clusters: list[Cluster] | None = None) -> Route | Outcome:
    """Run a call until it needs clusters, which the next `advance` hands it, or until it ends."""
    try:
        return next(call) if clusters is None else call.send(clusters)
    except StopIteration as end:
        outcome: Outcome = end.value
        return outcome
