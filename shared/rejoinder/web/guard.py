"""The checks that a request passes before any handler sees it: token, size, and load."""

import asyncio
import hmac
from collections.abc import Callable, Sequence
from typing import NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rejoinder.api import MAX_BODY_BYTES
from rejoinder.errors import ServiceError
from rejoinder.web.refusals import explain

MAX_REQUESTS = 512  # at once
BODY_SECONDS = 10.0  # the longest pause in a body that is being sent
# The connection sets this key in a request's scope once the whole body is there.
BODY_HAS_ARRIVED = "rejoinder.body_has_arrived"

DOCS_ASSETS = "/docs/assets"
PAGE_ASSETS = "/assets"
EMBEDS = "/embed"
# These need no token, as they hold no replies.
OPEN_PATHS = frozenset({"/", "/healthz", "/readyz", "/metrics", "/docs", "/openapi.json"})
_OPEN_PREFIXES = DOCS_ASSETS, f"{PAGE_ASSETS}/", f"{EMBEDS}/"


class Rule(NamedTuple):
    """What a request needs. `tokens` is None where it needs none, and empty where none would do."""

    tokens: Sequence[str] | None
    variable: str = ""  # the environment variable that a refusal names
    max_bytes: int = MAX_BODY_BYTES
    waits: bool = False  # it is held until something changes, and so does not count as load
    streams: bool = False  # its handler reads the body as it arrives


class Guard:
    """`rule` takes a request's method and path. `max_buffered` is for all bodies together."""

    def __init__(self, app: ASGIApp, rule: Callable[[str, str], Rule], max_buffered: int) -> None:
        self._app = app
        self._rule = rule
        self._max_buffered = max_buffered
        self._requests = 0
        self._buffered = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"]
        if path in OPEN_PATHS or path.startswith(_OPEN_PREFIXES):
            return await self._app(scope, receive, _forbid_framing(send))
        rule = self._rule(scope["method"], path)
        load = 0 if rule.waits else 1
        body = bytearray()
        self._requests += load
        try:
            headers = dict(scope["headers"])
            if rule.tokens is not None:
                _authorise(rule, headers.get(b"authorization", b""))
            _check_size(rule, int(headers.get(b"content-length", 0)))
            self._check_load()
            if rule.streams:
                await self._app(scope, _within_limits(scope, receive, rule), send)
            elif await self._read_into(body, scope, receive, rule):
                await self._app(scope, _replay(body, receive), send)
        except ServiceError as error:
            await explain(error)(scope, receive, send)
        finally:
            self._requests -= load
            self._buffered -= len(body)
        return None

    async def _read_into(self, body: bytearray, scope: Scope, receive: Receive, rule: Rule) -> bool:
        """Returns False if the client hangs up first."""
        while True:
            message = await _receive_in_time(scope, receive)
            if message["type"] != "http.request":
                return False
            chunk = message.get("body", b"")
            _check_size(rule, len(body) + len(chunk))  # a chunked body declares no length
            body += chunk
            self._buffered += len(chunk)
            self._check_load()
            if not message.get("more_body"):
                return True

    def _check_load(self) -> None:
        if self._requests > MAX_REQUESTS or self._buffered > self._max_buffered:
            raise ServiceError(503, "too many requests at once; try again shortly")


def _forbid_framing(send: Send) -> Send:
    """No other site may frame a page, such as /docs, that has no policy of its own."""

    async def send_with_policy(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.setdefault("Content-Security-Policy", "frame-ancestors 'none'")
        await send(message)

    return send_with_policy


def _authorise(rule: Rule, header: bytes) -> None:
    if not rule.tokens:
        raise ServiceError(403, f"refused, because the service runs without {rule.variable}")
    scheme, _, given = header.partition(b" ")
    is_valid = any(hmac.compare_digest(given, token.encode()) for token in rule.tokens)
    if not is_valid or scheme.lower() != b"bearer":
        raise ServiceError(401, f"this needs {rule.variable} as a bearer token")


def _check_size(rule: Rule, size: int) -> None:
    if size > rule.max_bytes:
        raise ServiceError(413, f"the body is over the limit of {rule.max_bytes} bytes")


async def _receive_in_time(scope: Scope, receive: Receive) -> Message:
    if BODY_HAS_ARRIVED in scope:  # as it has for most requests, which so need no timer
        return await receive()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            return await receive()
    except TimeoutError:
        raise ServiceError(408, "the body stopped arriving") from None


def _within_limits(scope: Scope, receive: Receive, rule: Rule) -> Receive:
    """Applies the limits on time and size to a body that its handler reads."""
    size = 0

    async def receive_within_limits() -> Message:
        nonlocal size
        message = await _receive_in_time(scope, receive)
        size += len(message.get("body", b""))
        _check_size(rule, size)
        return message

    return receive_within_limits


def _replay(body: bytearray, receive: Receive) -> Receive:
    """Gives the app the whole body as one message, and after that any hang-up."""
    pending: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def receive_again() -> Message:
        return pending.pop() if pending else await receive()

    return receive_again
