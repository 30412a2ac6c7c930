"""A build's replies, indexed for the admin API."""

import re
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, NamedTuple, Self

from pydantic import JsonValue
from pydantic_core import from_json, to_json

from rejoinder.errors import InputError
from rejoinder.release.blobs import Key
from rejoinder.release.catalogue import Entry, entry_of, read_shard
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
        name = "" if _GENERATED_ID.fullmatch(id) else id  # or "42" would find replies at random
        texts = [text, name]
        tags = []
        for key, values in metadata.items():
            for value in values if isinstance(values, list) else [values]:
                as_text = value if isinstance(value, str) else to_json(value).decode()
                texts.append(as_text)
                tags.append(_tag(key, as_text))
        return cls(id, normalise(" ".join(texts)), "".join(tags))


class Search(NamedTuple):
    """Finds the replies that have all of its tags, and either its id or all of its words."""

    id: str
    words: list[str]
    tags: list[str]

    @classmethod
    def of(cls, query: str, metadata: Iterable[str]) -> Self:
        tags = []
        for pair in metadata:
            key, equals, value = pair.partition("=")
            if not equals:
                raise InputError("metadata takes KEY=VALUE")
            tags.append(_tag(key, value))
        words = list(dict.fromkeys(normalise(query).split()))
        return cls(query.strip(), words, tags)

    def finds(self, reply: Searchable) -> bool:
        has_words = reply.id == self.id or all(word in reply.words for word in self.words)
        return has_words and all(tag in reply.tags for tag in self.tags)


def _tag(key: str, value: str) -> str:
    return f"\n{normalise(key)}\t{normalise(value)}\n"


def _all_of(condition: str, times: int) -> str:
    return " AND ".join([condition] * times) or "TRUE"


def _row(entry: Entry) -> tuple[str, str, str, str, str]:
    searchable = Searchable.of(entry.id, entry.text, entry.metadata)
    stored = to_json(list(entry)).decode()
    return entry.id, searchable.words, searchable.tags, reply_id(entry.text), stored


class Catalogue:
    """A temporary SQLite database, which takes little memory however many replies there are.

    Its methods block, and may be called from any thread.
    """

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._lock = threading.Lock()
        weakref.finalize(self, self._db.close)
        with self._db:
            self._db.execute("CREATE TABLE replies (id, words, tags, text_id, entry)")
            self._db.executemany("INSERT INTO replies VALUES (?, ?, ?, ?, ?)", map(_row, entries))
            self._db.execute("CREATE INDEX by_id ON replies (id)")
            self._db.execute("CREATE INDEX by_text ON replies (text_id)")
        self._size: int = self._query("SELECT count(*) FROM replies")

    @classmethod
    def from_shards(cls, shards: Iterable[str], get: Callable[[Key], bytes]) -> Self:
        """Reads the shards with these hashes, one at a time."""
        return cls(chain.from_iterable(read_shard(get(Key("private", each))) for each in shards))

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

    def search(self, search: Search) -> Iterator[str]:
        """The ids of the replies that `search` finds."""
        has_words = _all_of("instr(words, ?)", len(search.words))
        has_tags = _all_of("instr(tags, ?)", len(search.tags))
        query = (
            "SELECT json_group_array(id) FROM replies "
            f"WHERE rowid BETWEEN ? AND ? AND (id = ? OR {has_words}) AND {has_tags}"
        )
        # Short queries leave the lock free for edits in between.
        for first in range(1, self._size + 1, _ROWS_AT_ONCE):
            last = first + _ROWS_AT_ONCE - 1
            ids = self._query(query, first, last, search.id, *search.words, *search.tags)
            yield from from_json(ids, cache_strings=False)

    def _entries(self, condition: str, value: str) -> list[Entry]:
        rows = self._query(f"SELECT group_concat(entry) FROM replies WHERE {condition}", value)
        return [entry_of(row) for row in from_json(f"[{rows or ''}]", cache_strings=False)]

    def _query(self, query: str, *values: object) -> Any:
        with self._lock:
            [(value,)] = self._db.execute(query, values)
        return value
