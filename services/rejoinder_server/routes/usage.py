"""Usage counts: edges add to them, and backups save and restore them."""

import asyncio

from fastapi import APIRouter, Response
from pydantic_core import to_json

from rejoinder.admin_api import SavedUsage
from rejoinder.errors import ServiceError
from rejoinder.release.usage import Counts
from rejoinder.sync_api import UsageBatch
from rejoinder.web.bodies import JsonRoute
from rejoinder_server.releases import Releases
from rejoinder_server.routes.common import streamed
from rejoinder_server.stores import Store


def usage_routes(releases: Releases, store: Store) -> APIRouter:
    router = APIRouter(prefix="/usage", tags=["usage"], route_class=JsonRoute)

    @router.post("", status_code=204)
    async def add_usage(body: UsageBatch) -> None:
        """Add an edge's counts, once however often they are sent. Unknown ids are ignored."""
        replies = await releases.replies()
        known = await asyncio.to_thread(list, replies.several(body.counts))
        body.counts = {reply.id: body.counts[reply.id] for reply in known}
        if body.counts and not await store.add_usage(body):
            raise ServiceError(429, "this edge has sent all the counts that it may in this hour")

    @router.get("", response_model=Counts)
    async def all_usage() -> Response:
        """Shown, sent and edited, by reply id."""
        await store.pointer()  # a store that is out of reach fails here, where it can be told
        return streamed(b"{", (to_json(counts) async for counts in store.all_usage()), b"}")

    @router.put("", status_code=204)
    async def restore_usage(body: SavedUsage) -> None:
        """Bring counts up to a backup's. None is lowered, so restoring twice does no harm."""
        await store.raise_usage(body.counts)

    return router
