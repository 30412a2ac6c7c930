"""Running a service under uvicorn."""

import asyncio
import gc
import ipaddress
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from rejoinder.errors import InputError
from rejoinder.web.connections import Connections, allow_connections
from rejoinder.web.logs import log_json_lines
from rejoinder.web.origins import LocalHostsOnly

# While a long request runs on a thread, the loop waits this long for it after each system call.
_SWITCH_INTERVAL_SECONDS = 0.001
_KEEP_ALIVE_SECONDS = 75  # longer than clients keep a connection, so that they close first
_SHUTDOWN_SECONDS = 5  # what open requests get to finish in, after a signal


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
    """Calls `on_stop` before it waits for open requests, so that held ones can be answered."""

    def __init__(self, config: uvicorn.Config, on_stop: Callable[[], object]) -> None:
        super().__init__(config)
        self._on_stop = on_stop

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._on_stop()
        await super().shutdown(sockets)


class _SleepingServer(_Server):
    """Sleeps until a signal comes, where uvicorn wakes ten times a second to look for one."""

    _wake: Callable[[], object] = staticmethod(lambda: None)

    async def main_loop(self) -> None:
        signalled = asyncio.Event()
        loop = asyncio.get_running_loop()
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
    on_device: bool = False,
    on_stop: Callable[[], object] = lambda: None,
) -> None:
    """Serves until a signal comes.

    `on_device` spares battery and RAM. It gives up the Date header, which only caches need, to use
    no CPU when idle. It also leaves out uvloop, which would save a call about 1% of its time.
    `on_stop` runs on a signal, before open requests are waited for.
    """
    log_json_lines()
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    gc.freeze()  # or a full collection would stop every call, to walk what the imports made
    # uvicorn shuts down gracefully and then raises the signal again, which would look like a crash.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    config = uvicorn.Config(
        app,
        host=host,
        port=port,
        loop="asyncio" if on_device else "auto",
        http=Connections(allow_connections()),  # type: ignore[arg-type]
        log_config=None,
        access_log=False,  # a line a request is slow, and a search's text would be in it
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    server = _SleepingServer(config, on_stop) if on_device else _Server(config, on_stop)
    with suppress(KeyboardInterrupt):
        server.run()
    if not server.started:
        sys.exit(1)
