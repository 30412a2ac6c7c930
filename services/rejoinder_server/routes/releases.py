"""The API that edges and `publish` use: the live manifest, and values by hash."""

import asyncio
from typing import Annotated, get_args

from fastapi import APIRouter, Body, Header, Path, Query, Request, Response

from rejoinder.admin_api import Backup, Published
from rejoinder.errors import InputError, ServiceError
from rejoinder.release.blobs import SHA256_PATTERN, Key, Namespace, sha256_of
from rejoinder.release.manifest import Manifest
from rejoinder.web.bodies import JsonRoute
from rejoinder_server.metrics import Metrics
from rejoinder_server.releases import Releases
from rejoinder_server.stores import Store

Hash = Annotated[str, Path(pattern=SHA256_PATTERN)]
IfNoneMatch = Annotated[str, Header()]

_BINARY = "application/octet-stream"
# Not `public`: a shared cache must not hand a blob to someone without the read token.
_CACHING = {"blobs": "max-age=31536000, immutable", "private": "no-store"}


def _takes(media_type: str, schema: dict[str, str]) -> dict[str, object]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


def release_routes(releases: Releases, store: Store) -> APIRouter:
    router = APIRouter(tags=["releases"], route_class=JsonRoute)

    @router.get("/release", response_model=Manifest)
    async def get_release(if_none_match: IfNoneMatch = "") -> Response:
        manifest = (await releases.pointer()).current
        headers = {"ETag": f'"{manifest.release_id()}"', "Cache-Control": "no-cache"}
        if headers["ETag"] in if_none_match:
            return Response(status_code=304, headers=headers)
        return Response(manifest.model_dump_json(), headers=headers, media_type="application/json")

    @router.put(
        "/release",
        openapi_extra=_takes("application/json", {"$ref": "#/components/schemas/Manifest"}),
    )
    async def publish(
        request: Request,
        edits: Annotated[
            str | None,
            Query(pattern=SHA256_PATTERN, description="An uploaded edit log to restore."),
        ] = None,
    ) -> Published:
        """Go live with a manifest whose blobs have all been uploaded. Live edits stay."""
        return await releases.publish(Manifest.parse(await request.body()), edits)

    @router.post("/release/rollback")
    async def rollback() -> Published:
        """Change places with the previous publish. Live edits stay."""
        return await releases.rollback()

    @router.get("/backup")
    async def backup() -> Backup:
        """The live manifest and the edit log, as of one moment."""
        state = await releases.state()
        return Backup(manifest=state.current, edits=state.edits)

    @router.post("/missing")
    async def missing(keys: Annotated[list[Key], Body(max_length=20_000)]) -> list[Key]:
        """Which of these need uploading. The rest are kept from the collector for a while."""
        return [key for key in keys if await store.touch(key) is None]

    return router


def namespace_routes(store: Store, metrics: Metrics) -> list[APIRouter]:
    return [_namespace(namespace, store, metrics) for namespace in get_args(Namespace)]


def _namespace(namespace: Namespace, store: Store, metrics: Metrics) -> APIRouter:
    router = APIRouter(prefix=f"/{namespace}", tags=[namespace])

    @router.get("/{sha256}", response_class=Response)
    async def download(sha256: Hash, if_none_match: IfNoneMatch = "") -> Response:
        data = await store.get(Key(namespace, sha256))
        if data is None:
            raise ServiceError(404, "there is no blob with that hash")
        headers = {"ETag": f'"{sha256}"', "Cache-Control": _CACHING[namespace]}
        if headers["ETag"] in if_none_match:
            return Response(status_code=304, headers=headers)
        if namespace == "blobs":
            metrics.fetches.inc()
            metrics.fetched_bytes.inc(len(data))
        return Response(data, headers=headers, media_type=_BINARY)

    @router.put(
        "/{sha256}",
        status_code=204,
        openapi_extra=_takes(_BINARY, {"type": "string", "format": "binary"}),
    )
    async def upload(sha256: Hash, request: Request) -> None:
        data = await request.body()
        if await asyncio.to_thread(sha256_of, data) != sha256:
            raise InputError("the body's SHA-256 is not the one in the path")
        await store.put(Key(namespace, sha256), data)

    return router
