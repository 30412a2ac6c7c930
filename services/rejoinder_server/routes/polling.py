"""The live manifest, for edges, which may wait for it to change."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from rejoinder.release.manifest import Manifest
from rejoinder.sync_api import MAX_WAIT_SECONDS
from rejoinder_server.pointer import PointerWatch, published
from rejoinder_server.routes.common import IfNoneMatch

MAX_WAITING = 10_000  # further polls are answered at once

Wait = Annotated[
    float, Query(ge=0, description="Seconds to wait for a release other than If-None-Match's.")
]


def polling_routes(watch: PointerWatch) -> APIRouter:
    router = APIRouter(tags=["releases"])

    @router.head("/release", include_in_schema=False)  # how nginx checks a token
    @router.get("/release", response_model=Manifest)
    async def get_release(
        request: Request, wait: Wait = 0, if_none_match: IfNoneMatch = ""
    ) -> Response:
        _, pointer = await watch.read()
        is_known = if_none_match and (pointer is None or pointer.etag in if_none_match)
        if wait and is_known and watch.waiting < MAX_WAITING:
            endings = [
                asyncio.create_task(watch.wait_for_other_than(if_none_match)),
                asyncio.create_task(_hang_up(request)),
            ]
            try:
                seconds = min(wait, MAX_WAIT_SECONDS)
                await asyncio.wait(endings, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for ending in endings:
                    ending.cancel()
            pointer = watch.latest
        pointer = published(pointer)
        headers = {"ETag": pointer.etag, "Cache-Control": "no-cache"}
        if pointer.etag in if_none_match:
            return Response(status_code=304, headers=headers)
        return Response(pointer.manifest_json, headers=headers, media_type="application/json")

    return router


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
