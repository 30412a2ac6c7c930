"""A service's log: JSON lines on standard error, which no fault can flood."""

import json
import logging
import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count

from cachetools import TTLCache

LINES_A_MINUTE = 10  # of one kind of warning
_MAX_KINDS = 1024


def log_json_lines() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    handler.addFilter(_Throttle())
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.getLogger("httpx").setLevel(logging.WARNING)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": record.getMessage(),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


class _Throttle(logging.Filter):
    """Warnings are of one kind when one line of code writes them."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._counters: TTLCache[tuple[str, int], Iterator[int]] = TTLCache(_MAX_KINDS, ttl=60)

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        kind = record.pathname, record.lineno
        with self._lock:
            number = next(self._counters.setdefault(kind, count(1)))
        if number == LINES_A_MINUTE:
            record.msg = f"{record.msg} (more like this are left out, for up to a minute)"
        return number <= LINES_A_MINUTE
