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
        """Reads the names from the metadata, where a reply that was added live keeps them."""

        def named(key: str) -> str:
            value = reply.metadata.get(key) or ""
            if isinstance(value, list):
                return " ".join(str(item) for item in value)
            return str(value)

        return cls(reply, named("title"), named("short_code"), named("keywords"))


def write_macros(macros: Iterable[Macro]) -> bytes:
    rows = []
    for macro in macros:
        reply = macro.reply
        rows.append(
            [reply.id, reply.text, reply.metadata, macro.title, macro.short_code, macro.keywords]
        )
    return zstd.compress(to_json(rows))


def read_macros(blob: bytes) -> list[Macro]:
    macros = []
    for key, text, metadata, title, short_code, keywords in from_json(zstd.decompress(blob)):
        macros.append(Macro(StoredReply(key, text, metadata), title, short_code, keywords))
    return macros
