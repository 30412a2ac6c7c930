"""Usage counts for the folder store, in an SQLite file."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic_core import to_json

from rejoinder.release.usage import Counts, Usage
from rejoinder.sync_api import UsageBatch
from rejoinder_server.stores.base import COUNTS_AT_ONCE, HOURLY_ALLOWANCE, REMEMBERED_EDGES

_TABLES = """
CREATE TABLE IF NOT EXISTS counts (id TEXT PRIMARY KEY, shown, sent, edited) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS edges (
    heard INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, batch, hour, used
);
"""
_INSERT = "INSERT INTO counts VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET "
_ADD = _INSERT + "shown = shown + ?2, sent = sent + ?3, edited = edited + ?4"
_RAISE = _INSERT + "shown = max(shown, ?2), sent = max(sent, ?3), edited = max(edited, ?4)"
_NO_REPORT = -1  # the last number of an edge that has not been heard from


def _rows(counts: Counts) -> list[tuple[str, int, int, int]]:
    return [(key, usage.shown, usage.sent, usage.edited) for key, usage in counts.items()]


class UsageFile:
    def __init__(self, path: Path) -> None:
        self._path = path

    def add(self, batch: UsageBatch) -> int | None:
        this_hour = int(time.time() // 3600)
        with self._writing() as db:
            sender = db.execute("SELECT batch, hour, used FROM edges WHERE name = ?", [batch.edge])
            last, hour, used = sender.fetchone() or (_NO_REPORT, this_hour, 0)
            if batch.start() <= last:
                return int(last)
            used = batch.total() + (used if hour == this_hour else 0)
            if used > HOURLY_ALLOWANCE:
                return None
            db.executemany(_ADD, _rows(batch.counts))
            # Replacing the row gives it a new `heard`, which orders the edges by their last report.
            row = batch.edge, batch.batch, this_hour, used
            db.execute("REPLACE INTO edges VALUES (NULL, ?, ?, ?, ?)", row)
            if last == _NO_REPORT:
                oldest = "SELECT heard FROM edges ORDER BY heard DESC LIMIT -1 OFFSET ?"
                db.execute(f"DELETE FROM edges WHERE heard IN ({oldest})", [REMEMBERED_EDGES])
        return batch.batch

    def raise_to(self, counts: Counts) -> None:
        with self._writing() as db:
            db.executemany(_RAISE, _rows(counts))

    def of(self, ids: Sequence[str]) -> Counts:
        return self._select("id IN (SELECT value FROM json_each(?))", to_json(ids).decode())

    def after(self, reply_id: str) -> Counts:
        return self._select(f"id > ? ORDER BY id LIMIT {COUNTS_AT_ONCE}", reply_id)

    def _select(self, condition: str, value: str) -> Counts:
        if not self._path.exists():
            return {}
        with self._opened() as db:
            rows = db.execute(f"SELECT * FROM counts WHERE {condition}", [value])
            return {key: Usage(shown, sent, edited) for key, shown, sent, edited in rows}

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._opened() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, isolation_level=None)) as db:
            db.executescript(_TABLES)
            yield db
