"""Values by hash: downloads, uploads, and which uploads are needed."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, get_args

from fastapi import APIRouter, Body, Path, Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from rejoinder.api import at_most
from rejoinder.errors import ServiceError
from rejoinder.release.blobs import SHA256_PATTERN, Key, Namespace
from rejoinder.web.bodies import JsonRoute
from rejoinder_server.blobs import Blobs
from rejoinder_server.metrics import ServerMetrics
from rejoinder_server.pointer import Damaged
from rejoinder_server.routes.common import IfNoneMatch, takes

_MAX_KEYS = 20_000

Hash = Annotated[str, Path(pattern=SHA256_PATTERN)]
Keys = Annotated[
    list[Annotated[Key, at_most(len(Key._fields))]], Body(max_length=_MAX_KEYS, fail_fast=True)
]

_BINARY = "application/octet-stream"
# Not `public`: a shared cache must not hand a blob to someone without the read token.
_CACHING = {"blobs": "max-age=31536000, immutable", "private": "no-store"}


def blob_routes(blobs: Blobs, metrics: ServerMetrics) -> APIRouter:
    router = APIRouter(route_class=JsonRoute)
    for namespace in get_args(Namespace):
        router.include_router(_namespace(namespace, blobs, metrics))

    @router.post("/missing", tags=["releases"])
    async def missing(keys: Keys) -> list[Key]:
        """Which of these are missing or damaged. The rest are kept from the collector a while."""
        return [key for key in keys if await blobs.claim(key) is None]

    return router


def _namespace(namespace: Namespace, blobs: Blobs, metrics: ServerMetrics) -> APIRouter:
    router = APIRouter(prefix=f"/{namespace}", tags=[namespace])

    @router.get("/{sha256}", response_class=Response)
    async def download(sha256: Hash, if_none_match: IfNoneMatch = "") -> Response:
        parts = blobs.parts(Key(namespace, sha256))
        try:
            first = await anext(parts)
        except Damaged:
            raise ServiceError(404, "there is no sound blob with that hash") from None
        headers = {"ETag": f'"{sha256}"', "Cache-Control": _CACHING[namespace]}
        if headers["ETag"] in if_none_match:
            return Response(status_code=304, headers=headers)
        if namespace == "blobs":
            metrics.fetches.inc()
            metrics.fetched_bytes.inc(first.size)
        if len(first.data) == first.size:
            return Response(first.data, headers=headers, media_type=_BINARY)

        async def body() -> AsyncIterator[bytes]:
            yield first.data
            async for part in parts:
                yield part.data

        headers["Content-Length"] = str(first.size)
        return StreamingResponse(body(), headers=headers, media_type=_BINARY)

    @router.put(
        "/{sha256}",
        status_code=204,
        openapi_extra=takes(_BINARY, {"type": "string", "format": "binary"}),
    )
    async def upload(sha256: Hash, request: Request) -> None:
        with suppress(ClientDisconnect):
            await blobs.upload(Key(namespace, sha256), request.stream())

    return router
