"""HTTP to the server, from a process."""

from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from urllib.parse import quote, unquote_to_bytes, urlsplit

import httpcore  # httpx's transport: httpx itself would add 9 MB to every edge

from rejoinder.client import http_options
from rejoinder.errors import InputError, UnavailableError
from rejoinder.sync.host import StreamedResponse

_MAX_CONNECTIONS = 100
# Reusing a connection saves a fetch one round trip. A held poll is silent for as long as this.
_KEEP_ALIVE_SECONDS = 30


class SocketLink:
    key_name = "REJOINDER_READ_TOKEN"

    def __init__(self, url: str, token: str | None) -> None:
        options = http_options(url, token, timeout=None)
        self._url, url_headers = _address(url)
        self._headers = options["headers"] | url_headers
        self._pool = httpcore.AsyncConnectionPool(
            ssl_context=options["verify"] or None,
            max_connections=_MAX_CONNECTIONS,
            keepalive_expiry=_KEEP_ALIVE_SECONDS,
        )

    @asynccontextmanager
    async def request(
        self, method: str, path: str, headers: dict[str, str], content: bytes | None
    ) -> AsyncIterator[StreamedResponse]:
        url = self._url + path
        sent = self._headers | headers
        try:
            async with self._pool.stream(method, url, headers=sent, content=content) as answer:
                yield StreamedResponse(answer.status, answer.aiter_stream())
        except (TimeoutError, httpcore.TimeoutException) as error:
            raise UnavailableError("the server is too slow") from error
        except (OSError, httpcore.NetworkError, httpcore.ProtocolError) as error:
            raise UnavailableError(f"cannot reach the server: {error!r}") from error

    def turn_to_wait(self) -> AbstractAsyncContextManager[object]:
        return nullcontext()

    async def close(self) -> None:
        await self._pool.aclose()


def _address(url: str) -> tuple[str, dict[str, str]]:
    """The URL in ASCII, and the headers that follow from it."""
    try:
        parts = urlsplit(url)
        login, _, place = parts.netloc.rpartition("@")
        host = place.encode("idna").decode()
        if not parts.hostname or parts.port == 0:
            raise ValueError("it names no host and port")
    except ValueError as error:
        raise InputError(f"the server's URL cannot be used: {error}") from None
    headers = {"Host": host, "User-Agent": "rejoinder", "Accept-Encoding": "identity"}
    if login:  # for a proxy in front of the server
        headers["Authorization"] = f"Basic {b64encode(unquote_to_bytes(login)).decode()}"
    path = quote(parts.path.rstrip("/"), safe="/%")
    return f"{parts.scheme}://{host}{path}", headers
