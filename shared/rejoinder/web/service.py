"""Making a FastAPI app into a Rejoinder service, and running it."""

import asyncio
import ipaddress
import json
import logging
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.process_collector import ProcessCollector
from starlette.types import ASGIApp

from rejoinder.errors import (
    InputError,
    RejoinderError,
    ReleaseError,
    ServiceError,
    UnavailableError,
)
from rejoinder.web.bodies import explain_invalid
from rejoinder.web.guard import OPEN_PATHS, refusal

LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0)
_STATUS = {InputError: 422, ReleaseError: 422, UnavailableError: 503}


def explain(error: RejoinderError) -> Response:
    status = error.status if isinstance(error, ServiceError) else _STATUS[type(error)]
    return refusal(status, str(error))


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


def require_token_off_loopback(host: str, token: str | None, variable: str) -> None:
    if not token and not _is_loopback(host):
        raise InputError(f"set {variable} to listen on {host!r}, which other machines can reach")


def _is_loopback(host: str) -> bool:
    try:
        addresses = [info[4][0] for info in socket.getaddrinfo(host, None)]
    except OSError:
        return False
    return all(ipaddress.ip_address(address).is_loopback for address in addresses)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": record.getMessage(),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


class _SleepingServer(uvicorn.Server):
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


def serve(app: ASGIApp, host: str, port: int, on_battery: bool = False) -> None:
    """`on_battery` gives up the Date header, which only caches need, to use no CPU when idle."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.getLogger("httpx").setLevel(logging.WARNING)
    # uvicorn shuts down gracefully and then raises the signal again, which would look like a crash.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    config = uvicorn.Config(
        app,
        host=host,
        port=port,
        log_config=None,
        access_log=False,  # a line a request is slow, and a search's text would be in it
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=75,  # longer than clients keep a connection, so that they close first
        timeout_graceful_shutdown=5,
    )
    server = (_SleepingServer if on_battery else uvicorn.Server)(config)
    with suppress(KeyboardInterrupt):
        server.run()
    if not server.started:
        sys.exit(1)
