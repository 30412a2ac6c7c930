"""All that the edge ever says to the server: it asks for manifests and blobs, and sends counts."""

import asyncio
from collections.abc import Container
from http import HTTPStatus
from typing import Any

import httpx

from rejoinder.api import MAX_BODY_BYTES
from rejoinder.client import http_options
from rejoinder.errors import ReleaseError, UnavailableError
from rejoinder.release.blobs import Blob
from rejoinder.release.manifest import Manifest
from rejoinder.sync_api import UsageBatch

# A call's deadline may be far shorter. The download then goes on, for the calls after it.
PATIENCE_SECONDS = 5.0
# httpx times only silence, which a server that drips bytes never falls into.
SLOWEST_BYTES_PER_SECOND = 8000


class Upstream:
    """Raises UnavailableError when the link or server fails, ReleaseError for bad content."""

    def __init__(self, url: str, token: str | None, deadline: float) -> None:
        self._patience = max(deadline, PATIENCE_SECONDS)
        self._client = httpx.AsyncClient(**http_options(url, token, self._patience))
        self._client.headers["Accept-Encoding"] = "identity"

    async def manifest(self, known: Manifest | None, wait: float) -> Manifest:
        """The live manifest. While that is `known`, the server may take `wait` seconds."""
        status, body = await self._send(
            "GET",
            f"/release?wait={wait:g}" if wait else "/release",
            (200, 304, 404),
            wait=wait,
            headers={"If-None-Match": f'"{known.release_id()}"'} if known else {},
        )
        if status == HTTPStatus.NOT_FOUND:
            raise UnavailableError("the server has no release: publish one")
        return known if known and status == HTTPStatus.NOT_MODIFIED else Manifest.parse(body)

    async def blob(self, blob: Blob) -> bytes:
        status, body = await self._send("GET", f"/blobs/{blob.sha256}", (200, 404), blob.size)
        if status == HTTPStatus.NOT_FOUND:
            raise ReleaseError(f"the server lacks blob {blob.sha256}")
        if not await asyncio.to_thread(blob.matches, body):
            raise ReleaseError(f"blob {blob.sha256} arrived damaged")
        return body

    async def count(self, batch: UsageBatch) -> int:
        """The status that the server gave it."""
        body = batch.model_dump(mode="json")
        return (await self._send("POST", "/usage", (204, 404, 422, 429), json=body))[0]

    async def close(self) -> None:
        await self._client.aclose()

    async def _send(
        self,
        method: str,
        path: str,
        expected: Container[int],
        limit: int = MAX_BODY_BYTES,
        wait: float = 0,
        **options: Any,
    ) -> tuple[int, bytes]:
        patience, body = self._patience + wait, bytearray()
        deadline = asyncio.get_running_loop().time() + patience
        try:
            async with (
                asyncio.timeout_at(deadline) as timeout,
                self._client.stream(method, path, timeout=patience, **options) as response,
            ):
                if (status := response.status_code) not in expected:
                    raise UnavailableError(
                        "the server refused REJOINDER_READ_TOKEN"
                        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
                        else f"the server answered {status}"
                    )
                if response.is_error:
                    return status, b""
                async for chunk in response.aiter_raw():
                    body += chunk
                    if len(body) > limit:
                        raise ReleaseError(f"{path} is longer than {limit} bytes")
                    timeout.reschedule(deadline + len(body) / SLOWEST_BYTES_PER_SECOND)
        except (TimeoutError, httpx.TimeoutException) as error:
            raise UnavailableError("the server is too slow") from error
        except httpx.HTTPError as error:
            raise UnavailableError(f"cannot reach the server: {error!r}") from error
        return status, bytes(body)
