"""What only the owner sees: each built reply with its examples, and where it came from.

The catalogue is stored in private shards, each Zstandard over a JSON list of entries.
"""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from pydantic import JsonValue
from pydantic_core import from_json, to_json

from rejoinder import zstd
from rejoinder.release.rules import NO_RULES, Rules, read_rules

_SHARD_BYTES = 2**20


class Entry(NamedTuple):
    id: str
    text: str
    metadata: dict[str, JsonValue]
    file: str
    line: int
    examples: tuple[str, ...] = ()
    logged: bool = False  # taken from conversations, and not from approved answers
    rules: JsonValue = None  # kept as JSON, since they are seldom needed

    def with_rules(self, rules: Rules) -> Self:
        stored = None if rules == NO_RULES else rules.to_json()
        return self._replace(rules=stored)

    def read_rules(self) -> Rules:
        return NO_RULES if self.rules is None else read_rules(self.rules, self.text)


def shard_of(reply_id: str, shards: int) -> int:
    return zlib.crc32(reply_id.encode()) % shards


def write_shards(entries: Sequence[Entry]) -> list[bytes]:
    """Small shards, so that the server never holds a whole catalogue."""
    total_bytes = sum(len(to_json(list(entry))) for entry in entries)
    count = 1 + total_bytes // _SHARD_BYTES
    shards: list[list[list[object]]] = [[] for _ in range(count)]
    for entry in entries:
        shards[shard_of(entry.id, count)].append(list(entry))
    return [zstd.compress(to_json(rows)) for rows in shards]


def read_shard(shard: bytes) -> list[Entry]:
    return [entry_of(row) for row in from_json(zstd.decompress(shard))]


def entry_of(row: list[Any]) -> Entry:
    entry = Entry(*row)
    return entry._replace(examples=tuple(entry.examples))
