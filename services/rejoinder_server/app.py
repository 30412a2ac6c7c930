"""The server, put together."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from importlib.metadata import version

from fastapi import FastAPI

from rejoinder.errors import RejoinderError
from rejoinder.release.blobs import MAX_BLOB_BYTES
from rejoinder.web.guard import Guard, Rule
from rejoinder.web.service import add_common_parts
from rejoinder_server.metrics import Metrics, Timing
from rejoinder_server.releases import Releases
from rejoinder_server.routes.releases import namespace_routes, release_routes
from rejoinder_server.routes.replies import reply_routes
from rejoinder_server.stores import open_store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    store: str = field(repr=False)
    collect_after_seconds: float
    admin_token: str | None = field(repr=False)
    read_token: str | None = field(repr=False)

    def rule(self, method: str, path: str) -> Rule:
        """Anything that is not plainly an edge's read takes the admin token."""
        admins = [self.admin_token] if self.admin_token else []
        if method in ("GET", "HEAD") and (path == "/release" or path.startswith("/blobs/")):
            readers = [self.read_token, *admins] if self.read_token else None
            return Rule(readers, "REJOINDER_READ_TOKEN")
        rule = Rule(admins, "REJOINDER_ADMIN_TOKEN")
        is_upload = path.startswith(("/blobs/", "/private/"))
        return rule._replace(max_bytes=MAX_BLOB_BYTES) if is_upload else rule


def create_app(settings: Settings) -> FastAPI:
    store, metrics = open_store(settings.store), Metrics()
    releases = Releases(store)

    async def keep_house() -> None:
        while True:
            await asyncio.sleep(min(settings.collect_after_seconds / 4, 3600))
            try:
                metrics.collected.inc(await releases.collect(settings.collect_after_seconds))
            except RejoinderError as error:
                log.warning("could not collect unused blobs: %s", error)

    def release_age() -> float:
        published_at = releases.last_seen and releases.last_seen.current.published_at
        return time.time() - published_at if published_at else math.nan

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        if not settings.admin_token:
            log.warning("REJOINDER_ADMIN_TOKEN is not set, so every write will be refused")
        housekeeping = asyncio.create_task(keep_house())
        yield
        housekeeping.cancel()
        await store.close()

    app = FastAPI(
        title="Rejoinder server", version=version("rejoinder"), lifespan=lifespan, redoc_url=None
    )
    routers = [*namespace_routes(store, metrics), release_routes(releases, store)]
    for router in [*routers, reply_routes(releases)]:
        app.include_router(router)

    @app.get("/readyz", tags=["operations"])
    async def readyz() -> dict[str, str | None]:
        """The store answers. An empty one is ready too, for its first publish."""
        _, pointer = await releases.read_pointer()
        return {"status": "ready", "release": pointer.current.release_id() if pointer else None}

    metrics.release_age.set_function(release_age)
    add_common_parts(app, metrics.registry)
    app.add_middleware(Guard, rule=settings.rule, max_buffered=2 * MAX_BLOB_BYTES)
    app.add_middleware(Timing, metrics=metrics)
    return app
