"""The unsent feedback of versions up to 0.3, which kept a JSON file for each process."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from pydantic import BaseModel, OnErrorOmit, ValidationError

from rejoinder.release.usage import Usage
from rejoinder.sync_api import UsageBatch, first_batch

log = logging.getLogger(__name__)


class _UnsentFile(BaseModel):
    # The server may have counted these already, so they keep their sender and their number.
    batches: list[OnErrorOmit[UsageBatch]] = []
    counts: dict[str, OnErrorOmit[Usage]] = {}


def convert_unsent_files(folder: Path, store: Callable[[list[UsageBatch]], None]) -> None:
    """Hands each file's batches to `store`, and then deletes the file."""
    for file in sorted(folder.glob("*.json")):
        with suppress(FileNotFoundError):  # another edge has just converted it
            try:
                store(_batches_in(file))
                file.unlink()
            except ValidationError:
                log.warning("setting %s aside, as it cannot be read", file)
                file.replace(file.with_suffix(".damaged"))


def _batches_in(file: Path) -> list[UsageBatch]:
    data = file.read_bytes()
    unsent = _UnsentFile.model_validate_json(data)
    # The sender's name follows from the file. So its counts are counted once, even if the
    # conversion is cut short, or is done by several edges or on copies of the folder.
    identity = f"{file.name} {file.stat().st_mtime_ns} ".encode() + data
    sender = hashlib.sha256(identity).hexdigest()[:32]
    batches = list(unsent.batches)
    remaining = dict(unsent.counts)
    for number in count(1):
        remaining = {reply_id: usage for reply_id, usage in remaining.items() if any(usage)}
        if not remaining:
            break
        taken = first_batch(remaining)
        batches.append(UsageBatch(edge=sender, batch=number, counts=taken))
        for reply_id, usage in taken.items():
            remaining[reply_id] = _minus(remaining.pop(reply_id), usage)
    return batches


def _minus(usage: Usage, taken: Usage) -> Usage:
    return Usage(usage.shown - taken.shown, usage.sent - taken.sent, usage.edited - taken.edited)
