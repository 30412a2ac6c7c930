"""Counts which replies were shown and sent, and delivers the counts to the server."""

import asyncio
from contextlib import suppress

from rejoinder.api import FeedbackRequest
from rejoinder.errors import RejoinderError
from rejoinder.release.usage import Counts, Usage
from rejoinder.retrieval.index import Index
from rejoinder.sync.host import Host
from rejoinder.sync.known_ids import KnownIds
from rejoinder.sync.pacing import pauses
from rejoinder.sync.upstream import Upstream

BATCH_SECONDS = 2.0  # how long reports gather before their sum is sent
# How often an idle edge sends what the server turned away, or another process left in the folder.
_IDLE_SECONDS = 60.0


class Feedback:
    def __init__(self, upstream: Upstream, host: Host, ids: KnownIds) -> None:
        self._upstream = upstream
        self._outbox = host.outbox
        self._on_outbox = host.on_outbox
        self._ids = ids
        self._has_work = asyncio.Event()
        # Reports are saved one at a time, or a burst would leave no thread to load clusters.
        self._recording = asyncio.Lock()

    async def record(self, index: Index, report: FeedbackRequest) -> None:
        """Returns once the report is saved, so that an acknowledged report outlives a crash."""

        def save() -> None:
            known, doubtful = self._ids.sort(index, _counts_in(report))
            self._outbox.add(known, doubtful)

        try:
            async with self._recording:
                await self._on_outbox(save)
        finally:  # the thread saves the report even if the caller has stopped waiting
            self._has_work.set()

    async def run(self) -> None:
        retries = pauses()
        while True:
            self._has_work.clear()
            try:
                await self.deliver()
                has_failed = self._outbox.problem is not None
            except RejoinderError:
                has_failed = True
            if has_failed:
                await asyncio.sleep(next(retries))
                continue
            retries = pauses()
            with suppress(TimeoutError):
                async with asyncio.timeout(_IDLE_SECONDS):
                    await self._has_work.wait()
            await asyncio.sleep(BATCH_SECONDS)

    async def deliver(self) -> None:
        """Sends all that the server will take, whichever process saved it in the folder."""
        await self._on_outbox(self._outbox.save)
        for sender in await self._on_outbox(self._outbox.senders):
            while batch := await self._on_outbox(self._outbox.next_batch, sender):
                counted = await self._upstream.send_usage(batch)
                if counted is None:
                    break
                await self._on_outbox(self._outbox.acknowledge, sender, counted)


def _counts_in(report: FeedbackRequest) -> Counts:
    counts = dict.fromkeys(report.shown, Usage(shown=1))
    if report.sent is not None:
        usage = counts.get(report.sent, Usage())
        counts[report.sent] = usage._replace(sent=1, edited=int(report.edited))
    return counts
