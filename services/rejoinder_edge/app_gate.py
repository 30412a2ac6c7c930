"""What a request with an app key may do: two calls, from its app's origins, at its app's rate."""

import math
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from rejoinder.web.guard import refusal
from rejoinder_edge.app_keys import KEY_PREFIX, App, AppKeys

APP_PATHS = ("/respond", "/feedback")


class AppGate:
    """Lets apps through to `guarded`, as if with `api_key`. Other requests go to `others`."""

    def __init__(
        self, keys: AppKeys, guarded: ASGIApp, api_key: str | None, others: ASGIApp
    ) -> None:
        self._keys, self._guarded, self._others = keys, guarded, others
        self._authorization = f"Bearer {api_key}".encode().decode("latin-1")
        self._cors = _AppOrigins(self._admit, keys)
        self._allowances: dict[App, _Allowance] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_for_app = scope["type"] == "http" and (_key_in(scope) or self._is_preflight(scope))
        await (self._cors if is_for_app else self._others)(scope, receive, send)

    def _is_preflight(self, scope: Scope) -> bool:
        """A browser sends no key with this question, so any app's origin gets a yes."""
        if scope["method"] != "OPTIONS" or scope["path"] not in APP_PATHS:
            return False
        return self._cors.is_allowed_origin(Headers(scope=scope).get("origin", ""))

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        if refused := self._check(scope):
            return await refused(scope, receive, send)
        MutableHeaders(scope=scope)["authorization"] = self._authorization
        return await self._guarded(scope, receive, send)

    def _check(self, scope: Scope) -> Response | None:
        app, headers = self._keys.find(_key_in(scope)), Headers(scope=scope)
        if app is None:
            return refusal(401, "this app key is unknown, or has been withdrawn")
        if scope["method"] != "POST" or scope["path"] not in APP_PATHS:
            return refusal(403, "an app key may only ask for suggestions and send feedback")
        if not (app.allows(headers.get("origin", "")) or _is_own_page(headers)):
            return refusal(403, "this app key is not for pages of this origin")
        if wait := self._allowances.setdefault(app, _Allowance(app.per_minute)).take():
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


class _Allowance:
    """A token bucket that holds a minute's calls."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._left, self._counted_at = float(per_minute), time.monotonic()

    def take(self) -> float:
        """0 if a call may go ahead, and otherwise the seconds until one may."""
        now, per_second = time.monotonic(), self._per_minute / 60
        self._left = min(self._per_minute, self._left + (now - self._counted_at) * per_second)
        self._counted_at = now
        if self._left < 1:
            return (1 - self._left) / per_second
        self._left -= 1
        return 0


def _key_in(scope: Scope) -> str:
    """Every call passes here, so it makes no `Headers`."""
    for name, value in scope["headers"]:
        if name == b"authorization":
            scheme, _, key = str(value, "latin-1").partition(" ")
            return key if scheme.lower() == "bearer" and key.startswith(KEY_PREFIX) else ""
    return ""


def _is_own_page(headers: Headers) -> bool:
    """An embed page, which only a stated origin can frame.

    A proxy may change `Host`, and browsers send `Sec-Fetch-Site` only over TLS or on loopback.
    """
    place = headers.get("origin", "").partition("://")[2]
    return headers.get("sec-fetch-site") == "same-origin" or place == headers.get("host")
