"""An edge's calls. `Edge`, `AsyncEdge` and the HTTP edge are thin layers over this."""

import asyncio
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from itertools import filterfalse
from typing import Any, TypeVar, TypeVarTuple

from pydantic_core import to_json

from rejoinder.api import FeedbackRequest, RankRequest, RespondRequest
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.pipeline import advance, respond
from rejoinder.retrieval.plugins import Route
from rejoinder.retrieval.rank import rank
from rejoinder.sync.cluster_cache import Gathered
from rejoinder.sync.source import Source
from rejoinder.sync.workers import Workers

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# A response model as plain data, which is several times quicker to make.
Answer = dict[str, Any]
# Yields a future wherever it has to wait, and is sent its result. Last, it yields its answer.
_Call = Generator[Future[Gathered] | Answer, Any, None]

# Handing a call to a thread costs more than most calls do. Only long ones are worth it.
_INLINE_CHARACTERS = 6000
_CHARACTERS_A_TURN = 50  # what a turn costs, apart from its text


class Engine:
    """A call whose clusters are in RAM stays on its caller's thread, unless it would hold up an
    event loop.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self._is_closed = False
        self._workers = Workers()

    def respond(self, body: RespondRequest) -> Answer:
        call = self._respond(body)
        step = next(call)
        while isinstance(step, Future):
            step = call.send(step.result())
        return step

    async def respond_async(self, body: RespondRequest) -> Answer:
        call, is_long, got = self._respond(body), _is_long(body), None
        while True:
            step = await self._aside(call.send, got) if is_long else call.send(got)
            if not isinstance(step, Future):
                return step
            got = await asyncio.wrap_future(step)

    def rank(self, body: RankRequest) -> Answer:
        return {"scores": rank(self.source.index(), body.turns(), body.candidates)}

    async def rank_async(self, body: RankRequest) -> Answer:
        return await self._aside(self.rank, body)

    def feedback(self, body: FeedbackRequest) -> None:
        self.source.record(body).result()

    async def feedback_async(self, body: FeedbackRequest) -> None:
        # An app need not wait for the answer, so this is kept even if its caller has gone.
        await asyncio.shield(asyncio.wrap_future(self.source.record(body)))

    def after_fork(self) -> "Engine":
        """One for a child process, where this one's threads are gone."""
        return self if self._is_closed else Engine(self.source.after_fork())

    def close(self) -> None:
        self._is_closed = True
        self.source.close()
        self._workers.close()

    def _respond(self, body: RespondRequest) -> _Call:
        source, got, needed = self.source, Gathered(), list[int]()
        index = source.index()
        call = respond(index, Request.of(body))
        step, since = advance(call), time.monotonic()
        while isinstance(step, Route):
            blobs = index.manifest.clusters()
            held = [source.ram.get(blobs[number]) for number in step.clusters]
            more = Gathered([each for each in held if each is not None], hits=len(held))
            if len(more.clusters) < len(held):
                more = yield source.gather(step, blobs, since)
            got, needed = got + more, [*needed, *step.clusters]
            step = advance(call, more.clusters)
        source.note_offered(step.suggestions)
        yield {
            **step.as_json(),
            "release": index.release,
            "degraded": got.degraded,
            "stats": {
                "fetches": got.fetches,
                "bytes_fetched": got.bytes_fetched,
                "scored": step.scored,
                "clusters": needed,
                "cache_hits": got.hits,
                "waited": got.waited,
            },
        }

    async def _aside(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        self.source.index()  # a closed edge says so, and not that its threads have gone
        return await self._workers.run(work, *arguments)


def _is_long(body: RespondRequest) -> bool:
    texts = [body.draft, *[turn.text + turn.arguments for turn in body.turns()]]
    # Characters outside ASCII take longer to normalise, and one can become eighteen.
    cost = sum(map(len, texts)) + 3 * sum(map(len, filterfalse(str.isascii, texts)))
    if body.variables or body.filter:
        cost += len(to_json([body.variables, body.filter]))
    return cost + _CHARACTERS_A_TURN * len(texts) > _INLINE_CHARACTERS
