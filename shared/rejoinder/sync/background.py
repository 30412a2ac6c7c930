"""An event loop on a thread of its own, so that an edge syncs whatever its program is doing."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar, TypeVarTuple

from rejoinder.errors import UnavailableError
from rejoinder.sync.host import Job

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Background:
    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()  # so that nothing is submitted once stopping has begun
        self._is_stopped = False

    def start(self, *endless: Job) -> None:
        if self._is_stopped:
            return
        runner = asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)
        self._loop = runner.get_loop()
        self._endless = [self._loop.create_task(job()) for job in endless]

        def run() -> None:
            with runner:  # on the way out, the runner cancels whatever is still running
                self._loop.run_forever()

        self._thread = threading.Thread(target=run, name="rejoinder", daemon=True)
        self._thread.start()

    def require_running(self) -> None:
        if self._is_stopped or not self._thread:
            raise UnavailableError("this edge is closed")

    def submit(
        self, work: Callable[[*Arguments], Coroutine[Any, Any, T]], *arguments: *Arguments
    ) -> Future[T]:
        async def unless_stopped() -> T:
            try:
                return await work(*arguments)
            except asyncio.CancelledError:
                if self._is_stopped:  # the caller was not cancelled, and must not think so
                    raise UnavailableError("this edge is closed") from None
                raise

        with self._lock:
            self.require_running()
            return asyncio.run_coroutine_threadsafe(unless_stopped(), self._loop)

    def stop(self, *last: Job) -> bool:
        """Cancels the endless jobs, runs `last`, and ends the loop. False if none was running."""
        with self._lock:
            was_stopped = self._is_stopped
            self._is_stopped = True
        if was_stopped or not self._thread or not self._thread.is_alive():
            return False

        async def finish() -> None:
            for task in self._endless:
                task.cancel()
            await asyncio.wait(self._endless)
            for job in last:
                await job()

        try:
            asyncio.run_coroutine_threadsafe(finish(), self._loop).result()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
        return True
