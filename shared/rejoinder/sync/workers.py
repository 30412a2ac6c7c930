"""Threads for long calls. The calls take turns, and one whose caller has gone is dropped."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import TypeVar, TypeVarTuple

from rejoinder.checkpoints import at_checkpoint

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_MAX_STARTED = 64
# Only a few of those run at a time, as each competes with the event loop for the interpreter.
_MAX_RUNNING = 4
_TIME_SLICE_SECONDS = 0.01


class Workers:
    def __init__(self) -> None:
        # These are not the threads that load clusters, so no load queues behind a long call.
        self._threads = ThreadPoolExecutor(_MAX_STARTED, "rejoinder-call")
        self._running = _FairSemaphore(_MAX_RUNNING)

    async def run(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        call = _SlicedCall(self._running)
        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self._threads, call.run, partial(work, *arguments))
        finally:
            call.is_wanted = False

    def close(self) -> None:
        self._threads.shutdown()


class _FairSemaphore:
    """It serves threads in order. Python's own lets a thread take back what it just released."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    def acquire(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            woken = threading.Event()
            self._waiting.append(woken)
        woken.wait()

    def release(self) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().set()
            else:
                self._free += 1


class _SlicedCall:
    """At each checkpoint it gives way if its time slice is over, and ends if it is not wanted."""

    def __init__(self, running: _FairSemaphore) -> None:
        self.is_wanted = True
        self._running = running
        self._slice_ends_at = 0.0

    def run(self, work: Callable[[], T]) -> T:
        self._wait_for_a_slice()
        try:
            at_checkpoint.set(self._check)
            self._check()
            return work()
        finally:
            self._running.release()

    def _check(self) -> None:
        if self.is_wanted and time.monotonic() > self._slice_ends_at:
            self._running.release()
            self._wait_for_a_slice()
        if not self.is_wanted:
            raise CancelledError

    def _wait_for_a_slice(self) -> None:
        self._running.acquire()
        self._slice_ends_at = time.monotonic() + _TIME_SLICE_SECONDS
