"""Long calls share the edge's threads, and stop when nobody wants them."""

import asyncio
import threading
import time

from rejoinder.checkpoints import with_checkpoints
from rejoinder.sync.workers import Workers


def test_a_short_call_gets_past_long_ones_which_end_with_their_callers():
    workers, started, finished = Workers(), threading.Semaphore(0), []

    def long():
        started.release()
        for _ in with_checkpoints(range(5000)):
            time.sleep(0.002)
        finished.append("long")

    async def callers():
        calls = [asyncio.create_task(workers.run(long)) for _ in range(8)]
        for _ in calls:
            await asyncio.to_thread(started.acquire)
        await workers.run(finished.append, "short")
        for call in calls:
            call.cancel()

    asyncio.run(callers())
    workers.close()  # which waits for every thread
    assert finished == ["short"]
