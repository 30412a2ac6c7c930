"""Counts that the server has yet to acknowledge, mirrored on disk so that a restart loses none."""

import logging
import operator
import os
import secrets
import threading
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from rejoinder.release.usage import Counts, Usage
from rejoinder.sync.disk_cache import delete_file, disk_problem, write_file
from rejoinder.sync_api import UsageBatch, first_batch

if TYPE_CHECKING:
    from filelock import BaseFileLock

log = logging.getLogger(__name__)

MAX_REPLIES = 20_000


class _Unsent(BaseModel):
    # These may have arrived already, so they are resent exactly as they are.
    batches: list[UsageBatch] = []
    counts: Counts = {}


class Outbox:
    """Safe to use from several threads. Processes that share a folder each lock a file in it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unsent = _Unsent()
        # New at each start, since a cache folder may be copied to many devices.
        self._sender, self._numbers = secrets.token_hex(16), count(1)
        self._lock = threading.Lock()
        self._claim: tuple[Path, BaseFileLock] | None = None
        self._problem: str | None = None

    def resume(self) -> bool:
        """Takes over what an earlier process left, and says whether there is anything to send."""
        with self._lock:
            if os.access(self._folder, os.F_OK):
                self._save()
            return self._unsent != _Unsent()

    def add(self, counts: Counts) -> None:
        with self._lock:
            self._merge(counts)
            self._save()

    def next_batch(self) -> UsageBatch | None:
        with self._lock:
            unsent = self._unsent
            if not unsent.batches and (taken := first_batch(unsent.counts)):
                for key, usage in taken.items():
                    rest = Usage(*map(operator.sub, unsent.counts.pop(key), usage))
                    unsent.counts |= {key: rest} if any(rest) else {}
                number = next(self._numbers)
                unsent.batches.append(UsageBatch(edge=self._sender, batch=number, counts=taken))
                self._save()
            elif self._problem:
                self._save()
            return unsent.batches[0] if unsent.batches else None

    def acknowledge(self, batch: UsageBatch) -> None:
        with self._lock:
            self._unsent.batches.remove(batch)
            self._save()

    def close(self) -> None:
        if self._claim:
            self._claim[1].release()

    def _merge(self, counts: Counts) -> None:
        held = self._unsent.counts
        for key, usage in counts.items():
            if key in held or len(held) < MAX_REPLIES:
                held[key] = usage.plus(held.get(key, Usage()))

    def _save(self) -> None:
        try:
            self._claim = self._claim or self._claim_a_file()
            if self._unsent == _Unsent():
                self._claim[0].unlink(missing_ok=True)
            else:
                write_file(self._claim[0], self._unsent.model_dump_json().encode())
            self._problem = None
        except OSError as error:
            self._problem = disk_problem(error, self._problem)
            if self._claim:  # what it holds is about to be sent, and a restart would send it again
                delete_file(self._claim[0])

    def _claim_a_file(self) -> "tuple[Path, BaseFileLock]":
        from filelock import FileLock, Timeout  # only an app that sends feedback needs it

        self._folder.mkdir(parents=True, exist_ok=True)
        # First those that hold counts, so that none is stranded when fewer processes start.
        left = sorted(self._folder.glob("*.json"))
        for file in chain(left, (self._folder / f"{number}.json" for number in count())):
            lock = FileLock(file.with_suffix(".lock"), blocking=False, thread_local=False)
            with suppress(Timeout):
                lock.acquire()
                break
        try:
            found = _Unsent.model_validate_json(file.read_bytes())
            self._unsent.batches += found.batches
            self._merge(found.counts)
        except FileNotFoundError:
            pass
        except (OSError, ValidationError):
            log.warning("ignoring %s, which cannot be read", file)
        return file, lock
