"""Reports that the server has yet to count.

A report is named before it is acknowledged, by a random sender and a rising number, and the server
remembers each sender's highest number. So anyone may send any report, any number of times: another
worker, the next start, or a device that was given a copy of the folder.
"""

import logging
import os
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from rejoinder.errors import UnavailableError
from rejoinder.release.usage import Counts, Usage
from rejoinder.sync.older_outbox import take_over
from rejoinder.sync.report_queue import Report, ReportQueue
from rejoinder.sync_api import MAX_BATCH_COUNT, MAX_BATCH_REPLIES, SoundCounts, UsageBatch

log = logging.getLogger(__name__)

MAX_BYTES = 64_000_000
_REPORTS_AT_ONCE = 2000
_COUNTS: TypeAdapter[Counts] = TypeAdapter(SoundCounts)


class Outbox:
    """Safe to use from several threads. What the disk refuses waits in RAM, until a `save`."""

    def __init__(
        self, disk: ReportQueue, take_over_older: Callable[[], None] = lambda: None
    ) -> None:
        self.problem: str | None = None
        self._take_over_older = take_over_older
        self._disk, self._ram = disk, ReportQueue()
        # A sender's reports must go in order, so no sender has some in each queue.
        self._senders: dict[tuple[ReportQueue, int], tuple[str, Iterator[int]]] = {}
        self._undeleted: dict[str, int] = {}  # counted up to here, which the disk failed to note
        self._is_locked_out = False  # by another program, for which no report should wait again
        self._lock = threading.Lock()

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        disk = ReportQueue(folder / "reports.sqlite")
        return cls(disk, partial(take_over, folder, disk))

    def add(self, counts: Counts, doubtful: Counts) -> None:
        """`doubtful` ids may be made up, and so they never take more than half of the room."""
        with self._lock:
            if not self._is_locked_out:
                with self._noting_failure():
                    return self._put(self._disk, counts, doubtful)
            self._put(self._ram, counts, doubtful)
        return None

    def save(self) -> None:
        """Bring the disk up to date. Only this clears `problem`."""
        with self._lock, self._noting_failure():
            self._take_over_older()
            for sender in self._ram.senders():
                self._disk.put(self._ram.after(sender, -1))
                self._senders.pop((self._ram, os.getpid()), None)
            self._ram.close()
            for sender, number in self._undeleted.items():
                self._disk.drop_through(sender, number)
            self._undeleted.clear()
            self._is_locked_out = False
            self.problem = None

    def senders(self) -> list[str]:
        with self._lock:
            senders = self._ram.senders()
            with self._noting_failure():
                senders += self._disk.senders()
            return senders

    def next_batch(self, sender: str) -> UsageBatch | None:
        with self._lock:
            wanted = sender, self._undeleted.get(sender, -1), _REPORTS_AT_ONCE
            reports = self._ram.after(*wanted)
            with self._noting_failure():
                reports = reports or self._disk.after(*wanted)
        return _batch_of(reports) if reports else None

    def acknowledge(self, sender: str, number: int) -> None:
        """The server has counted this sender's reports up to `number`."""
        with self._lock:
            self._ram.drop_through(sender, number)
            self._undeleted[sender] = number
            with self._noting_failure():
                self._disk.drop_through(sender, number)
                del self._undeleted[sender]

    def close(self) -> None:
        self.save()
        self._ram.close()

    def _put(self, queue: ReportQueue, counts: Counts, doubtful: Counts) -> None:
        taken = queue.nbytes()
        if taken >= MAX_BYTES:
            raise UnavailableError(
                "this edge has no room for more feedback until it reaches its server"
            )
        if counts := counts | (doubtful if taken < MAX_BYTES / 2 else {}):
            # By process, so that workers which were forked from one do not share a name.
            sender, numbers = self._senders.setdefault(
                (queue, os.getpid()), (secrets.token_hex(16), count(1))
            )
            queue.put([Report(sender, next(numbers), to_json(counts))])

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"feedback cannot be saved on disk: {error.strerror or error}"
            if problem != self.problem:
                log.warning("%s", problem)
            self.problem = problem
            self._is_locked_out = isinstance(error, TimeoutError)


def _batch_of(reports: list[Report]) -> UsageBatch:
    """The sum of as many of the first reports as fit."""
    summed: Counts = {}
    total, first, last = 0, reports[0], reports[0]
    for report in reports:
        counts = _counts_of(report)
        total += sum(map(sum, counts.values()))
        if total > MAX_BATCH_COUNT or len(summed) + len(counts) > MAX_BATCH_REPLIES:
            break
        summed |= {key: usage.plus(summed.get(key, Usage())) for key, usage in counts.items()}
        last = report
    # Unchecked, so that the server turns down a damaged sender's name and the queue moves on.
    return UsageBatch.model_construct(
        edge=first.sender, first=first.number, batch=last.number, counts=summed
    )


def _counts_of(report: Report) -> Counts:
    try:
        return _COUNTS.validate_json(report.counts)
    except ValidationError:
        log.warning("leaving out a damaged report of feedback")
        return {}
