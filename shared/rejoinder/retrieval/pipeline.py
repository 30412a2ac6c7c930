"""A call, from a conversation to its replies. Every edge, `eval` and the benchmarks run this."""

from rejoinder.release.cluster import Cluster
from rejoinder.retrieval.call import Outcome, Request
from rejoinder.retrieval.decide import Decider
from rejoinder.retrieval.encode import encode
from rejoinder.retrieval.faq import match_faq
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.plugins import Fetching, Route
from rejoinder.retrieval.read import read
from rejoinder.retrieval.search import search


def respond(index: Index, request: Request) -> Fetching[Outcome]:
    store, turns = index.conversations, request.turns

    message = read(index, [turn for turn in turns if turn[0] != "tool"])
    if store and store.schema and turns[-1][0] == "tool":  # a look-up has made sense of it
        message = message._replace(is_legible=True)
    if not message.is_legible and request.min_confidence != 0:
        return Outcome(reason="illegible")

    fill = Filler(index, request, message)
    faq = match_faq(index, message, fill.admits)
    if faq.is_silenced or faq.is_withdrawn:
        return Outcome(reason="silenced" if faq.is_silenced else "poor_match", scored=faq.scored)

    decider, context, found = Decider(index, request, message, fill), None, []
    if store and not decider.is_settled(faq):
        context = encode(index, store, turns, message, fill.grounds)
        found = yield from search(index, store, context, fill)

    suggestions = decider.decide(faq, context, found)
    scored = faq.scored + sum(each.scored for each in found)
    return Outcome(
        suggestions, None if suggestions else "poor_match", scored, context, fill.ruled_out
    )


def advance(call: Fetching[Outcome], clusters: list[Cluster] | None = None) -> Route | Outcome:
    """Run a call until it needs clusters, which the next `advance` hands it, or until it ends."""
    try:
        return next(call) if clusters is None else call.send(clusters)
    except StopIteration as end:
        outcome: Outcome = end.value
        return outcome
