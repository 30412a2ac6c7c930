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

from rejoinder.web.guard import BODY_HAS_ARRIVED
from rejoinder.web.refusals import refusal

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 16_384
MAX_HEAD_BYTES = 2**16  # the request line and the headers
MAX_PIPELINED = 64  # requests that are sent ahead of their answers, on one connection
HEAD_SECONDS = 10.0  # in which the request line and the headers must arrive
_READ_BYTES = 2**16
# One read can hold several times what these limits allow, so it is parsed in slices.
_SLICE_BYTES = 2**13
# The other open files are for the disk, Redis and the server.
_CONNECTIONS_SHARE_OF_FILES = 0.75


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
    return min(MAX_CONNECTIONS, int(_CONNECTIONS_SHARE_OF_FILES * files))


class Connections:
    """Makes uvicorn's connections. At the limit, the one that has been silent longest is closed.

    That is never one whose request is being answered or held.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.by_silence: OrderedDict[_Connection, None] = OrderedDict()
        self.read_buffer = memoryview(bytearray(_READ_BYTES))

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
    """httptools stops at a request that asks for another protocol. This keeps what it left."""

    unread = b""

    def __init__(self, connection: "_Connection") -> None:
        super().__init__(connection)
        self.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does

    def feed_data(self, data: Any) -> None:
        try:
            super().feed_data(data)
        except httptools.HttpParserUpgrade as stop:
            self.unread = data[stop.args[0] :]


class _Connection(HttpToolsProtocol, asyncio.BufferedProtocol):
    """It lends asyncio a buffer, or each read would map 256 KiB of memory and unmap it again."""

    parser: _RequestParser

    def __init__(self, everyone: Connections, **options: Any) -> None:
        super().__init__(**options)
        self.parser = _RequestParser(self)
        self._everyone = everyone
        # The head of a request that asked for an upgrade, without that header, to be read again.
        self._rewritten_head = b""
        # This also counts a chunked body's trailers, since the parser keeps those too.
        self._head_bytes = 0
        self._head_timer: asyncio.TimerHandle | None = None

    def waits_for_its_client(self) -> bool:
        return self._is_between_requests() or self.cycle.more_body or self.flow.write_paused

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_head()
        self._everyone.admit(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._everyone.by_silence.pop(self, None)
        self._progressed()
        super().connection_lost(exc)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._everyone.read_buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.data_received(self._everyone.read_buffer[:nbytes].tobytes())

    def data_received(self, data: bytes) -> None:
        self._everyone.by_silence.move_to_end(self)
        for start in range(0, len(data), _SLICE_BYTES):
            piece = data[start : start + _SLICE_BYTES]
            self._head_bytes += len(piece)
            super().data_received(piece)
            while self._rewritten_head:
                self._read_again()
            if self._head_bytes > MAX_HEAD_BYTES:
                self._refuse(431, f"the headers are over the limit of {MAX_HEAD_BYTES} bytes")
            elif len(self.pipeline) > MAX_PIPELINED:
                self._refuse(429, f"over {MAX_PIPELINED} requests were sent ahead of their answers")
            if self.transport.is_closing():
                return
        if self._head_bytes and self._is_between_requests():
            self._expect_head()

    def on_headers_complete(self) -> None:
        self._progressed()
        if self.parser.should_upgrade() and b"upgrade" in dict(self.headers):
            # Java's client asks for HTTP/2 like this. To decline, the request is read again.
            self._rewritten_head = self._head_without_upgrade()
        else:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._progressed()
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._progressed()
        if not self._rewritten_head:
            self.scope[BODY_HAS_ARRIVED] = True  # type: ignore[literal-required]
            super().on_message_complete()

    def _head_without_upgrade(self) -> bytes:
        version = self.parser.get_http_version().encode()
        request_line = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, version)
        headers = [(name, value) for name, value in self.headers if name != b"upgrade"]
        return _head(request_line, headers)

    def _read_again(self) -> None:
        data = self._rewritten_head + self.parser.unread
        self._rewritten_head = b""
        self.parser = _RequestParser(self)
        super().data_received(data)

    def _is_between_requests(self) -> bool:
        return not self.cycle or self.cycle.response_complete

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
        # While a request is open, the client would take the refusal for the answer to that one.
        if self._is_between_requests():
            answer = refusal(status, reason)
            status_line = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}".encode()
            headers = [*answer.raw_headers, (b"connection", b"close")]
            self.transport.write(_head(status_line, headers) + answer.body)
        self.transport.close()


def _head(first_line: bytes, headers: list[tuple[bytes, bytes]]) -> bytes:
    lines = [first_line]
    for name, value in headers:
        lines.append(name + b": " + value)
    return b"\r\n".join(lines) + b"\r\n\r\n"
