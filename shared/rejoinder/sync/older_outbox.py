"""The unsent feedback of versions up to 0.3, which kept a JSON file for each process."""

import hashlib
import logging
import operator
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from pydantic import BaseModel, OnErrorOmit, ValidationError
from pydantic_core import to_json

from rejoinder.release.usage import Usage
from rejoinder.sync.report_queue import Report, ReportQueue
from rejoinder.sync_api import UsageBatch, first_batch

log = logging.getLogger(__name__)


class _Unsent(BaseModel):
    batches: list[OnErrorOmit[UsageBatch]] = []  # these may have been counted already
    counts: dict[str, OnErrorOmit[Usage]] = {}


def take_over(folder: Path, queue: ReportQueue) -> None:
    """A file that an older edge still has in use is left to it."""
    for file in sorted(folder.glob("*.json")):
        from filelock import FileLock, Timeout

        lock = FileLock(file.with_suffix(".lock"), blocking=False)
        with suppress(Timeout, FileNotFoundError), lock:
            try:
                queue.put([*_reports_in(file)])
                file.unlink()
            except ValidationError:
                log.warning("setting %s aside, as it cannot be read", file)
                file.replace(file.with_suffix(".damaged"))


def _reports_in(file: Path) -> Iterator[Report]:
    unsent = _Unsent.model_validate_json(data := file.read_bytes())
    for batch in unsent.batches:
        yield Report(batch.edge, batch.batch, to_json(batch.counts))
    # The same name each time, in case this is cut short or done on several copies of the folder.
    identity = f"{file.name} {file.stat().st_mtime_ns} ".encode() + data
    sender, numbers = hashlib.sha256(identity).hexdigest()[:32], count(1)
    left = {key: usage for key, usage in unsent.counts.items() if any(usage)}
    while taken := first_batch(left):
        yield Report(sender, next(numbers), to_json(taken))
        for key, usage in taken.items():
            rest = Usage(*map(operator.sub, left.pop(key), usage))
            left |= {key: rest} if any(rest) else {}
