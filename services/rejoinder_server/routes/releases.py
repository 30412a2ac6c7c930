"""The admin API for releases: publish, compare, roll back and back up."""

import asyncio
from collections.abc import AsyncIterator
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic_core import to_json

from rejoinder.admin_api.releases import Backup, Comparison, History, Published, ReleaseInfo
from rejoinder.errors import ServiceError
from rejoinder.release.blobs import SHA256_PATTERN
from rejoinder.release.manifest import Manifest
from rejoinder.web.bodies import parse_json, read_body
from rejoinder_server.publishing import Publisher
from rejoinder_server.releases import Releases
from rejoinder_server.routes.common import streamed, takes

_MAX_LISTED = 1000
_EDITS_AT_ONCE = 100

Limit = Annotated[
    int, Query(ge=0, le=_MAX_LISTED, description="The most replies to list of each kind.")
]

_TAKES_MANIFEST = takes("application/json", {"$ref": "#/components/schemas/Manifest"})


def release_routes(releases: Releases) -> APIRouter:
    router = APIRouter(tags=["releases"])
    publisher = Publisher(releases)

    @router.put("/release", openapi_extra=_TAKES_MANIFEST)
    async def publish(
        request: Request,
        edits: Annotated[
            str | None,
            Query(pattern=SHA256_PATTERN, description="An uploaded edits.json to restore."),
        ] = None,
    ) -> Published:
        """Go live with a manifest whose blobs have all been uploaded. Live edits stay."""
        return await publisher.publish(await _manifest(request), edits)

    @router.post("/release/preview", openapi_extra=_TAKES_MANIFEST)
    async def preview(request: Request, limit: Limit = 100) -> Comparison:
        """What publishing a manifest would change. Its catalogue must have been uploaded."""
        return await publisher.preview(await _manifest(request), limit)

    @router.post("/release/rollback")
    async def rollback(
        to: Annotated[str | None, Query(description="Refuse to end on another build.")] = None,
    ) -> Published:
        """Change places with the previous publish. Live edits stay."""
        return await publisher.rollback(to)

    @router.get("/releases")
    async def history() -> History:
        pointer = await releases.pointer()
        return History(
            live=ReleaseInfo.of(pointer.current),
            previous=ReleaseInfo.of(pointer.previous) if pointer.previous else None,
            edits=(await releases.replies(pointer)).count_edits(),
        )

    @router.get("/releases/diff")
    async def diff(limit: Limit = 100) -> Comparison:
        """From the previous publish to the live one."""
        pointer = await releases.pointer()
        if pointer.previous is None:
            raise ServiceError(409, "there is no earlier publish to compare with")
        return await publisher.compare(pointer.previous, pointer.current, limit)

    @router.get("/backup", response_model=Backup)
    async def backup() -> Response:
        """The live manifest and the edits, as of one moment."""
        pointer = await releases.pointer()
        edited = (await releases.replies(pointer)).edited()

        def next_few() -> bytes:
            few = {reply.id: reply for reply in islice(edited, _EDITS_AT_ONCE)}
            return to_json(few, exclude={"__all__": {"usage"}})

        async def groups() -> AsyncIterator[bytes]:
            while (group := await asyncio.to_thread(next_few)) != b"{}":
                yield group

        log = to_json(pointer.edits)
        opening = b'{"manifest":%b,"log":%b,"edits":{' % (pointer.manifest_json, log)
        return streamed(opening, groups(), b"}}")

    return router


async def _manifest(request: Request) -> Manifest:
    def parse(body: bytes) -> Manifest:
        parse_json(body)  # refuses a body that is over the limits for any JSON
        return Manifest.parse(body)

    return await read_body(parse, await request.body())
