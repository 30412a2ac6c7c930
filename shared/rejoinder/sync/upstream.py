"""All that the edge ever asks of the server: the live manifest, and blobs by hash."""

import asyncio
from http import HTTPStatus

import httpx

from rejoinder.api import MAX_BODY_BYTES
from rejoinder.client import http_options
from rejoinder.errors import ReleaseError, UnavailableError
from rejoinder.release.blobs import Blob
from rejoinder.release.manifest import Manifest

# httpx times only silence, which a server that drips bytes never falls into.
SLOWEST_BYTES_PER_SECOND = 8000


class Upstream:
    """Raises UnavailableError when the link or server fails, ReleaseError for bad content."""

    def __init__(self, url: str, token: str | None, patience: float) -> None:
        self._patience = patience
        self._client = httpx.AsyncClient(**http_options(url, token, patience))
        self._client.headers["Accept-Encoding"] = "identity"

    async def manifest(self, unless: str | None) -> Manifest | None:
        """The live manifest, or None if it is still the release `unless`."""
        headers = {"If-None-Match": f'"{unless}"'} if unless else {}
        status, body = await self._get("/release", MAX_BODY_BYTES, headers)
        if status == HTTPStatus.NOT_FOUND:
            raise ReleaseError("the server has no release: publish one")
        return None if status == HTTPStatus.NOT_MODIFIED else Manifest.parse(body)

    async def blob(self, blob: Blob) -> bytes:
        status, body = await self._get(f"/blobs/{blob.sha256}", blob.size, {})
        if status == HTTPStatus.NOT_FOUND:
            raise ReleaseError(f"the server lacks blob {blob.sha256}")
        if not await asyncio.to_thread(blob.matches, body):
            raise ReleaseError(f"blob {blob.sha256} arrived damaged")
        return body

    async def close(self) -> None:
        await self._client.aclose()

    async def _get(self, path: str, limit: int, headers: dict[str, str]) -> tuple[int, bytes]:
        deadline = asyncio.get_running_loop().time() + self._patience
        body = bytearray()
        try:
            async with (
                asyncio.timeout_at(deadline) as timeout,
                self._client.stream("GET", path, headers=headers) as response,
            ):
                if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                    raise UnavailableError("the server refused REJOINDER_READ_TOKEN")
                if response.status_code not in (200, 304, 404):
                    raise UnavailableError(f"the server answered {response.status_code}")
                if response.status_code == HTTPStatus.NOT_FOUND:
                    return response.status_code, b""
                async for chunk in response.aiter_raw():
                    body += chunk
                    if len(body) > limit:
                        raise ReleaseError(f"{path} is longer than {limit} bytes")
                    timeout.reschedule(deadline + len(body) / SLOWEST_BYTES_PER_SECOND)
        except (TimeoutError, httpx.TimeoutException) as error:
            raise UnavailableError("the server is too slow") from error
        except httpx.HTTPError as error:
            raise UnavailableError(f"cannot reach the server: {error!r}") from error
        return response.status_code, bytes(body)
