"""What a request with an app key may do: two calls, from its app's origins, at its app's rate."""

import math
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from rejoinder.web.refusals import refusal
from rejoinder_edge.app_keys import KEY_PREFIX, App, AppKeys

APP_PATHS = ("/respond", "/feedback")


class AppGate:
    """Lets apps through to `guarded`, as if with `api_key`. Other requests go to `others`."""

    def __init__(
        self, keys: AppKeys, guarded: ASGIApp, api_key: str | None, others: ASGIApp
    ) -> None:
        self._keys = keys
        self._guarded = guarded
        self._others = others
        # Starlette encodes a header as Latin-1, and the guard compares the key's UTF-8.
        self._authorization = f"Bearer {api_key}".encode().decode("latin-1")
        self._cors = _AppOrigins(self._admit, keys)
        self._buckets: dict[App, _TokenBucket] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (_app_key_in(scope) or self._is_preflight(scope)):
            await self._cors(scope, receive, send)
        else:
            await self._others(scope, receive, send)

    def _is_preflight(self, scope: Scope) -> bool:
        """A browser sends no key with a preflight request, so any app's origin is allowed."""
        if scope["method"] != "OPTIONS" or scope["path"] not in APP_PATHS:
            return False
        return self._cors.is_allowed_origin(Headers(scope=scope).get("origin", ""))

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        if refused := self._refusal_for(scope):
            return await refused(scope, receive, send)
        MutableHeaders(scope=scope)["authorization"] = self._authorization
        return await self._guarded(scope, receive, send)

    def _refusal_for(self, scope: Scope) -> Response | None:
        app = self._keys.find(_app_key_in(scope))
        headers = Headers(scope=scope)
        if app is None:
            return refusal(401, "this app key is unknown, or has been withdrawn")
        if scope["method"] != "POST" or scope["path"] not in APP_PATHS:
            return refusal(403, "an app key may only ask for suggestions and send feedback")
        if not (app.allows(headers.get("origin", "")) or _is_own_page(headers)):
            return refusal(403, "this app key is not for pages of this origin")
        bucket = self._buckets.setdefault(app, _TokenBucket(app.per_minute))
        if wait := bucket.take():
            refused = refusal(429, f"this app may make {app.per_minute} calls a minute")
            refused.headers["Retry-After"] = str(math.ceil(wait))
            return refused
        return None


class _AppOrigins(CORSMiddleware):
    def __init__(self, app: ASGIApp, keys: AppKeys) -> None:
        super().__init__(
            app,
            allow_methods=["POST"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After"],
            allow_private_network=True,
        )
        self._keys = keys

    def is_allowed_origin(self, origin: str) -> bool:
        return any(app.allows(origin) for app in self._keys.apps())


class _TokenBucket:
    """Limits an app's rate. It holds a minute's calls, so an app may make them in a burst."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._left = float(per_minute)
        self._counted_at = time.monotonic()

    def take(self) -> float:
        """0 if a call may go ahead, and otherwise the seconds until one may."""
        now = time.monotonic()
        per_second = self._per_minute / 60
        refill = (now - self._counted_at) * per_second
        self._left = min(self._per_minute, self._left + refill)
        self._counted_at = now
        if self._left < 1:
            return (1 - self._left) / per_second
        self._left -= 1
        return 0


def _app_key_in(scope: Scope) -> str:
    """The request's app key, if any. Every call passes here, so it reads the raw headers."""
    for name, value in scope["headers"]:
        if name == b"authorization":
            scheme, _, key = str(value, "latin-1").partition(" ")
            return key if scheme.lower() == "bearer" and key.startswith(KEY_PREFIX) else ""
    return ""


def _is_own_page(headers: Headers) -> bool:
    """Whether the request is from one of the edge's own pages, which only stated origins can frame.

    A proxy may change `Host`, and browsers send `Sec-Fetch-Site` only over TLS or on loopback.
    """
    place = headers.get("origin", "").partition("://")[2]
    return headers.get("sec-fetch-site") == "same-origin" or place == headers.get("host")
