"""Numbered reports in an SQLite database, which any number of processes may share.

SQLite takes 1.5 MB of RAM, so it is imported only once there is a report.
"""

import logging
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sqlite3 import Connection, Row

log = logging.getLogger(__name__)

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS reports (
    sender TEXT, number INTEGER, counts BLOB, PRIMARY KEY (sender, number)
) WITHOUT ROWID;
"""
# A commit waits for readers. An edge's own take a moment, but a backup or a viewer may never end.
# Write-ahead logging would not wait, but it cannot even read the reports once the disk is full.
_COMMIT_WAIT_MS = 250

# A child that inherits an open database also inherits SQLite's memory of its locks, and can
# never use it. So one is open only under this lock, which a fork waits for.
_fork_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_fork_lock.acquire,
        after_in_parent=_fork_lock.release,
        after_in_child=_fork_lock.release,
    )


class Report(NamedTuple):
    sender: str
    number: int
    counts: bytes  # as JSON


class ReportQueue:
    """It is kept in a file, or else in RAM. Each method raises OSError if the disk fails.

    That is a TimeoutError if another program keeps the file locked. A file that cannot be read at
    all is renamed, so that the next report starts a new one.
    """

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._in_ram: Connection | None = None

    def nbytes(self) -> int:
        rows = self._run("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return int(rows[0][0]) if rows else 0

    def put(self, reports: Iterable[Report]) -> None:
        with self._opened() as db:
            db.executemany("INSERT OR IGNORE INTO reports VALUES (?, ?, ?)", reports)

    def senders(self) -> list[str]:
        return [sender for (sender,) in self._run("SELECT DISTINCT sender FROM reports")]

    def reports_of(self, sender: str, after: int = -1, limit: int = -1) -> list[Report]:
        """In the order of their numbers. By default, all of them."""
        query = "SELECT * FROM reports WHERE sender = ? AND number > ? ORDER BY number LIMIT ?"
        return [Report._make(row) for row in self._run(query, sender, after, limit)]

    def drop_through(self, sender: str, number: int) -> None:
        self._run("DELETE FROM reports WHERE sender = ? AND number <= ?", sender, number)

    def close(self) -> None:
        if self._in_ram:
            self._in_ram.close()
            self._in_ram = None

    def _run(self, statement: str, *values: object) -> list["Row"]:
        """Only `put` creates the database. Until then, any statement gives no rows."""
        if not self._exists():
            return []
        with self._opened() as db:
            return db.execute(statement, values).fetchall()

    def _exists(self) -> bool:
        return os.access(self._file, os.F_OK) if self._file else self._in_ram is not None

    @contextmanager
    def _opened(self) -> Iterator["Connection"]:
        """One transaction, which is committed as the block ends."""
        with _fork_lock:  # a child must not inherit an import that is half done
            import sqlite3

        try:
            with _fork_lock, self._connected() as db, db:
                if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    db.executescript(_SCHEMA)
                yield db
                db.execute(f"PRAGMA busy_timeout = {_COMMIT_WAIT_MS}")
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0)
            if code == sqlite3.SQLITE_BUSY:
                raise TimeoutError(str(error)) from error
            if self._file and code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                log.warning("setting %s aside: %s", self._file, error)
                self._file.replace(self._file.with_suffix(".damaged"))
            raise OSError(str(error)) from error

    @contextmanager
    def _connected(self) -> Iterator["Connection"]:
        import sqlite3

        if self._file:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._file, isolation_level="IMMEDIATE")) as db:
                yield db
        else:
            self._in_ram = self._in_ram or sqlite3.connect(":memory:", check_same_thread=False)
            yield self._in_ram
