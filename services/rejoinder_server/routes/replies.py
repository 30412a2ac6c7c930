"""The admin API for replies: list, search, add, change, remove, restore and reset."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic_core import to_json

from rejoinder.admin_api.replies import MAX_PAGE, Order, ReplyInfo, ReplyPage, ReplyUsage
from rejoinder.admin_api.requests import Changes, NewReply, ReplyChange
from rejoinder.web.bodies import JsonRoute
from rejoinder_server.catalogue import Search
from rejoinder_server.releases import Releases
from rejoinder_server.replies import page_by_usage, page_of
from rejoinder_server.routes.common import LargeJsonRoute, streamed

_REPLIES_AT_ONCE = 200


def reply_routes(releases: Releases) -> APIRouter:
    store = releases.store
    router = APIRouter(prefix="/replies", tags=["replies"], route_class=JsonRoute)

    async def with_usage(replies: list[ReplyInfo]) -> list[ReplyInfo]:
        counts = await store.usage([reply.id for reply in replies])
        for reply in replies:
            if reply.id in counts:
                reply.usage = ReplyUsage.of(counts[reply.id])
        return replies

    async def one_with_usage(reply: ReplyInfo) -> ReplyInfo:
        [reply] = await with_usage([reply])
        return reply

    @router.get("", response_model=ReplyPage)
    async def list_replies(
        q: Annotated[
            str, Query(max_length=1000, description="Words of the text, id or metadata.")
        ] = "",
        metadata: Annotated[
            list[str] | None, Query(max_length=20, description="KEY=VALUE; all must hold.")
        ] = None,
        removed: Annotated[bool, Query(description="List the removed replies instead.")] = False,
        edited: Annotated[bool, Query(description="Only replies with a live edit.")] = False,
        sort: Order = Order.SOURCE,
        offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
        limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    ) -> Response:
        """Live additions first, then the built replies, unless they are sorted by usage."""
        replies = await releases.replies()
        found = replies.search(Search.of(q, metadata or []), removed, edited)
        if sort is Order.SOURCE:
            total, ids = await asyncio.to_thread(page_of, found, offset, limit)
        else:
            total, ids = await page_by_usage(found, offset, limit, sort, store.all_usage())

        async def groups() -> AsyncIterator[bytes]:
            for start in range(0, len(ids), _REPLIES_AT_ONCE):
                few = replies.several(ids[start : start + _REPLIES_AT_ONCE])
                listed = await asyncio.to_thread(list, few)
                yield to_json(await with_usage(listed))

        return streamed(b'{"total":%d,"replies":[' % total, groups(), b"]}")

    @router.post("")
    async def add_reply(body: NewReply) -> ReplyInfo:
        """Add a reply. If its text is there already, that reply gains the examples and metadata."""
        return await one_with_usage(await releases.edit(lambda draft: draft.add(body)))

    async def change_several(body: Changes) -> ReplyPage:
        """Add and change several replies at once."""
        urgent = not body.add and all(each.only_removes() for each in body.change)
        replies = await with_usage(await releases.edit(lambda draft: draft.apply(body), urgent))
        return ReplyPage(total=len(replies), replies=replies)

    router.add_api_route("", change_several, methods=["PATCH"], route_class_override=LargeJsonRoute)

    @router.get("/{id:path}")
    async def get_reply(id: str) -> ReplyInfo:
        replies = await releases.replies()
        return await one_with_usage(await asyncio.to_thread(replies.require, id))

    @router.patch("/{id:path}")
    async def change_reply(id: str, body: ReplyChange) -> ReplyInfo:
        """Change, restore or reset a reply. It keeps its id, and the messages that it suits."""
        reply = await releases.edit(lambda draft: draft.change(id, body), body.only_removes())
        return await one_with_usage(reply)

    @router.delete("/{id:path}")
    async def remove_reply(id: str, version: str | None = None) -> ReplyInfo:
        """Stop offering a reply, in this release and in every later one."""
        return await change_reply(id, ReplyChange(removed=True, version=version))

    return router
