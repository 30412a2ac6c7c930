"""What the console needs beyond the admin API. Neither call stores or logs anything."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from fastapi import APIRouter

from rejoinder.admin_api import Changes
from rejoinder.api import RespondRequest
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.web.bodies import JsonRoute
from rejoinder_server.explaining import Explanation, explain
from rejoinder_server.releases import Releases
from rejoinder_server.replies import Replies
from rejoinder_server.takeovers import Takeover, takeovers
from rejoinder_server.trials import Trials

T = TypeVar("T")
Body = TypeVar("Body")


def console_routes(releases: Releases) -> APIRouter:
    router = APIRouter(prefix="/try", tags=["console"], route_class=JsonRoute)
    # Loaded on first use, so a server whose console nobody opens holds no models for it.
    trials: Trials | None = None
    one_at_a_time = asyncio.Lock()

    async def run(job: Callable[[Trials, Index, Replies, Body], T], body: Body) -> T:
        nonlocal trials
        async with one_at_a_time:
            pointer = await releases.pointer()
            manifest, replies = pointer.current, await releases.replies(pointer)
            if trials is None or trials.build_id != manifest.build_id():
                read = releases.blobs.reader()
                trials = await asyncio.to_thread(Trials, manifest, replies.catalogue, read)
            index = await asyncio.to_thread(trials.live, manifest)
            return await asyncio.to_thread(job, trials, index, replies, body)

    @router.post("/conversation")
    async def try_conversation(body: RespondRequest) -> Explanation:
        """What an edge would suggest, and why. The text comes to the server, so use your own."""
        return await run(explain, Request.of(body))

    @router.post("/changes")
    async def try_changes(body: Changes) -> list[Takeover]:
        """The questions that other replies would lose if this were sent to `PATCH /replies`."""
        return await run(takeovers, body)

    return router
