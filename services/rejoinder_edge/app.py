"""The edge's HTTP API."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from fastapi import FastAPI
from starlette.types import ASGIApp

from rejoinder.allocator import return_large_blocks_promptly
from rejoinder.api import (
    MAX_BODY_BYTES,
    CacheReport,
    FeedbackRequest,
    RankRequest,
    RankResponse,
    RespondRequest,
    RespondResponse,
)
from rejoinder.sync.engine import Answer, Engine
from rejoinder.sync.process_host import ProcessHost
from rejoinder.sync.server_source import ServerSource
from rejoinder.sync.settings import Settings
from rejoinder.web.guard import Guard, Rule
from rejoinder.web.origins import allow_origins
from rejoinder.web.pages import add_page
from rejoinder.web.service import add_common_parts, new_app
from rejoinder.web.shortcut import Shortcut
from rejoinder_edge.app_gate import AppGate
from rejoinder_edge.app_keys import AppKeys
from rejoinder_edge.embed import add_embeds
from rejoinder_edge.metrics import EdgeMetrics


def create_app(
    server: str,
    settings: Settings,
    api_key: str | None,
    cors_origins: Sequence[str],
    app_keys: AppKeys,
) -> ASGIApp:
    return_large_blocks_promptly()
    source = ServerSource(server, settings, ProcessHost)
    engine, metrics = Engine(source), EdgeMetrics(source)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        source.start()
        yield
        await asyncio.to_thread(engine.close)

    app = new_app("Rejoinder edge", lifespan)

    @app.post("/respond", tags=["replies"], response_model=RespondResponse)
    async def respond(body: RespondRequest) -> Answer:
        """Suggest the next reply in a conversation."""
        started = time.perf_counter()
        answer = await engine.respond_async(body)
        metrics.count(answer, time.perf_counter() - started)
        return answer

    @app.post("/rank", tags=["replies"], response_model=RankResponse)
    async def rank(body: RankRequest) -> Answer:
        """Score your own candidates as the next reply."""
        return await engine.rank_async(body)

    @app.post("/feedback", tags=["replies"], status_code=202)
    async def feedback(body: FeedbackRequest) -> dict[str, str]:
        """Report which replies were shown and sent. The server gets counts by id, and no text."""
        await engine.feedback_async(body)
        return {"status": "accepted"}

    @app.get("/cache", tags=["operations"])
    async def show_cache() -> CacheReport:
        return source.cache_report()

    @app.delete("/cache", tags=["operations"])
    async def clear_cache() -> dict[str, str]:
        """Forget fetched clusters, in RAM and on disk. What the edge needs to start stays."""
        await asyncio.wrap_future(source.clear_cache())
        return {"status": "ok"}

    @app.get("/readyz", tags=["operations"])
    async def readyz() -> dict[str, str | None]:
        """The edge can answer. `problem` says why it may be behind the server."""
        return {"status": "ready", "release": source.index().release, "problem": source.problem}

    add_page(app, "rejoinder_edge", "playground")
    add_embeds(app, app_keys, cors_origins)
    add_common_parts(app, metrics.registry)
    rule = Rule([api_key] if api_key else None, "REJOINDER_API_KEY")
    # Around the app and not inside it, so that a call for replies passes through none of FastAPI.
    quick = Shortcut(app, {"/respond", "/rank", "/feedback"})
    guarded = Guard(quick, lambda *_: rule, max_buffered=8 * MAX_BODY_BYTES)
    return AppGate(app_keys, guarded, api_key, others=allow_origins(guarded, cors_origins))
