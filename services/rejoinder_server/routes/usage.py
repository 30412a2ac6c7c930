"""Usage counts: edges add to them, and backups save and restore them."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic_core import to_json

from rejoinder.admin_api.replies import SavedUsage
from rejoinder.errors import ServiceError
from rejoinder.release.usage import Counts
from rejoinder.sync_api import Overlap, UsageBatch
from rejoinder.web.bodies import JsonRoute
from rejoinder_server.releases import Releases
from rejoinder_server.routes.common import streamed


def usage_routes(releases: Releases) -> APIRouter:
    store = releases.store
    router = APIRouter(prefix="/usage", tags=["usage"], route_class=JsonRoute)

    @router.post("", status_code=204, responses={409: {"model": Overlap}})
    async def add_usage(body: UsageBatch) -> Response:
        """Add an edge's counts, once however often they are sent. Unknown ids are ignored."""
        known = await releases.known_among(body.counts)
        body.counts = {key: body.counts[key] for key in known}
        last = await store.add_usage(body) if body.counts else body.batch
        if last is None:
            raise ServiceError(429, "this edge has sent all the counts that it may in this hour")
        if last < body.batch:
            return JSONResponse(Overlap(counted=last).model_dump(), 409)
        if body.bad_rows:
            message = "rows were not three whole numbers from 0 up; the others have been counted"
            raise ServiceError(422, f"{body.bad_rows} {message}")
        return Response(status_code=204)

    @router.get("", response_model=Counts)
    async def all_usage() -> Response:
        """Shown, sent and edited, by reply id."""
        # A store that is out of reach fails here, before the answer's status has been sent.
        await store.pointer()
        return streamed(b"{", (to_json(counts) async for counts in store.all_usage()), b"}")

    @router.put("", status_code=204)
    async def restore_usage(body: SavedUsage) -> None:
        """Bring counts up to a backup's. None is lowered, so restoring twice does no harm."""
        await store.raise_usage(body.counts)

    return router
