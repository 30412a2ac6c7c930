"""Limits that apply before a request has been read, which uvicorn leaves to a proxy."""

import asyncio
import logging
import sys
from collections import OrderedDict
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from rejoinder.web.guard import refusal

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 16_384
MAX_HEAD_BYTES = 2**16  # the request line and the headers
MAX_PIPELINED = 64
HEAD_SECONDS = 10.0
_SLICE_BYTES = 2**13


def allow_connections() -> int:
    """Raises the limit on open files as far as is useful, and says how many connections fit."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * MAX_CONNECTIONS
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    with suppress(ValueError, OSError):  # macOS has a lower limit than it reports
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return min(MAX_CONNECTIONS, files * 3 // 4)  # the rest is for the disk, Redis and the server


class Connections:
    """Makes uvicorn's connections. At the limit, the one that has been silent longest gives way."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.by_silence: OrderedDict[_Connection, None] = OrderedDict()

    def __call__(self, **options: Any) -> asyncio.Protocol:
        return _Connection(self, **options)

    def admit(self, new: "_Connection") -> None:
        self.by_silence[new] = None
        if len(self.by_silence) > self._limit:
            log.warning("at the limit of %d connections: closing the most silent", self._limit)
            silent = next(each for each in self.by_silence if each.waits_for_its_client())
            del self.by_silence[silent]
            silent.transport.abort()


class _RequestParser(httptools.HttpRequestParser):
    """It stops before the body of a request that asks for another protocol."""

    unread = b""

    def __init__(self, connection: "_Connection") -> None:
        super().__init__(connection)
        self.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does

    def feed_data(self, data: Any) -> None:
        try:
            super().feed_data(data)
        except httptools.HttpParserUpgrade as stop:
            self.unread = data[stop.args[0] :]


class _Connection(HttpToolsProtocol):
    parser: _RequestParser

    def __init__(self, everyone: Connections, **options: Any) -> None:
        super().__init__(**options)
        self.parser = _RequestParser(self)
        self._plain_head = b""  # of a request that asked for an upgrade, without that header
        self._everyone = everyone
        self._head_bytes = 0  # or a chunked body's trailers, which the parser also keeps
        self._head_timer: asyncio.TimerHandle | None = None

    def waits_for_its_client(self) -> bool:
        cycle = self.cycle
        return not cycle or cycle.response_complete or cycle.more_body or self.flow.write_paused

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_head()
        self._everyone.admit(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._everyone.by_silence.pop(self, None)
        self._progressed()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._everyone.by_silence.move_to_end(self)
        # In slices, since one read can hold several times what the limits allow.
        for start in range(0, len(data), _SLICE_BYTES):
            piece = data[start : start + _SLICE_BYTES]
            self._head_bytes += len(piece)
            super().data_received(piece)
            while self._plain_head:
                piece, self._plain_head = self._plain_head + self.parser.unread, b""
                self.parser = _RequestParser(self)
                super().data_received(piece)
            if self._head_bytes > MAX_HEAD_BYTES:
                self._refuse(431, f"the headers are over the limit of {MAX_HEAD_BYTES} bytes")
            elif len(self.pipeline) > MAX_PIPELINED:
                self._refuse(429, f"over {MAX_PIPELINED} requests were sent ahead of their answers")
            if self.transport.is_closing():
                return
        if self._head_bytes and (not self.cycle or self.cycle.response_complete):
            self._expect_head()

    def on_headers_complete(self) -> None:
        self._progressed()
        if self.parser.should_upgrade() and b"upgrade" in dict(self.headers):
            # Java's client asks for HTTP/2 like this. To decline, the request is read again.
            version = self.parser.get_http_version().encode()
            lines = [b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, version)]
            lines += [b": ".join(header) for header in self.headers if header[0] != b"upgrade"]
            self._plain_head = b"\r\n".join([*lines, b"", b""])
        else:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._progressed()
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._progressed()
        if not self._plain_head:
            super().on_message_complete()

    def _progressed(self) -> None:
        self._head_bytes = 0
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None

    def _expect_head(self) -> None:
        if not self._head_timer:
            self._head_timer = self.loop.call_later(HEAD_SECONDS, self.transport.close)

    def _refuse(self, status: int, reason: str) -> None:
        log.warning("closing a connection: %s", reason)
        # Otherwise the client would take this for the answer to an earlier request.
        if not self.cycle or self.cycle.response_complete:
            answer = refusal(status, reason)
            lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}".encode()]
            lines += map(b": ".join, [*answer.raw_headers, (b"connection", b"close")])
            self.transport.write(b"\r\n".join([*lines, b"", answer.body]))
        self.transport.close()
