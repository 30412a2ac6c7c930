"""All that the edge ever says to the server: it asks for manifests and blobs, and sends counts."""

import asyncio
import io
import logging
from collections.abc import Container
from contextlib import nullcontext, suppress
from http import HTTPStatus

from pydantic import ValidationError

from rejoinder.api import MAX_BODY_BYTES
from rejoinder.errors import ReleaseError, UnavailableError
from rejoinder.release.blobs import Blob
from rejoinder.release.manifest import Manifest
from rejoinder.sync.host import Link
from rejoinder.sync.progress import DownloadProgress
from rejoinder.sync_api import Overlap, UsageBatch

log = logging.getLogger(__name__)

# How long the server may take to start answering. A call's deadline may be far shorter, and the
# download then goes on for the calls after it.
PATIENCE_SECONDS = 5.0
# A server that drips bytes never falls silent, and must time out all the same.
SLOWEST_BYTES_PER_SECOND = 8000


class Upstream:
    """Raises UnavailableError when the link or server fails, ReleaseError for bad content."""

    def __init__(self, link: Link, deadline: float) -> None:
        self._link = link
        self._patience = max(deadline, PATIENCE_SECONDS)

    async def manifest(self, known: Manifest | None, wait: float) -> Manifest:
        """The live manifest. While that is `known`, the server may take `wait` seconds."""
        path = f"/release?wait={wait:g}" if wait else "/release"
        headers = {"If-None-Match": f'"{known.release_id()}"'} if known else {}
        async with self._link.turn_to_wait() if wait else nullcontext():
            status, body = await self._send(
                "GET", path, (200, 304, 404), wait=wait, headers=headers
            )
        if status == HTTPStatus.NOT_FOUND:
            raise UnavailableError("the server has no release: publish one")
        if known and status == HTTPStatus.NOT_MODIFIED:
            return known
        return Manifest.parse(body)

    async def blob(self, blob: Blob, progress: DownloadProgress | None = None) -> bytes:
        path = f"/blobs/{blob.sha256}"
        status, body = await self._send("GET", path, (200, 404), limit=blob.size, progress=progress)
        if status == HTTPStatus.NOT_FOUND:
            raise ReleaseError(f"the server lacks blob {blob.sha256}")
        if not await asyncio.to_thread(blob.matches, body):
            raise ReleaseError(f"blob {blob.sha256} arrived damaged")
        return body

    async def send_usage(self, batch: UsageBatch) -> int | None:
        """Returns the number up to which the sender's reports are done. None if they must wait."""
        status, body = await self._send(
            "POST",
            "/usage",
            (204, 409, 422, 429),
            headers={"Content-Type": "application/json"},
            content=batch.model_dump_json().encode(),
        )
        if status == HTTPStatus.CONFLICT:  # the batch starts with reports that have been counted
            with suppress(ValidationError):
                counted = Overlap.model_validate_json(body).counted
                if counted >= batch.start():
                    return min(counted, batch.batch)
        if status != HTTPStatus.NO_CONTENT:
            log.warning("the server answered %d to feedback", status)
        # After a 422 the server has counted the sound rows, and would never take the others.
        is_done = status in (HTTPStatus.NO_CONTENT, HTTPStatus.UNPROCESSABLE_ENTITY)
        return batch.batch if is_done else None

    async def _send(
        self,
        method: str,
        path: str,
        expected: Container[int],
        *,
        limit: int = MAX_BODY_BYTES,
        wait: float = 0,
        headers: dict[str, str] | None = None,
        content: bytes | None = None,
        progress: DownloadProgress | None = None,
    ) -> tuple[int, bytes]:
        """The answer's status, which is one of `expected`, and its body of up to `limit` bytes."""
        deadline = asyncio.get_running_loop().time() + self._patience + wait
        body = io.BytesIO()
        try:
            async with (
                asyncio.timeout_at(deadline) as timeout,
                self._link.request(method, path, headers or {}, content) as answer,
            ):
                if answer.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                    raise UnavailableError(f"the server refused {self._link.key_name}")
                if answer.status not in expected:
                    raise UnavailableError(f"the server answered {answer.status}")
                if answer.status == HTTPStatus.NOT_FOUND:
                    return answer.status, b""
                async for chunk in answer.chunks:
                    body.write(chunk)
                    if body.tell() > limit:
                        raise ReleaseError(f"{path} is longer than {limit} bytes")
                    timeout.reschedule(deadline + body.tell() / SLOWEST_BYTES_PER_SECOND)
                    if progress:
                        progress.add(len(chunk))
        except TimeoutError as error:
            raise UnavailableError("the server is too slow") from error
        return answer.status, body.getvalue()
