"""The admin API for replies: list, search, add, reword, remove and restore."""

import asyncio
from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Query

from rejoinder.admin_api import (
    MAX_EXAMPLES,
    MAX_PAGE,
    NewReply,
    ReplyChange,
    ReplyPage,
    StoredReply,
)
from rejoinder.errors import ServiceError
from rejoinder.release.catalogue import Entry
from rejoinder.text.normalising import normalise, reply_id
from rejoinder.web.bodies import JsonRoute
from rejoinder_server.releases import Releases, State


def reply_routes(releases: Releases) -> APIRouter:
    router = APIRouter(prefix="/replies", tags=["replies"], route_class=JsonRoute)

    async def find(state: State, id: str) -> StoredReply | None:
        if id in state.edits:
            return state.edits[id]
        entry = (await releases.look_up(state.current, {id})).get(id)
        return entry and entry.stored()

    async def require(state: State, id: str) -> StoredReply:
        if reply := await find(state, id):
            return reply
        raise ServiceError(404, "there is no reply with that id")

    @router.get("")
    async def list_replies(
        q: Annotated[str, Query(max_length=1000, description="Words of the text, or an id.")] = "",
        removed: Annotated[bool, Query(description="List the removed replies instead.")] = False,
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    ) -> ReplyPage:
        """Live additions first, then the built replies."""
        state = await releases.state()
        page = ReplyPage(total=0, replies=[])
        wanted = normalise(q).split()

        def take(replies: Iterable[StoredReply | Entry]) -> None:
            for reply in replies:
                text = normalise(reply.text) if wanted else ""
                if reply.id == q or all(word in text for word in wanted):
                    if offset <= page.total < offset + limit:
                        page.replies.append(reply.stored() if isinstance(reply, Entry) else reply)
                    page.total += 1

        if removed:
            take(edit for edit in state.edits.values() if edit.removed)
            return page
        live = {id: edit for id, edit in state.edits.items() if not edit.removed}
        take(edit for edit in live.values() if edit.is_addition())
        listed = state.edits.keys() - {id for id, edit in live.items() if not edit.is_addition()}
        for shard in range(len(state.current.catalogue)):
            entries = await releases.entries(state.current, shard)
            await asyncio.to_thread(
                take, (live.get(e.id, e) for e in entries if e.id not in listed)
            )
        return page

    @router.post("")
    async def add_reply(body: NewReply) -> StoredReply:
        """Add a reply. If its text is there already, that reply gains the examples."""
        id = reply_id(body.text)

        async def add(state: State) -> StoredReply:
            reply = await find(state, id) or StoredReply(id=id, text=body.text)
            if reply_id(reply.text) != id:
                raise ServiceError(409, f"this is the earlier wording of reply {id}; reword that")
            examples = list(dict.fromkeys(reply.examples + body.examples))
            if len(examples) > MAX_EXAMPLES:
                raise ServiceError(409, f"reply {id} would have over {MAX_EXAMPLES} examples")
            metadata = reply.metadata | body.metadata
            return reply.model_copy(
                update={"examples": examples, "metadata": metadata, "removed": False}
            )

        return await releases.edit(add)

    @router.get("/{id:path}")
    async def get_reply(id: str) -> StoredReply:
        return await require(await releases.state(), id)

    @router.patch("/{id:path}")
    async def change_reply(id: str, body: ReplyChange) -> StoredReply:
        """Reword a reply, or restore a removed one. It keeps its id, and the messages it suits."""

        async def change(state: State) -> StoredReply:
            reply = await require(state, id)
            changed = reply.model_copy(update=body.model_dump(exclude_none=True))
            if body.text is not None and reply.file is not None:
                original = reply.source_text or reply.text
                changed.source_text = None if body.text == original else original
            return changed

        return await releases.edit(change)

    @router.delete("/{id:path}")
    async def remove_reply(id: str) -> StoredReply:
        """Stop offering a reply, in this release and in every later one."""
        return await change_reply(id, ReplyChange(removed=True))

    return router
