"""The server, put together."""

import asyncio
import gc
import logging
import math
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from rejoinder.release.blobs import MAX_BLOB_BYTES
from rejoinder.web.guard import Guard, Rule
from rejoinder.web.origins import allow_origins
from rejoinder.web.pages import add_page
from rejoinder.web.service import add_common_parts, new_app
from rejoinder_server.housekeeping import collect_regularly, prepare_store
from rejoinder_server.metrics import ServerMetrics, Timing
from rejoinder_server.pointer import Damaged
from rejoinder_server.releases import Releases
from rejoinder_server.routes.blobs import blob_routes
from rejoinder_server.routes.changes import change_routes
from rejoinder_server.routes.polling import polling_routes
from rejoinder_server.routes.releases import release_routes
from rejoinder_server.routes.replies import reply_routes
from rejoinder_server.routes.usage import usage_routes
from rejoinder_server.stores import open_store
from rejoinder_server.upkeep import Upkeep

log = logging.getLogger(__name__)

_MAX_BUFFERED_BYTES = 32 * 2**20
_THREAD_SWITCH_SECONDS = 0.0005


@dataclass(frozen=True)
class ServerSettings:
    store: str = field(repr=False)
    collect_after_seconds: float
    admin_token: str | None = field(repr=False)
    read_token: str | None = field(repr=False)
    browser_key: str | None = field(default=None, repr=False)

    def rule(self, method: str, path: str) -> Rule:
        """Anything that is not plainly an edge's request takes the admin token."""
        admins = [self.admin_token] if self.admin_token else []
        if _is_an_edges_request(method, path):
            edges = [token for token in (self.read_token, self.browser_key) if token]
            readers = [*edges, *admins] if edges else None
            return Rule(readers, "REJOINDER_READ_TOKEN", waits=path == "/release")
        rule = Rule(admins, "REJOINDER_ADMIN_TOKEN")
        is_upload = method == "PUT" and path.startswith(("/blobs/", "/private/"))
        return rule._replace(max_bytes=MAX_BLOB_BYTES, streams=True) if is_upload else rule


def _is_an_edges_request(method: str, path: str) -> bool:
    if method in ("GET", "HEAD"):
        return path == "/release" or path.startswith("/blobs/")
    return (method, path) == ("POST", "/usage")


def allow_edges_in_pages(app: ASGIApp, origins: Sequence[str]) -> ASGIApp:
    """These origins' pages may make an edge's requests and no others, whatever token they hold."""
    if not origins:
        return app
    shared = allow_origins(app, origins, ["Authorization", "If-None-Match"])

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        method = scope.get("method", "")
        if method == "OPTIONS":  # a browser asks ahead about another request
            method = Headers(scope=scope).get("Access-Control-Request-Method", "")
        is_shared = _is_an_edges_request(method, scope.get("path", ""))
        await (shared if is_shared else app)(scope, receive, send)

    return route


def create_app(settings: ServerSettings) -> FastAPI:
    store = open_store(settings.store)
    metrics = ServerMetrics()
    releases = Releases(store)
    watch = releases.watch
    upkeep = Upkeep(store, watch, releases.blobs)

    def release_age() -> float:
        published_at = watch.latest and watch.latest.current.published_at
        return time.time() - published_at if published_at else math.nan

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        if not settings.admin_token:
            log.warning("REJOINDER_ADMIN_TOKEN is not set, so every write will be refused")
        # Admin work runs in threads, from which a request needs the interpreter back many times.
        sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
        gc.freeze()  # or a request would wait while the collector walked every imported module
        jobs = [
            asyncio.create_task(prepare_store(releases)),
            asyncio.create_task(collect_regularly(upkeep, metrics, settings.collect_after_seconds)),
        ]
        yield
        for job in jobs:
            job.cancel()
        await store.close()

    app = new_app("Rejoinder server", lifespan)
    app.state.on_stop = watch.stop
    app.include_router(polling_routes(watch))
    app.include_router(blob_routes(releases.blobs, metrics))
    app.include_router(usage_routes(releases))
    app.include_router(release_routes(releases))
    app.include_router(reply_routes(releases))
    app.include_router(change_routes(releases))
    add_page(app, "rejoinder_server", "console")

    @app.get("/readyz", tags=["operations"])
    async def readyz() -> dict[str, str | None]:
        """The store answers. A damaged one gets 200 too, or no repair could reach the server."""
        try:
            _, pointer = await watch.read()
            problem = await upkeep.problem()
        except Damaged as error:
            pointer = None
            problem = str(error)
        release = pointer.current.release_id() if pointer else None
        return {"status": "damaged" if problem else "ready", "release": release, "problem": problem}

    metrics.release_age.set_function(release_age)
    metrics.waiting.set_function(lambda: watch.waiting)
    metrics.damaged.set_function(lambda: len(releases.blobs.damaged()))
    add_common_parts(app, metrics.registry)
    app.add_middleware(Guard, rule=settings.rule, max_buffered=_MAX_BUFFERED_BYTES)
    app.add_middleware(Timing, metrics=metrics)
    return app
