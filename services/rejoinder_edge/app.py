"""The edge as a service: its guards, its endpoints and its pages, put together."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from rejoinder.allocator import return_large_blocks_promptly
from rejoinder.api import MAX_BODY_BYTES
from rejoinder.sync.engine import Engine
from rejoinder.sync.process_host import ProcessHost
from rejoinder.sync.server_source import ServerSource
from rejoinder.sync.settings import Settings
from rejoinder.web.guard import Guard, Rule
from rejoinder.web.origins import SPECIAL_ORIGINS, allow_origins, as_browsers_send
from rejoinder.web.shortcut import Shortcut
from rejoinder_edge.app_gate import AppGate
from rejoinder_edge.app_keys import AppKeys
from rejoinder_edge.endpoints import edge_endpoints

_MAX_BUFFERED_BYTES = 8 * MAX_BODY_BYTES


def create_app(
    server: str,
    settings: Settings,
    api_key: str | None,
    cors_origins: Sequence[str],
    app_keys: AppKeys,
) -> ASGIApp:
    return_large_blocks_promptly()
    sites = [as_browsers_send(each) for each in cors_origins if each not in SPECIAL_ORIGINS]
    source = ServerSource(server, settings, ProcessHost)
    engine = Engine(source)
    endpoints = edge_endpoints(engine, source)

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        source.start()
        yield
        await asyncio.to_thread(engine.close)

    def create_pages() -> ASGIApp:
        # FastAPI takes 8 MB of RAM, which an edge whose pages nobody opens does without.
        from rejoinder_edge.pages import pages_app

        return pages_app(endpoints, app_keys, sites)

    others = Router(lifespan=lifespan, default=_MadeOnFirstUse(create_pages))
    rule = Rule([api_key] if api_key else None, "REJOINDER_API_KEY")
    guarded = Guard(Shortcut(endpoints, others), lambda _method, _path: rule, _MAX_BUFFERED_BYTES)
    return AppGate(app_keys, guarded, api_key, others=allow_origins(guarded, cors_origins))


class _MadeOnFirstUse:
    """The app is made on a thread, so that calls go on meanwhile."""

    def __init__(self, make: Callable[[], ASGIApp]) -> None:
        self._make = make
        self._app: ASGIApp | None = None
        self._making = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._making:
            if self._app is None:
                self._app = await asyncio.to_thread(self._make)
        await self._app(scope, receive, send)
