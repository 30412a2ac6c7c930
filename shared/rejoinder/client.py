"""Typed clients for an edge.

with Client("http://127.0.0.1:8000") as edge:
    answer = edge.respond("Where is my parcel?")
"""

import os
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import httpx

from rejoinder.api import Message, RankResponse, RespondResponse
from rejoinder.errors import InputError, ServiceError, UnavailableError

DEFAULT_EDGE = "http://127.0.0.1:8000"

# A whole conversation in the OpenAI shape, or one message from the user.
Messages = str | Sequence[Message | Mapping[str, Any]]


class Client:
    """`api_key` defaults to the REJOINDER_API_KEY variable."""

    def __init__(self, url: str = DEFAULT_EDGE, api_key: str | None = None, timeout: float = 10):
        self._http = httpx.Client(**http_options(url, _key(api_key), timeout))

    def respond(
        self, messages: Messages, top_k: int = 3, min_confidence: float | None = None
    ) -> RespondResponse:
        body = _body(messages, top_k=top_k, min_confidence=min_confidence)
        return RespondResponse.model_validate_json(self._send("POST", "/respond", body))

    def rank(self, messages: Messages, candidates: Sequence[str]) -> list[float]:
        body = _body(messages, candidates=list(candidates))
        return RankResponse.model_validate_json(self._send("POST", "/rank", body)).scores

    def clear_cache(self) -> None:
        self._send("DELETE", "/cache", None)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, method: str, path: str, body: dict[str, Any] | None) -> bytes:
        with reaching(self._http.base_url):
            return checked(self._http.request(method, path, json=body))


class AsyncClient:
    """`Client`, for asyncio."""

    def __init__(self, url: str = DEFAULT_EDGE, api_key: str | None = None, timeout: float = 10):
        self._http = httpx.AsyncClient(**http_options(url, _key(api_key), timeout))

    async def respond(
        self, messages: Messages, top_k: int = 3, min_confidence: float | None = None
    ) -> RespondResponse:
        body = _body(messages, top_k=top_k, min_confidence=min_confidence)
        return RespondResponse.model_validate_json(await self._send("POST", "/respond", body))

    async def rank(self, messages: Messages, candidates: Sequence[str]) -> list[float]:
        body = _body(messages, candidates=list(candidates))
        return RankResponse.model_validate_json(await self._send("POST", "/rank", body)).scores

    async def clear_cache(self) -> None:
        await self._send("DELETE", "/cache", None)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _send(self, method: str, path: str, body: dict[str, Any] | None) -> bytes:
        with reaching(self._http.base_url):
            return checked(await self._http.request(method, path, json=body))


def http_options(url: str, token: str | None, timeout: float) -> dict[str, Any]:
    """How every part of Rejoinder sets up httpx."""
    if not url.startswith(("http://", "https://")):
        raise InputError(f"{url!r} is not a URL: it must start with http:// or https://")
    if token and not (token.isascii() and token.isprintable() and token == token.strip()):
        raise InputError("a token must be printable ASCII, with no space at either end")
    return {
        "base_url": url,
        "headers": {"Authorization": f"Bearer {token}"} if token else {},
        "timeout": timeout,
        # A proxy variable must never carry a conversation off the device.
        "trust_env": False,
        "verify": ssl.create_default_context(),
    }


@contextmanager
def reaching(url: httpx.URL) -> Iterator[None]:
    try:
        yield
    except httpx.HTTPError as error:
        place = url.netloc.decode()
        raise UnavailableError(f"cannot reach {place}: {str(error) or repr(error)}") from error


def checked(response: httpx.Response) -> bytes:
    if response.is_success:
        return response.content
    try:
        detail = response.json()["detail"]
    except (ValueError, KeyError, TypeError):
        detail = response.reason_phrase
    if isinstance(detail, list):
        detail = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in detail)
    raise ServiceError(response.status_code, f"{detail} (HTTP {response.status_code})")


def _key(given: str | None) -> str | None:
    return given or os.environ.get("REJOINDER_API_KEY")


def _body(messages: Messages, **fields: object) -> dict[str, Any]:
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    plain = [m.model_dump() if isinstance(m, Message) else dict(m) for m in messages]
    return {"messages": plain, **fields}
