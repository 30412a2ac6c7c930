"""An edge's calls. `Edge`, `AsyncEdge` and the HTTP edge are thin layers over this."""

import asyncio
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar, TypeVarTuple

from pydantic_core import to_json

from rejoinder.api import FeedbackRequest, RankRequest, RespondRequest
from rejoinder.release.blobs import Blob
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.pipeline import advance, respond
from rejoinder.retrieval.plugins import Route
from rejoinder.retrieval.rank import rank
from rejoinder.sync.cluster_cache import Gathered
from rejoinder.sync.source import Source
from rejoinder.sync.workers import Workers

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# A response as plain data, which is several times quicker to make than its pydantic model.
JsonAnswer = dict[str, Any]
# A call yields a future wherever it has to wait, and is sent the result. Last, it yields its
# answer. So the same code serves a caller that blocks and one that awaits.
_CallSteps = Generator[Future[Gathered] | JsonAnswer, Any, None]

# Handing a call to a thread costs more than most calls do, so only long ones are handed over.
# These costs are in characters of ASCII text.
_MOST_INLINE_COST = 6000
_COST_OF_A_TURN = 50
_NON_ASCII_COST = 4  # such text takes longer to normalise, and one character can become eighteen


class Engine:
    """Answers from a source's release.

    A call whose clusters are in RAM stays on its caller's thread, unless it is long enough to hold
    up an event loop.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self._is_closed = False
        self._workers = Workers()

    def respond(self, body: RespondRequest) -> JsonAnswer:
        call = self._respond(body)
        step = next(call)
        while isinstance(step, Future):
            step = call.send(step.result())
        return step

    async def respond_async(self, body: RespondRequest) -> JsonAnswer:
        call = self._respond(body)
        is_long = _cost_of(body) > _MOST_INLINE_COST
        gathered = None
        while True:
            step = await self._on_a_thread(call.send, gathered) if is_long else call.send(gathered)
            if not isinstance(step, Future):
                return step
            gathered = await asyncio.wrap_future(step)

    def rank(self, body: RankRequest) -> JsonAnswer:
        return {"scores": rank(self.source.index(), body.turns(), body.candidates)}

    async def rank_async(self, body: RankRequest) -> JsonAnswer:
        return await self._on_a_thread(self.rank, body)

    def feedback(self, body: FeedbackRequest) -> None:
        self.source.record(body).result()

    async def feedback_async(self, body: FeedbackRequest) -> None:
        # An app need not wait for the answer, so the report is kept even if its caller has gone.
        await asyncio.shield(asyncio.wrap_future(self.source.record(body)))

    def after_fork(self) -> "Engine":
        """An engine for a child process, where this one's threads are gone."""
        return self if self._is_closed else Engine(self.source.after_fork())

    def close(self) -> None:
        self._is_closed = True
        self.source.close()
        self._workers.close()

    def _respond(self, body: RespondRequest) -> _CallSteps:
        index = self.source.index()
        call = respond(index, Request.of(body))
        step = advance(call)
        waiting_since = time.monotonic()
        costs = Gathered()
        needed: list[int] = []
        while isinstance(step, Route):
            blobs = index.manifest.clusters()
            gathered = self._from_ram(step, blobs)
            if gathered is None:
                gathered = yield self.source.gather(step, blobs, waiting_since)
            costs.add_costs(gathered)
            needed += step.clusters
            step = advance(call, gathered.clusters)
        self.source.note_offered(step.suggestions)
        answer = step.as_json()
        answer["release"] = index.release
        answer["degraded"] = costs.degraded
        answer["stats"] = {
            "fetches": costs.fetches,
            "bytes_fetched": costs.bytes_fetched,
            "scored": step.scored,
            "clusters": needed,
            "cache_hits": costs.hits,
            "waited": costs.waited,
        }
        yield answer

    def _from_ram(self, route: Route, blobs: Sequence[Blob]) -> Gathered | None:
        """The route's clusters, if RAM has them all."""
        clusters = []
        for number in route.clusters:
            cluster = self.source.ram.get(blobs[number])
            if cluster is None:
                return None
            clusters.append(cluster)
        return Gathered(clusters, hits=len(clusters))

    async def _on_a_thread(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        self.source.index()  # so that a closed edge says so, and not that its threads have gone
        return await self._workers.run(work, *arguments)


def _cost_of(body: RespondRequest) -> int:
    """Roughly how much work a call is."""
    texts = [body.draft]
    for turn in body.turns():
        texts.append(turn.text)
        texts.append(turn.arguments)
    cost = _COST_OF_A_TURN * len(body.turns())
    for text in texts:
        cost += len(text) if text.isascii() else _NON_ASCII_COST * len(text)
    if body.variables or body.filter:
        cost += len(to_json([body.variables, body.filter]))
    return cost
