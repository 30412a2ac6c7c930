"""The edge's HTTP API."""

import asyncio
import time

from rejoinder.api import (
    CacheReport,
    FeedbackRequest,
    RankRequest,
    RankResponse,
    RespondRequest,
    RespondResponse,
)
from rejoinder.sync.engine import Engine, JsonAnswer
from rejoinder.sync.server_source import ServerSource
from rejoinder.web.monitoring import monitoring_endpoints
from rejoinder.web.shortcut import Endpoint
from rejoinder_edge.metrics import EdgeMetrics


def edge_endpoints(engine: Engine, source: ServerSource) -> list[Endpoint]:
    metrics = EdgeMetrics(source)

    async def respond(body: RespondRequest) -> JsonAnswer:
        """Suggest the next reply in a conversation."""
        started = time.perf_counter()
        answer = await engine.respond_async(body)
        metrics.count(answer, time.perf_counter() - started)
        return answer

    async def rank(body: RankRequest) -> JsonAnswer:
        """Score your own candidates as the next reply."""
        return await engine.rank_async(body)

    async def feedback(body: FeedbackRequest) -> dict[str, str]:
        """Report which replies were shown and sent. The server gets counts by id, and no text."""
        await engine.feedback_async(body)
        return {"status": "accepted"}

    async def show_cache() -> CacheReport:
        return source.cache_report()

    async def clear_cache() -> dict[str, str]:
        """Forget fetched clusters, in RAM and on disk. What the edge needs to start stays."""
        await asyncio.wrap_future(source.clear_cache())
        return {"status": "ok"}

    async def readyz() -> dict[str, str | None]:
        """The edge can answer. `problem` says why it may be behind the server."""
        return {"status": "ready", "release": source.index().release, "problem": source.problem}

    return [
        Endpoint("POST", "/respond", respond, "replies", RespondRequest, RespondResponse),
        Endpoint("POST", "/rank", rank, "replies", RankRequest, RankResponse),
        Endpoint("POST", "/feedback", feedback, "replies", FeedbackRequest, status=202),
        Endpoint("GET", "/cache", show_cache, "operations"),
        Endpoint("DELETE", "/cache", clear_cache, "operations"),
        Endpoint("GET", "/readyz", readyz, "operations"),
        *monitoring_endpoints(metrics),
    ]
