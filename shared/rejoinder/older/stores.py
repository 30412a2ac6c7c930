"""Converts the small records of a store or a backup of format 1.

That format keeps all edits in one JSON document, which `rejoinder_server/older.py` reads.
"""

from typing import Any

from pydantic import TypeAdapter

from rejoinder.release.blobs import Sha256

_EDITS_FILE: TypeAdapter[list[str] | dict[str, object]] = TypeAdapter(
    list[Sha256] | dict[str, object]
)


def upgraded_pointer(stored: Any) -> Any:
    """Format 1 names its one document where later formats list their segments."""
    if isinstance(stored, dict) and isinstance(stored.get("edits"), str):
        return stored | {"edits": [stored["edits"]]}
    return stored


def segments_listed_in(edits_file: bytes) -> list[str]:
    """The hashes in a backup's edits.json. In format 1 that file is the document itself."""
    stored = _EDITS_FILE.validate_json(edits_file)
    return stored if isinstance(stored, list) else []


def size_in_redis(size: bytes | None, first_part: bytes) -> int:
    """Format 1 keeps a value in one piece, and stores no size."""
    return len(first_part) if size is None else int(size)
