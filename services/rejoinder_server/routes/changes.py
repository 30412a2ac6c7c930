"""Corrections, trying a conversation or a change before it is made, and undoing one."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from functools import partial

from fastapi import APIRouter
from pydantic import BaseModel

from rejoinder.admin_api.changes import Corrected, Effect, PastChange, Proposals, StoredCorrection
from rejoinder.admin_api.replies import ReplyInfo, ReplyPage
from rejoinder.admin_api.requests import Changes, NewCorrection
from rejoinder.api import RespondRequest
from rejoinder.errors import ServiceError
from rejoinder.release.blobs import Key
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.web.bodies import JsonRoute
from rejoinder_server.correcting import correct, corrections_of, proposals_for
from rejoinder_server.editing import PendingEdits
from rejoinder_server.effects import effect_of
from rejoinder_server.explaining import Explanation, explain
from rejoinder_server.history import Change
from rejoinder_server.pointer import Damaged
from rejoinder_server.releases import Releases
from rejoinder_server.routes.common import LargeJsonRoute
from rejoinder_server.trials import Trials


class LostQuestions(BaseModel):
    reply: ReplyInfo
    questions: list[str]


def change_routes(releases: Releases) -> APIRouter:
    router = APIRouter(tags=["changes"], route_class=JsonRoute)

    @router.post("/corrections")
    async def add_correction(body: NewCorrection, dry_run: bool = False) -> Corrected:
        """Give this call, and calls like it, this reply. A dry run lists the others that change."""

        def tried(trials: Trials, live: Index, draft: PendingEdits) -> Corrected:
            done = correct(trials, live, draft, body)
            effect = effect_of(trials, live, draft, [body.call()]) if dry_run else Effect()
            return done.model_copy(update=dict(effect))

        if dry_run:
            return await releases.rehearse(tried)
        return await releases.edit_with_index(tried)

    @router.get("/corrections")
    async def list_corrections(reply: str) -> list[StoredCorrection]:
        """The conversations that were corrected to the reply with this id, oldest first."""
        return await releases.rehearse(partial(corrections_of, id=reply))

    @router.post("/try/correction")
    async def try_correction(body: NewCorrection) -> Proposals:
        """The placeholders and conditions that this correction would have, for you to choose."""
        return await releases.rehearse(partial(proposals_for, body=body))

    @router.post("/try/conversation")
    async def try_conversation(body: RespondRequest) -> Explanation:
        """What an edge would suggest, and why. The text comes to the server, so use your own."""
        return await releases.rehearse(partial(explain, request=Request.of(body)))

    async def try_effect(body: Changes) -> Effect:
        """The calls that would change if this were sent to `PATCH /replies`."""

        def tried(trials: Trials, live: Index, draft: PendingEdits) -> Effect:
            draft.apply(body)
            return effect_of(trials, live, draft)

        return await releases.rehearse(tried)

    router.add_api_route(
        "/try/effect", try_effect, methods=["POST"], route_class_override=LargeJsonRoute
    )

    @router.post("/try/changes")
    async def try_changes(body: Changes) -> list[LostQuestions]:
        """The single questions that would get another reply, under the reply that has them now."""
        lost = defaultdict(list)
        for call in (await try_effect(body)).changed:
            if call.before and len(call.messages) == 1 and not call.is_reworded():
                lost[call.before.id].append(call.messages[0].content)
        replies = await releases.replies()
        losers = await asyncio.to_thread(list, replies.several(lost))
        return [LostQuestions(reply=reply, questions=lost[reply.id]) for reply in losers]

    async def past(id: str) -> Change:
        return Change.from_blob(await releases.blobs.read(Key("private", id)))

    @router.get("/changes")
    async def list_changes() -> list[PastChange]:
        """The latest changes to the replies, newest first."""
        pointer = await releases.pointer()
        replies = await releases.replies(pointer)
        found = []
        for id in reversed(pointer.history):
            with suppress(Damaged):
                change = await past(id)
                found.append(await asyncio.to_thread(change.listed, id, PendingEdits(replies)))
        return found

    @router.post("/changes/{id}/undo")
    async def undo(id: str) -> ReplyPage:
        """Take a change back. That is itself a change, which can be undone."""
        if id not in (await releases.pointer()).history:
            raise ServiceError(404, "there is no such change among the latest")
        change = await past(id)

        def undone(draft: PendingEdits) -> ReplyPage:
            change.undo(draft)
            # The total also counts the additions that were undone, which cannot be listed.
            return ReplyPage(total=len(draft.changes), replies=list(draft.several(draft.changes)))

        return await releases.edit(undone, urgent=True)

    return router
