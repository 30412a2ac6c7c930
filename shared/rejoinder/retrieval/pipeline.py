"""A call, from a conversation to its replies. Every edge, `eval` and the benchmarks run this.

1. read     what the customer last wrote, cleaned, and whether a topic silences the call
2. encode   the message and the conversation as vectors
3. search   candidates, among approved answers and among what was learnt from logs
4. ground   each candidate filled in from this conversation, or dropped as untrue here
5. decide   the candidates' features as probabilities
"""

from collections.abc import Callable

from rejoinder.release.cluster import Cluster
from rejoinder.release.scorer import RIVALS
from rejoinder.retrieval.apply_corrections import corrected
from rejoinder.retrieval.call import Outcome, PredictedLookUp, Request, Suggestion
from rejoinder.retrieval.decide import decide
from rejoinder.retrieval.encode import QuestionVectors, encode
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.macro_search import SEARCH_MARK
from rejoinder.retrieval.plugins import Fetching, Route
from rejoinder.retrieval.read import CustomerMessage, read
from rejoinder.retrieval.search_answers import AnswerSearch, is_settled
from rejoinder.retrieval.search_logs import LogSearch, next_look_up, reranked
from rejoinder.retrieval.silence import silenced_topic
from rejoinder.retrieval.vetoes import Vetoes

_SURELY_A_LOOK_UP = 0.8


def respond(index: Index, request: Request) -> Fetching[Outcome]:
    message = read(index, request.turns)
    if message.problem == "illegible" and request.draft.strip():
        message = message._replace(problem=None)  # the agent has made sense of it
    if request.draft.startswith(SEARCH_MARK):
        return _search_macros(index, request, message)
    outcome = yield from _suggest(index, request, message)
    if not index.corrections or outcome.reason in ("silenced", "automatic"):
        return outcome
    plain = Request(request.turns, variables=request.variables)

    def as_built() -> Fetching[Outcome]:
        """The answer without live edits, the draft or any other option."""
        if request == plain and not index.overlay.moves_replies:
            return outcome
        return (yield from _suggest(index.as_built, plain, message))

    return (yield from corrected(index, request, message, outcome, as_built))


def _suggest(index: Index, request: Request, message: CustomerMessage) -> Fetching[Outcome]:
    questions = QuestionVectors(index)
    if topic := silenced_topic(index, request.turns, questions):
        return Outcome(reason="silenced", scored=questions.scored, topic=topic)
    if message.problem and request.min_confidence != 0:
        return Outcome(reason=message.problem)

    fill = Filler(index, request, message)
    vetoes = Vetoes(index, message, is_begun=bool(fill.draft.begun))
    store = index.conversations
    depth = store.reranker.depth if store else 0
    count = max(request.top_k, depth, RIVALS)
    candidates = []
    if index.has_faq:
        candidates = AnswerSearch(index, message, questions, fill, vetoes).candidates(count)
    context = None
    look_up = None
    scored = 0
    if store and not is_settled(index, request, message, candidates):
        context = encode(index, store, message, fill.grounds)
        look_up = next_look_up(store, context, message)
        if not _waits_for(look_up, request):
            search = LogSearch(index, store, fill, vetoes)
            candidates += yield from search.candidates(context, count)
            scored = search.scored

    threshold = index.scorer.threshold if request.min_confidence is None else request.min_confidence
    found = decide(index.scorer, candidates, threshold)
    if message.problem:
        found = [each._replace(confidence=0) for each in found]
    if store and context and depth:
        found = reranked(store, found, context)
    reason = message.problem or ("needs_look_up" if look_up else "poor_match")
    return Outcome(
        suggestions=found[: request.top_k],
        reason=None if found else reason,
        scored=scored + questions.scored,
        context=context,
        candidates=candidates,
        ruled_out=fill.ruled_out,
        look_up=look_up,
    )


def _waits_for(look_up: PredictedLookUp | None, request: Request) -> bool:
    """Before a look-up, a logged reply would be a guess at its result."""
    if request.draft.strip() or request.min_confidence == 0:
        return False
    return look_up is not None and look_up.confidence >= _SURELY_A_LOOK_UP


def _search_macros(index: Index, request: Request, message: CustomerMessage) -> Outcome:
    if topic := silenced_topic(index, request.turns, QuestionVectors(index)):
        return Outcome(reason="silenced", topic=topic)
    fill = Filler(index, request, message)
    found: list[Suggestion] = []
    for macro in index.macros(request.draft):
        if filled := fill.ground(macro.reply, fill.grounds):
            found.append(Suggestion(filled.reply, 1, 1, filled.grounded, title=macro.title))
        if len(found) == request.top_k:
            break
    return Outcome(found, None if found else "poor_match", ruled_out=fill.ruled_out)


def advance(call: Fetching[Outcome], clusters: list[Cluster] | None = None) -> Route | Outcome:
    """Run a call until it needs clusters, which the next `advance` hands it, or until it ends."""
    try:
        return next(call) if clusters is None else call.send(clusters)
    except StopIteration as end:
        outcome: Outcome = end.value
        return outcome


def answer(index: Index, request: Request, cluster: Callable[[int], Cluster]) -> Outcome:
    """A whole call, where `cluster` gives any cluster at once."""
    call = respond(index, request)
    step = advance(call)
    while isinstance(step, Route):
        step = advance(call, [cluster(number) for number in step.clusters])
    return step
