"""Typed clients for an edge.

with Client("http://127.0.0.1:8000") as edge:
    answer = edge.respond("Where is my parcel?")
"""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json

from rejoinder.calls import AsyncCalls, Calls, Operation
from rejoinder.errors import InputError, ServiceError, UnavailableError

if TYPE_CHECKING:  # httpx takes 10 MB of RAM, and an `Edge` does without it
    import httpx

DEFAULT_EDGE = "http://127.0.0.1:8000"
MAX_PROBLEMS_SHOWN = 10  # of those that one invalid body has
_JSON = {"Content-Type": "application/json"}


class Client(Calls):
    """Calls an edge that runs as a service. `api_key` defaults to REJOINDER_API_KEY."""

    def __init__(self, url: str = DEFAULT_EDGE, api_key: str | None = None, timeout: float = 10):
        import httpx

        self._http = httpx.Client(**http_options(url, _key(api_key), timeout))

    def clear_cache(self) -> None:
        self._send("DELETE", "/cache", None)

    def close(self) -> None:
        self._http.close()

    def _call(self, operation: Operation, body: bytes) -> Any:
        return from_json(self._send("POST", f"/{operation}", body))

    def _send(self, method: str, path: str, body: bytes | None) -> bytes:
        with reaching(self._http.base_url):
            return checked(self._http.request(method, path, content=body, headers=_JSON))


class AsyncClient(AsyncCalls):
    """A `Client` whose methods are coroutines."""

    def __init__(self, url: str = DEFAULT_EDGE, api_key: str | None = None, timeout: float = 10):
        import httpx

        self._http = httpx.AsyncClient(**http_options(url, _key(api_key), timeout))

    async def clear_cache(self) -> None:
        await self._send("DELETE", "/cache", None)

    async def close(self) -> None:
        await self._http.aclose()

    async def _call(self, operation: Operation, body: bytes) -> Any:
        return from_json(await self._send("POST", f"/{operation}", body))

    async def _send(self, method: str, path: str, body: bytes | None) -> bytes:
        with reaching(self._http.base_url):
            return checked(await self._http.request(method, path, content=body, headers=_JSON))


def authorisation(url: str, token: str | None) -> dict[str, str]:
    """The headers that carry a token, once it is clear that the URL and the token can be used."""
    if not url.startswith(("http://", "https://")):
        shown = url.rpartition("@")[2]  # without any password
        raise InputError(f"{shown!r} is not a URL: it must start with http:// or https://")
    if token and not (token.isascii() and token.isprintable() and token == token.strip()):
        raise InputError("a token must be printable ASCII, with no space at either end")
    if token and "@" in url.split("/")[2]:
        raise InputError(
            "a URL's user and password would be sent in place of the token, as both need the "
            "Authorization header: take them out of the URL, or unset the token"
        )
    return {"Authorization": f"Bearer {token}"} if token else {}


def http_options(url: str, token: str | None, timeout: float | None) -> dict[str, Any]:
    """The options of every httpx client in Rejoinder."""
    return {
        "base_url": url,
        "headers": authorisation(url, token),
        "timeout": timeout,
        # A proxy variable must never carry a conversation off the device.
        "trust_env": False,
        # Loading the trust store takes memory, and no redirect to https is ever followed.
        "verify": url.startswith("https://") and ssl.create_default_context(),
    }


@contextmanager
def reaching(url: "httpx.URL") -> Iterator[None]:
    """Turns httpx's errors into an UnavailableError that names the host."""
    import httpx

    try:
        yield
    except httpx.HTTPError as error:
        place = url.netloc.decode()
        raise UnavailableError(f"cannot reach {place}: {str(error) or repr(error)}") from error


def checked(response: "httpx.Response") -> bytes:
    """The body of a successful response. Any other raises a ServiceError."""
    if response.is_success:
        return response.content
    try:
        detail = response.json()["detail"]
    except (ValueError, KeyError, TypeError):
        detail = response.reason_phrase
    raise refused(response.status_code, detail)


def refused(status: int, detail: Any) -> ServiceError:
    """The error for a refusal, whose `detail` is a text or pydantic's list of problems."""
    if isinstance(detail, list):
        detail = "; ".join(_describe(problem) for problem in detail[:MAX_PROBLEMS_SHOWN])
    return ServiceError(status, f"{detail} (HTTP {status})")


def _describe(problem: dict[str, Any]) -> str:
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {problem['msg']}"


def _key(given: str | None) -> str | None:
    return given or os.environ.get("REJOINDER_API_KEY")
