"""The server, put together."""

import asyncio
import gc
import logging
import math
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from rejoinder.errors import RejoinderError
from rejoinder.release.blobs import MAX_BLOB_BYTES
from rejoinder.web.guard import Guard, Rule
from rejoinder.web.origins import allow_origins
from rejoinder.web.pages import add_page
from rejoinder.web.service import add_common_parts, new_app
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
_RETRY_SECONDS = 5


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
    store, metrics = open_store(settings.store), ServerMetrics()
    releases = Releases(store)
    watch, upkeep = releases.watch, Upkeep(store, releases.watch, releases.blobs)

    async def upgrade() -> None:
        while True:
            try:
                return await releases.screen_older_corrections()
            except RejoinderError:  # the store may not be up yet
                await asyncio.sleep(_RETRY_SECONDS)

    async def keep_house() -> None:
        await upgrade()
        with suppress(RejoinderError):
            await releases.replies()  # now, so that the first edit need not wait for the index
        while True:
            await asyncio.sleep(min(settings.collect_after_seconds / 4, 3600))
            try:
                metrics.collected.inc(await upkeep.collect(settings.collect_after_seconds))
                await upkeep.problem()
            except RejoinderError as error:
                log.warning("could not collect unused blobs: %s", error)

    def release_age() -> float:
        published_at = watch.latest and watch.latest.current.published_at
        return time.time() - published_at if published_at else math.nan

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        if not settings.admin_token:
            log.warning("REJOINDER_ADMIN_TOKEN is not set, so every write will be refused")
        # Admin work runs in threads. A request needs the interpreter back from them many times,
        # and would also wait while the garbage collector walked every imported module.
        sys.setswitchinterval(0.0005)
        gc.freeze()
        housekeeping = asyncio.create_task(keep_house())
        yield
        housekeeping.cancel()
        await store.close()

    app = new_app("Rejoinder server", lifespan)
    app.state.on_stop = watch.stop
    app.include_router(polling_routes(watch))
    app.include_router(blob_routes(releases.blobs, metrics))
    app.include_router(usage_routes(releases, store))
    app.include_router(release_routes(releases))
    app.include_router(reply_routes(releases, store))
    app.include_router(change_routes(releases))
    add_page(app, "rejoinder_server", "console")

    @app.get("/readyz", tags=["operations"])
    async def readyz() -> dict[str, str | None]:
        """The store answers. A damaged one gets 200 too, or no repair could reach the server."""
        try:
            _, pointer = await watch.read()
            problem = await upkeep.problem()
        except Damaged as error:
            pointer, problem = None, str(error)
        release = pointer.current.release_id() if pointer else None
        return {"status": "damaged" if problem else "ready", "release": release, "problem": problem}

    metrics.release_age.set_function(release_age)
    metrics.waiting.set_function(lambda: watch.waiting)
    metrics.damaged.set_function(lambda: len(releases.blobs.damaged()))
    add_common_parts(app, metrics.registry)
    app.add_middleware(Guard, rule=settings.rule, max_buffered=_MAX_BUFFERED_BYTES)
    app.add_middleware(Timing, metrics=metrics)
    return app
