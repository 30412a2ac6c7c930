"""A build's replies, indexed for the admin API."""

import re
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple, Self

from pydantic import JsonValue
from pydantic_core import from_json, to_json

from rejoinder.errors import InputError
from rejoinder.release.catalogue import Entry, entry_of
from rejoinder.text.normalising import normalise, reply_id

_ROWS_AT_ONCE = 5000
_ENTRIES_AT_ONCE = 200
_GENERATED_ID = re.compile("[0-9a-f]{16}")


class Searchable(NamedTuple):
    """A reply as a search sees it."""

    id: str
    words: str
    tags: str

    @classmethod
    def of(cls, id: str, text: str, metadata: Mapping[str, JsonValue]) -> Self:
        pairs = [
            (key, value if isinstance(value, str) else to_json(value).decode())
            for key, values in metadata.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        name = "" if _GENERATED_ID.fullmatch(id) else id  # or "42" would find replies at random
        words = normalise(" ".join([text, name, *(value for _, value in pairs)]))
        return cls(id, words, "".join(_tag(*pair) for pair in pairs))


class Search(NamedTuple):
    id: str
    words: list[str]
    tags: list[str]

    @classmethod
    def of(cls, query: str, metadata: Iterable[str]) -> Self:
        pairs = [pair.partition("=") for pair in metadata]
        if not all(equals for _, equals, _ in pairs):
            raise InputError("metadata takes KEY=VALUE")
        words = list(dict.fromkeys(normalise(query).split()))
        return cls(query.strip(), words, [_tag(key, value) for key, _, value in pairs])

    def finds(self, reply: Searchable) -> bool:
        has_words = reply.id == self.id or all(word in reply.words for word in self.words)
        return has_words and all(tag in reply.tags for tag in self.tags)


def _tag(key: str, value: str) -> str:
    return f"\n{normalise(key)}\t{normalise(value)}\n"


class Catalogue:
    """A temporary SQLite database, which takes little memory however many replies there are.

    Its methods block, and may be called from any thread.
    """

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._lock = threading.Lock()
        weakref.finalize(self, self._db.close)
        rows = (
            (*Searchable.of(e.id, e.text, e.metadata), reply_id(e.text), to_json(list(e)).decode())
            for e in entries
        )
        with self._db:
            self._db.execute("CREATE TABLE replies (id, words, tags, text_id, entry)")
            self._db.executemany("INSERT INTO replies VALUES (?, ?, ?, ?, ?)", rows)
            self._db.execute("CREATE INDEX by_id ON replies (id)")
            self._db.execute("CREATE INDEX by_text ON replies (text_id)")
        self._size: int = self._query("SELECT count(*) FROM replies")

    def get(self, id: str) -> Entry | None:
        return next(iter(self._entries("id = ?", id)), None)

    def beside(self, ids: Iterable[str]) -> Iterator[tuple[str, Entry | None]]:
        """Each id with its entry. For many ids, this is several times as quick as `get`."""
        rest = iter(ids)
        while few := list(islice(rest, _ENTRIES_AT_ONCE)):
            found = self._entries("id IN (SELECT value FROM json_each(?))", to_json(few).decode())
            by_id = {entry.id: entry for entry in found}
            yield from ((key, by_id.get(key)) for key in few)

    def with_text(self, text: str) -> list[Entry]:
        return self._entries("text_id = ?", reply_id(text))

    def ids(self) -> Iterator[str]:
        return self.search(Search.of("", []))

    def search(self, search: Search) -> Iterator[str]:
        """The ids of the replies that `search` finds."""
        words = " AND ".join(["1", *["instr(words, ?)"] * len(search.words)])
        found = " AND ".join([f"(id = ? OR {words})", *["instr(tags, ?)"] * len(search.tags)])
        query = f"SELECT json_group_array(id) FROM replies WHERE rowid BETWEEN ? AND ? AND {found}"
        for start in range(1, self._size + 1, _ROWS_AT_ONCE):  # in steps, to hold up no edit
            rows = start, start + _ROWS_AT_ONCE - 1
            ids = self._query(query, *rows, search.id, *search.words, *search.tags)
            yield from from_json(ids, cache_strings=False)

    def _entries(self, condition: str, value: str) -> list[Entry]:
        rows = self._query(f"SELECT group_concat(entry) FROM replies WHERE {condition}", value)
        return [*map(entry_of, from_json(f"[{rows or ''}]", cache_strings=False))]

    def _query(self, query: str, *values: object) -> Any:
        with self._lock:
            [(value,)] = self._db.execute(query, values)
        return value
