"""All that the edge ever says to the server: it asks for manifests and blobs, and sends counts."""

import asyncio
import io
import logging
from base64 import b64encode
from collections.abc import Container
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import quote, unquote_to_bytes, urlsplit

import httpcore  # httpx's transport: httpx itself would add 9 MB to every edge
from pydantic import ValidationError

from rejoinder.api import MAX_BODY_BYTES
from rejoinder.client import http_options
from rejoinder.errors import InputError, ReleaseError, UnavailableError
from rejoinder.release.blobs import Blob
from rejoinder.release.manifest import Manifest
from rejoinder.sync_api import Overlap, UsageBatch

log = logging.getLogger(__name__)

# A call's deadline may be far shorter. The download then goes on, for the calls after it.
PATIENCE_SECONDS = 5.0
# A server that drips bytes never falls silent, and must time out all the same.
SLOWEST_BYTES_PER_SECOND = 8000


class Upstream:
    """Raises UnavailableError when the link or server fails, ReleaseError for bad content."""

    def __init__(self, url: str, token: str | None, deadline: float) -> None:
        self._patience = max(deadline, PATIENCE_SECONDS)
        options = http_options(url, token, self._patience)
        self._url, self._headers = _address(url)
        self._headers = options["headers"] | self._headers
        self._pool = httpcore.AsyncConnectionPool(
            options["verify"] or None, max_connections=100, keepalive_expiry=5
        )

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

    async def blob(self, blob: Blob, buffer: io.BytesIO | None = None) -> bytes:
        path = f"/blobs/{blob.sha256}"
        status, body = await self._send("GET", path, (200, 404), blob.size, buffer=buffer)
        if status == HTTPStatus.NOT_FOUND:
            raise ReleaseError(f"the server lacks blob {blob.sha256}")
        if not await asyncio.to_thread(blob.matches, body):
            raise ReleaseError(f"blob {blob.sha256} arrived damaged")
        return body

    async def count(self, batch: UsageBatch) -> int | None:
        """Up to which number its sender's reports are done with. None if they must wait."""
        status, body = await self._send(
            "POST",
            "/usage",
            (204, 404, 409, 422, 429),
            headers={"Content-Type": "application/json"},
            content=batch.model_dump_json().encode(),
        )
        if status == HTTPStatus.CONFLICT:
            with suppress(ValidationError):
                if (counted := Overlap.model_validate_json(body).counted) >= batch.start():
                    return min(counted, batch.batch)
        if status != HTTPStatus.NO_CONTENT:
            log.warning("the server answered %d to feedback", status)
        # After a 422 the server has counted the sound rows, and would never take the others.
        is_done = status in (HTTPStatus.NO_CONTENT, HTTPStatus.UNPROCESSABLE_ENTITY)
        return batch.batch if is_done else None

    async def close(self) -> None:
        await self._pool.aclose()

    async def _send(
        self,
        method: str,
        path: str,
        expected: Container[int],
        limit: int = MAX_BODY_BYTES,
        wait: float = 0,
        headers: dict[str, str] | None = None,
        content: bytes | None = None,
        buffer: io.BytesIO | None = None,
    ) -> tuple[int, bytes]:
        deadline = asyncio.get_running_loop().time() + self._patience + wait
        body = buffer or io.BytesIO()
        sent = [*(self._headers | (headers or {})).items()]
        try:
            async with (
                asyncio.timeout_at(deadline) as timeout,
                self._pool.stream(
                    method, self._url + path, headers=sent, content=content
                ) as answer,
            ):
                if answer.status not in expected:
                    raise UnavailableError(
                        "the server refused REJOINDER_READ_TOKEN"
                        if answer.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
                        else f"the server answered {answer.status}"
                    )
                if answer.status == HTTPStatus.NOT_FOUND:
                    return answer.status, b""
                async for chunk in answer.aiter_stream():
                    body.write(chunk)
                    if body.tell() > limit:
                        raise ReleaseError(f"{path} is longer than {limit} bytes")
                    timeout.reschedule(deadline + body.tell() / SLOWEST_BYTES_PER_SECOND)
        except (TimeoutError, httpcore.TimeoutException) as error:
            raise UnavailableError("the server is too slow") from error
        except (OSError, httpcore.NetworkError, httpcore.ProtocolError) as error:
            raise UnavailableError(f"cannot reach the server: {error!r}") from error
        return answer.status, body.getvalue()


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
    return f"{parts.scheme}://{host}{quote(parts.path.rstrip('/'), safe='/%')}", headers
