"""Making a FastAPI app into a Rejoinder service, and running it."""

import asyncio
import gc
import ipaddress
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.process_collector import ProcessCollector
from starlette.types import ASGIApp, Lifespan

from rejoinder.errors import (
    InputError,
    RejoinderError,
)
from rejoinder.web.bodies import explain_invalid
from rejoinder.web.connections import Connections, allow_connections
from rejoinder.web.guard import DOCS_ASSETS, OPEN_PATHS, refusal
from rejoinder.web.logs import log_json_lines
from rejoinder.web.origins import LocalHostsOnly

LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0)


def explain(error: RejoinderError) -> Response:
    return refusal(error.status, str(error))


def new_app(title: str, lifespan: Lifespan[FastAPI]) -> FastAPI:
    """Its /docs page needs nothing from the internet."""
    return FastAPIOffline(
        title=title,
        version=version("rejoinder"),
        lifespan=lifespan,
        redoc_url=None,
        static_url=DOCS_ASSETS,
    )


def add_common_parts(app: FastAPI, registry: CollectorRegistry) -> None:
    """Call this once the app has its own routes."""
    ProcessCollector(registry=registry)

    @app.exception_handler(RequestValidationError)
    async def on_invalid(_: Request, error: RequestValidationError) -> Response:
        return explain_invalid(error.errors())

    @app.exception_handler(RejoinderError)
    async def on_error(_: Request, error: RejoinderError) -> Response:
        return explain(error)

    @app.get("/healthz", tags=["operations"])
    async def healthz() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @app.get("/metrics", tags=["operations"], response_class=Response)
    async def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    describe = app.openapi

    def describe_with_tokens() -> dict[str, Any]:
        # Tokens are checked before routing, where FastAPI cannot see it.
        spec = describe()
        spec["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
        for path in spec["paths"].keys() - OPEN_PATHS:
            for operation in spec["paths"][path].values():
                operation["security"] = [{"bearer": []}]
        return spec

    app.openapi = describe_with_tokens  # type: ignore[method-assign]


def keep_local(app: ASGIApp, host: str, token: str | None, variable: str) -> ASGIApp:
    """Without its token, a service is for this machine's programs alone."""
    if token:
        return app
    if not _is_loopback(host):
        raise InputError(f"set {variable} to listen on {host!r}, which other machines can reach")
    return LocalHostsOnly(app, host, variable)


def _is_loopback(host: str) -> bool:
    try:
        addresses = [info[4][0] for info in socket.getaddrinfo(host, None)]
    except OSError:
        return False
    return all(ipaddress.ip_address(address).is_loopback for address in addresses)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, on_stop: Callable[[], object]) -> None:
        super().__init__(config)
        self._on_stop = on_stop

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._on_stop()
        await super().shutdown(sockets)


class _SleepingServer(_Server):
    """uvicorn wakes ten times a second, to look for a signal and to set the Date header."""

    _wake: Callable[[], object] = staticmethod(lambda: None)

    async def main_loop(self) -> None:
        signalled, loop = asyncio.Event(), asyncio.get_running_loop()
        self._wake = lambda: loop.call_soon_threadsafe(signalled.set)
        if not self.should_exit:
            await signalled.wait()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        self._wake()


def serve(
    app: ASGIApp,
    host: str,
    port: int,
    on_battery: bool = False,
    on_stop: Callable[[], object] = lambda: None,
) -> None:
    """`on_battery` gives up the Date header, which only caches need, to use no CPU when idle.

    `on_stop` runs on a signal, before open requests are waited for.
    """
    log_json_lines()
    # A long request runs on a thread. The loop waits this long for it, after each system call.
    sys.setswitchinterval(0.001)
    gc.freeze()  # or a full collection would stop every call, to walk what the imports made
    # uvicorn shuts down gracefully and then raises the signal again, which would look like a crash.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    config = uvicorn.Config(
        app,
        host=host,
        port=port,
        http=Connections(allow_connections()),  # type: ignore[arg-type]
        log_config=None,
        access_log=False,  # a line a request is slow, and a search's text would be in it
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=75,  # longer than clients keep a connection, so that they close first
        timeout_graceful_shutdown=5,
    )
    server = (_SleepingServer if on_battery else _Server)(config, on_stop)
    with suppress(KeyboardInterrupt):
        server.run()
    if not server.started:
        sys.exit(1)
