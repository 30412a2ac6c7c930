"""Two servers on one store: large changes finish, and small ones do not wait for them."""

import asyncio
from itertools import count

import pytest

from rejoinder.admin_api import NewReply, ReplyChange
from rejoinder.release.folder import ReleaseFolder
from rejoinder_server import commits
from rejoinder_server.overlays import OverlayMaker
from rejoinder_server.publishing import Publisher
from rejoinder_server.releases import Releases
from rejoinder_server.stores import open_store

MANY = [NewReply(text=f"Reply {n}", examples=[f"question {n}"]) for n in range(300)]


@pytest.fixture(params=["folder", "redis"])
def on_two_servers(request, stack, tmp_path, small_faq_release, example_release):
    """Runs a scenario. The second release has been uploaded, and the first is live."""
    location = stack.redis().url if request.param == "redis" else str(tmp_path / "store")

    async def run(scenario):
        stores = [open_store(location) for _ in range(2)]
        one, other = map(Releases, stores)
        for folder in map(ReleaseFolder, (example_release, small_faq_release)):
            for key in folder.manifest().contents():
                await one.blobs.write(key.namespace, folder.get(key))
        await Publisher(one).publish(folder.manifest(), None)
        async with asyncio.timeout(60):
            await scenario(one, other)
        for store in stores:
            await store.close()

    return lambda scenario: asyncio.run(run(scenario))


def adding(*replies):
    return lambda draft: [*map(draft.add, replies)]


def removing(reply_id):
    return lambda draft: draft.change(reply_id, ReplyChange(removed=True))


def test_large_changes_finish_under_a_stream_of_small_ones_and_embed_little_twice(
    on_two_servers, example_release, monkeypatch
):
    embedded, layer = [], OverlayMaker.layer
    monkeypatch.setattr(
        OverlayMaker, "layer", lambda maker, edits: embedded.extend(edits) or layer(maker, edits)
    )

    async def scenario(one, other):
        async def large_changes():
            await one.edit(adding(*MANY))
            await Publisher(one).publish(ReleaseFolder(example_release).manifest(), None)

        large, numbers = asyncio.create_task(large_changes()), count()
        while not large.done():
            await other.edit(adding(NewReply(text=f"Small {next(numbers)}")))
        await large
        assert (small := next(numbers)) > 2
        assert (await other.replies()).count_edits() == len(MANY) + small
        assert (await other.pointer()).previous

    on_two_servers(scenario)
    # Once for each build, and once more where a small change met them and merged segments.
    assert sum(edit.text == MANY[0].text for edit in embedded) <= 4


@pytest.mark.parametrize("stalls_in_attempt", [1, 2])
def test_a_removal_gets_past_a_change_that_has_stalled(
    on_two_servers, monkeypatch, stalls_in_attempt
):
    """The second attempt is made during a turn, which has to lapse."""
    monkeypatch.setattr(commits, "_TURN_SECONDS", [0.2] * 10)

    async def scenario(one, other):
        loop, attempts = asyncio.get_running_loop(), count(1)
        stalled, removed = asyncio.Event(), asyncio.Event()

        async def stall():
            stalled.set()
            await removed.wait()

        def slow(draft):
            if (attempt := next(attempts)) <= stalls_in_attempt:
                is_last = attempt == stalls_in_attempt
                meanwhile = stall() if is_last else other.edit(adding(MANY[1]))
                asyncio.run_coroutine_threadsafe(meanwhile, loop).result(30)
            return draft.add(MANY[0])

        adding_slowly = asyncio.create_task(one.edit(slow))
        await stalled.wait()
        await one.edit(removing("opening-hours"), urgent=True)
        removed.set()
        added = await adding_slowly
        replies = await other.replies()
        assert replies.get("opening-hours").removed and replies.get(added.id)
        assert replies.count_edits() == 1 + stalls_in_attempt

    on_two_servers(scenario)
