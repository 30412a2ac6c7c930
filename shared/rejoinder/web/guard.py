"""The checks that a request passes before any handler sees it: token, size, and load."""

import asyncio
import hmac
from collections.abc import Callable, Sequence
from typing import NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rejoinder.api import MAX_BODY_BYTES
from rejoinder.errors import ServiceError

MAX_REQUESTS = 512
BODY_SECONDS = 10.0  # the longest pause in a body that is being sent
OPEN_PATHS = frozenset({"/", "/healthz", "/readyz", "/metrics", "/docs", "/openapi.json"})
DOCS_ASSETS = "/docs/assets"
PAGE_ASSETS = "/assets"
EMBEDS = "/embed"


class Rule(NamedTuple):
    """What a request needs. `tokens` is None where it needs none, and empty where none would do."""

    tokens: Sequence[str] | None
    variable: str = ""
    max_bytes: int = MAX_BODY_BYTES
    waits: bool = False  # it is held until something changes, and so is no load
    streams: bool = False  # its handler reads the body as it arrives


class Guard:
    def __init__(self, app: ASGIApp, rule: Callable[[str, str], Rule], max_buffered: int) -> None:
        self._app = app
        self._rule = rule
        self._max_buffered = max_buffered
        self._requests = 0
        self._buffered = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if _is_open(scope["path"]):
            return await self._app(scope, receive, _unframed(send))
        body, rule = bytearray(), self._rule(scope["method"], scope["path"])
        self._requests += not rule.waits
        try:
            headers = dict(scope["headers"])
            _authorise(rule, headers.get(b"authorization", b""))
            _check_size(rule, int(headers.get(b"content-length", 0)))
            self._check_load()
            if rule.streams:
                await self._app(scope, _limited(receive, rule), send)
            elif await self._read(_limited(receive, rule), body):
                await self._app(scope, _replay(body, receive), send)
        except ServiceError as error:
            await refusal(error.status, str(error))(scope, receive, send)
        finally:
            self._requests -= not rule.waits
            self._buffered -= len(body)
        return None

    async def _read(self, receive: Receive, body: bytearray) -> bool:
        """False on a hang-up."""
        while (message := await receive())["type"] == "http.request":
            chunk = message.get("body", b"")
            body += chunk
            self._buffered += len(chunk)
            self._check_load()
            if not message.get("more_body"):
                return True
        return False

    def _check_load(self) -> None:
        if self._requests > MAX_REQUESTS or self._buffered > self._max_buffered:
            raise ServiceError(503, "too many requests at once; try again shortly")


def refusal(status: int, detail: object) -> JSONResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    return JSONResponse({"detail": detail}, status, headers)


def _is_open(path: str) -> bool:
    return path in OPEN_PATHS or path.startswith((DOCS_ASSETS, f"{PAGE_ASSETS}/", f"{EMBEDS}/"))


def _unframed(send: Send) -> Send:
    """No other site may frame a page, such as /docs, that has no policy of its own."""

    async def unframed(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.setdefault("Content-Security-Policy", "frame-ancestors 'none'")
        await send(message)

    return unframed


def _authorise(rule: Rule, header: bytes) -> None:
    if rule.tokens is None:
        return
    if not rule.tokens:
        raise ServiceError(403, f"refused, because the service runs without {rule.variable}")
    scheme, _, given = header.partition(b" ")
    valid = any(hmac.compare_digest(given, token.encode()) for token in rule.tokens)
    if not valid or scheme.lower() != b"bearer":
        raise ServiceError(401, f"this needs {rule.variable} as a bearer token")


def _check_size(rule: Rule, size: int) -> None:
    if size > rule.max_bytes:
        raise ServiceError(413, f"the body is over the limit of {rule.max_bytes} bytes")


def _limited(receive: Receive, rule: Rule) -> Receive:
    """Counts as it reads, since a chunked body declares no length."""
    size = 0

    async def limited() -> Message:
        nonlocal size
        try:
            async with asyncio.timeout(BODY_SECONDS):
                message = await receive()
        except TimeoutError:
            raise ServiceError(408, "the body stopped arriving") from None
        size += len(message.get("body", b""))
        _check_size(rule, size)
        return message

    return limited


def _replay(body: bytearray, receive: Receive) -> Receive:
    pending: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def replayed() -> Message:
        return pending.pop() if pending else await receive()

    return replayed
