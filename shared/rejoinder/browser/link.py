"""HTTP to the server, through the browser's `fetch`."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from pyodide.ffi import JsException, to_js

from rejoinder.client import authorisation
from rejoinder.errors import UnavailableError
from rejoinder.sync.host import StreamedResponse

# A browser does not tell a page which of these it is.
_UNREACHABLE = "cannot reach the server, or it was not started with this page as a --cors-origin"


class FetchLink:
    key_name = "this page's key"

    def __init__(self, platform: Any, server: str, key: str | None) -> None:
        self.on_blob_bytes: Callable[[int], None] | None = None
        self._platform = platform
        self._server = server
        self._headers = authorisation(server, key)

    @asynccontextmanager
    async def request(
        self, method: str, path: str, headers: dict[str, str], content: bytes | None
    ) -> AsyncIterator[StreamedResponse]:
        all_headers = self._headers | headers
        sent = to_js(list(all_headers.items()))
        exchange = self._platform.exchange(self._server + path, method, sent, to_js(content))
        try:
            yield StreamedResponse(await exchange.status(), self._chunks(exchange, path))
        except JsException as error:
            raise UnavailableError(_UNREACHABLE) from error
        finally:
            exchange.end()

    @asynccontextmanager
    async def turn_to_wait(self) -> AsyncIterator[None]:
        """A browser opens six connections to a server, so its tabs must not each hold one."""
        release = await self._platform.lock(f"rejoinder {self._server} poll")
        try:
            yield
        finally:
            release()

    async def close(self) -> None:
        """There is nothing to close, as the browser owns the connections."""

    async def _chunks(self, exchange: Any, path: str) -> AsyncIterator[bytes]:
        while (chunk := await exchange.nextChunk()) is not None:
            data = chunk.to_bytes()
            if self.on_blob_bytes and path.startswith("/blobs/"):
                self.on_blob_bytes(len(data))
            yield data
