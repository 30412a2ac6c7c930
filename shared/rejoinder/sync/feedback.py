"""Counts which replies were shown and sent, and delivers each count to the server once."""

import asyncio
import logging
import re
from http import HTTPStatus
from weakref import WeakKeyDictionary

from rejoinder.api import FeedbackRequest
from rejoinder.errors import RejoinderError
from rejoinder.release.cluster import Cluster
from rejoinder.release.usage import Counts, Usage
from rejoinder.retrieval.index import Index
from rejoinder.sync.outbox import Outbox
from rejoinder.sync.pacing import pauses
from rejoinder.sync.upstream import Upstream

log = logging.getLogger(__name__)

BATCH_SECONDS = 2.0
# For a server that is too old to count, or that has had its fill from this edge.
_REFUSED_SECONDS = 60.0
_is_made_from_text = re.compile("[0-9a-f]{16}").fullmatch  # as `reply_id` makes them


class Feedback:
    def __init__(self, upstream: Upstream, outbox: Outbox) -> None:
        self._upstream = upstream
        self._outbox = outbox
        self._has_work = asyncio.Event()
        self._sending = asyncio.Lock()
        self._offered: set[str] = set()
        self._own_ids: WeakKeyDictionary[Cluster, frozenset[str]] = WeakKeyDictionary()

    def note_offered(self, reply_id: str) -> None:
        """A reply with an id of its owner's choosing may be in no cluster that is pinned."""
        if not _is_made_from_text(reply_id):
            self._offered.add(reply_id)

    async def record(self, index: Index, report: FeedbackRequest) -> None:
        counts = dict.fromkeys(report.shown, Usage(shown=1))
        if report.sent is not None:
            counts[report.sent] = Usage(int(report.sent in counts), 1, int(report.edited))
        if counts := await asyncio.to_thread(self._of_replies, index, counts):
            try:
                await asyncio.to_thread(self._outbox.add, counts)
            finally:  # the thread adds them even if the caller has stopped waiting
                self._has_work.set()

    async def run(self) -> None:
        if await asyncio.to_thread(self._outbox.resume):
            self._has_work.set()
        retries = pauses()
        while await self._has_work.wait():
            await asyncio.sleep(BATCH_SECONDS)
            self._has_work.clear()
            try:
                pause = 0.0 if await self.deliver() else _REFUSED_SECONDS
            except RejoinderError:
                pause = next(retries)
            if pause:
                await asyncio.sleep(pause)
                self._has_work.set()
            else:
                retries = pauses()

    async def deliver(self) -> bool:
        """False if the server will take no more for now."""
        async with self._sending:
            while batch := await asyncio.to_thread(self._outbox.next_batch):
                status = await self._upstream.count(batch)
                if status != HTTPStatus.NO_CONTENT:
                    log.warning("the server answered %d to feedback", status)
                if status in (HTTPStatus.NOT_FOUND, HTTPStatus.TOO_MANY_REQUESTS):
                    return False
                await asyncio.to_thread(self._outbox.acknowledge, batch)
        return True

    def _of_replies(self, index: Index, counts: Counts) -> Counts:
        """An app may put anything where an id belongs, and text must not leave the device."""
        pinned = [index.answers, index.overlay.answers, index.overlay.replies]
        pinned += [index.conversations.core] if index.conversations else []
        return {
            key: usage
            for key, usage in counts.items()
            if _is_made_from_text(key)
            or key in self._offered
            or any(key in self._ids_in(cluster) for cluster in pinned)
        }

    def _ids_in(self, cluster: Cluster) -> frozenset[str]:
        if cluster not in self._own_ids:
            ids = (reply.id for reply in cluster.replies())
            self._own_ids[cluster] = frozenset(key for key in ids if not _is_made_from_text(key))
        return self._own_ids[cluster]
