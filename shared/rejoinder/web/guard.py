"""The checks that a request passes before any handler sees it: token, size, and load."""

import asyncio
import hmac
from collections.abc import Callable, Sequence
from typing import NamedTuple

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rejoinder.api import MAX_BODY_BYTES
from rejoinder.errors import ServiceError

MAX_REQUESTS = 512
BODY_SECONDS = 10.0  # the longest pause in a body that is being sent
OPEN_PATHS = frozenset({"/", "/healthz", "/readyz", "/metrics", "/docs", "/openapi.json"})


class Rule(NamedTuple):
    """What a request needs. `tokens` is None where it needs none, and empty where none would do."""

    tokens: Sequence[str] | None
    variable: str = ""
    max_bytes: int = MAX_BODY_BYTES


class Guard:
    def __init__(self, app: ASGIApp, rule: Callable[[str, str], Rule], max_buffered: int) -> None:
        self._app = app
        self._rule = rule
        self._max_buffered = max_buffered
        self._requests = 0
        self._buffered = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS:
            await self._app(scope, receive, send)
            return
        body = bytearray()
        self._requests += 1
        try:
            rule = self._rule(scope["method"], scope["path"])
            headers = dict(scope["headers"])
            _authorise(rule, headers.get(b"authorization", b""))
            self._check_load(rule, int(headers.get(b"content-length", 0)))
            if await self._read(receive, rule, body):
                await self._app(scope, _replay(body, receive), send)
        except ServiceError as error:
            await refusal(error.status, str(error))(scope, receive, send)
        finally:
            self._requests -= 1
            self._buffered -= len(body)

    async def _read(self, receive: Receive, rule: Rule, body: bytearray) -> bool:
        """Counts as it reads, since a chunked body declares no length. False on a hang-up."""
        while True:
            try:
                async with asyncio.timeout(BODY_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise ServiceError(408, "the body stopped arriving") from None
            if message["type"] == "http.disconnect":
                return False
            chunk = message.get("body", b"")
            body += chunk
            self._buffered += len(chunk)
            self._check_load(rule, len(body))
            if not message.get("more_body"):
                return True

    def _check_load(self, rule: Rule, size: int) -> None:
        if size > rule.max_bytes:
            raise ServiceError(413, f"the body is over the limit of {rule.max_bytes} bytes")
        if self._requests > MAX_REQUESTS or self._buffered > self._max_buffered:
            raise ServiceError(503, "too many requests at once; try again shortly")


def refusal(status: int, detail: object) -> JSONResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    return JSONResponse({"detail": detail}, status, headers)


def _authorise(rule: Rule, header: bytes) -> None:
    if rule.tokens is None:
        return
    if not rule.tokens:
        raise ServiceError(403, f"refused, because the service runs without {rule.variable}")
    scheme, _, given = header.partition(b" ")
    valid = any(hmac.compare_digest(given, token.encode()) for token in rule.tokens)
    if not valid or scheme.lower() != b"bearer":
        raise ServiceError(401, f"this needs {rule.variable} as a bearer token")


def _replay(body: bytearray, receive: Receive) -> Receive:
    pending: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def replayed() -> Message:
        return pending.pop() if pending else await receive()

    return replayed
