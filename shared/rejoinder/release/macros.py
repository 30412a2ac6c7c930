"""The approved answers, with the names by which an agent can look them up. They are one blob."""

from collections.abc import Iterable
from typing import NamedTuple

from pydantic_core import from_json, to_json

from rejoinder import zstd
from rejoinder.release.cluster import StoredReply


class Macro(NamedTuple):
    reply: StoredReply
    title: str = ""
    short_code: str = ""
    keywords: str = ""

    @classmethod
    def named_by_metadata(cls, reply: StoredReply) -> "Macro":
        """A reply that is added live has its names there."""

        def named(key: str) -> str:
            value = reply.metadata.get(key) or ""
            return " ".join(map(str, value)) if isinstance(value, list) else str(value)

        return cls(reply, named("title"), named("short_code"), named("keywords"))


def write_macros(macros: Iterable[Macro]) -> bytes:
    return zstd.compress(to_json([[*reply[:3], *names] for reply, *names in macros]))


def read_macros(blob: bytes) -> list[Macro]:
    return [Macro(StoredReply(*row[:3]), *row[3:]) for row in from_json(zstd.decompress(blob))]
