"""Reports that the server has yet to count.

A report is named before it is acknowledged, by a random sender and a rising number, and the server
remembers each sender's highest number. So anyone may send any report, any number of times: another
worker, the next start, or a device that was given a copy of the folder.
"""

import logging
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from rejoinder.errors import UnavailableError
from rejoinder.older.outbox import convert_unsent_files
from rejoinder.release.usage import Counts, Usage
from rejoinder.sync.report_queue import Report, ReportQueue
from rejoinder.sync_api import MAX_BATCH_COUNT, MAX_BATCH_REPLIES, SoundCounts, UsageBatch

log = logging.getLogger(__name__)

MAX_BYTES = 64_000_000  # beyond this, new feedback is refused
_REPORTS_READ_AT_ONCE = 2000
_COUNTS: TypeAdapter[Counts] = TypeAdapter(SoundCounts)


class _Sender:
    """Names and numbers the reports that one process puts into one queue."""

    def __init__(self) -> None:
        self._name = secrets.token_hex(16)
        self._last_number = 0

    def next_report(self, counts: Counts) -> Report:
        self._last_number += 1
        return Report(self._name, self._last_number, to_json(counts))


class Outbox:
    """Safe to use from several threads. What the disk refuses waits in RAM, until a `save`."""

    def __init__(self, disk: ReportQueue, folder: Path | None = None) -> None:
        self.problem: str | None = None
        self._folder = folder  # where an earlier version may have left its files
        self._disk = disk
        self._ram = ReportQueue()
        # There is a sender for each queue, since a sender's reports must be delivered in order,
        # and for each process id, so that workers which were forked from one do not share a name.
        self._senders: dict[tuple[ReportQueue, int], _Sender] = {}
        # By sender, the last counted number whose reports the disk has failed to delete.
        self._undeleted: dict[str, int] = {}
        # While another program holds the file, reports go to RAM without waiting for it again.
        self._is_locked_out = False
        self._lock = threading.Lock()

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        return cls(ReportQueue(folder / "reports.sqlite"), folder)

    def add(self, counts: Counts, doubtful: Counts) -> None:
        """`doubtful` ids may be made up, and so they never take more than half of the room."""
        with self._lock:
            if not self._is_locked_out:
                with self._noting_failure():
                    self._put(self._disk, counts, doubtful)
                    return
            self._put(self._ram, counts, doubtful)

    def save(self) -> None:
        """Brings the disk up to date. Only this clears `problem`."""
        with self._lock, self._noting_failure():
            if self._folder:
                convert_unsent_files(self._folder, self._put_batches)
            for sender in self._ram.senders():
                self._disk.put(self._ram.reports_of(sender))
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
            counted = self._undeleted.get(sender, -1)
            reports = self._ram.reports_of(sender, counted, _REPORTS_READ_AT_ONCE)
            if not reports:
                with self._noting_failure():
                    reports = self._disk.reports_of(sender, counted, _REPORTS_READ_AT_ONCE)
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
        if taken < MAX_BYTES / 2:
            counts = counts | doubtful
        if counts:
            sender = self._senders.setdefault((queue, os.getpid()), _Sender())
            queue.put([sender.next_report(counts)])

    def _put_batches(self, batches: list[UsageBatch]) -> None:
        reports = [Report(batch.edge, batch.batch, to_json(batch.counts)) for batch in batches]
        self._disk.put(reports)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        """A failure of the disk ends the block, and becomes `problem`."""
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
    total = 0
    first = reports[0]
    last = first
    for report in reports:
        counts = _counts_of(report)
        total += sum(sum(usage) for usage in counts.values())
        if total > MAX_BATCH_COUNT or len(summed) + len(counts) > MAX_BATCH_REPLIES:
            break
        for reply_id, usage in counts.items():
            summed[reply_id] = usage.plus(summed.get(reply_id, Usage()))
        last = report
    # It is not validated here, so that the server turns down a damaged name and the queue moves on.
    return UsageBatch.model_construct(
        edge=first.sender, first=first.number, batch=last.number, counts=summed
    )


def _counts_of(report: Report) -> Counts:
    try:
        return _COUNTS.validate_json(report.counts)
    except ValidationError:
        log.warning("leaving out a damaged report of feedback")
        return {}
