"""The edge's HTTP API."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from starlette.types import ASGIApp

from rejoinder.allocator import return_large_blocks_promptly
from rejoinder.api import (
    MAX_BODY_BYTES,
    CacheReport,
    RankRequest,
    RankResponse,
    RespondRequest,
    RespondResponse,
)
from rejoinder.sync.settings import Settings
from rejoinder.web.guard import Guard, Rule
from rejoinder.web.origins import allow_origins
from rejoinder.web.service import add_common_parts, new_app
from rejoinder.web.shortcut import Shortcut
from rejoinder_edge.edge import Edge

_PLAYGROUND_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src data:; connect-src 'self'; frame-ancestors 'none'"
)


def create_app(settings: Settings) -> ASGIApp:
    return_large_blocks_promptly()
    edge = Edge(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        syncing = asyncio.create_task(edge.run())
        yield
        syncing.cancel()

    app = new_app("Rejoinder edge", lifespan)

    @app.post("/respond", tags=["replies"], response_model=RespondResponse)
    async def respond(body: RespondRequest) -> dict[str, Any]:
        """Suggest the next reply in a conversation."""
        return await edge.respond(body)

    @app.post("/rank", tags=["replies"])
    async def rank(body: RankRequest) -> RankResponse:
        """Score your own candidates as the next reply."""
        return await edge.rank(body)

    @app.get("/cache", tags=["operations"])
    async def show_cache() -> CacheReport:
        return edge.cache_report()

    @app.delete("/cache", tags=["operations"])
    async def clear_cache() -> dict[str, str]:
        """Forget fetched clusters, in RAM and on disk. What the edge needs to start stays."""
        await edge.forget_clusters()
        return {"status": "ok"}

    @app.get("/readyz", tags=["operations"])
    async def readyz() -> dict[str, str | None]:
        """The edge can answer. `problem` says why it may be behind the server."""
        return {"status": "ready", "release": edge.index().release, "problem": edge.sync.problem}

    @app.get("/", include_in_schema=False)
    def playground() -> HTMLResponse:
        page = files("rejoinder_edge").joinpath("playground.html").read_bytes()
        return HTMLResponse(page, headers={"Content-Security-Policy": _PLAYGROUND_POLICY})

    add_common_parts(app, edge.metrics.registry)
    rule = Rule([settings.api_key] if settings.api_key else None, "REJOINDER_API_KEY")
    # Around the app and not inside it, so that a call for replies passes through none of FastAPI.
    quick = Shortcut(app, {"/respond", "/rank"})
    guarded = Guard(quick, lambda *_: rule, max_buffered=8 * MAX_BODY_BYTES)
    return allow_origins(guarded, settings.cors_origins)
