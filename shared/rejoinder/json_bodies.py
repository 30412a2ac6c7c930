"""Parsing a request's JSON within limits, whether it came over HTTP or from a page."""

import gc
import re
from typing import Any

import numpy as np
from pydantic_core import from_json

from rejoinder.errors import InputError

# A node is an array, an object or a field. Two bytes of JSON can make one that takes 80 in Python.
MAX_NODES = 100_000
# Top-level fields are limited, since pydantic lists an error for each one that a model forbids.
MAX_FIELDS = 100
# Reading this much takes a few milliseconds at worst, and mostly less than a change of thread.
SMALL_BYTES = 2**14

# Group 1 is what stays: an escaped backslash, or a whole pair. An app that cuts a text through
# an emoji sends half a pair, and that should not cost its user the rest of the conversation.
_HALF_PAIR = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)


class BodyError(InputError):
    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self._kind = kind  # as pydantic names its errors

    def as_problem(self) -> dict[str, Any]:
        """In the form of an entry in pydantic's list of errors."""
        return {"loc": ["body"], "msg": str(self), "type": self._kind}


def load_json(body: bytes) -> Any:
    """Parses with pydantic's parser, which also refuses anything nested more than 200 deep."""
    try:
        value = _parse_small(body) if len(body) <= SMALL_BYTES else _parse_large(body)
    except ValueError as error:
        raise BodyError(f"invalid JSON: {error}", "json_invalid") from None
    if isinstance(value, dict) and len(value) > MAX_FIELDS:
        raise BodyError(f"the body has over {MAX_FIELDS} fields", "too_long")
    return value


def _parse_small(body: bytes) -> Any:
    return from_json(_without_half_pairs(body), allow_inf_nan=False, cache_strings="keys")


def _parse_large(body: bytes) -> Any:
    if _count_nodes(body) > MAX_NODES:
        raise BodyError(f"the body has over {MAX_NODES} arrays, objects and fields", "too_long")
    body = _without_half_pairs(body)
    # Both the collector and the cache of keys would multiply the time that a large body takes.
    gc.disable()
    try:
        return from_json(body, allow_inf_nan=False, cache_strings=False)
    finally:
        gc.enable()


def _without_half_pairs(body: bytes) -> bytes:
    if b"\\u" not in body:
        return body
    return _HALF_PAIR.sub(lambda escape: escape[1] or b"", body)


def _count_nodes(body: bytes) -> int:
    """Counts the brackets, braces and colons outside strings, without parsing."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    characters = np.frombuffer(unescaped, np.uint8)
    is_in_string = np.logical_xor.accumulate(characters == ord('"'))
    structure = characters[~is_in_string].tobytes()
    return structure.count(b"[") + structure.count(b"{") + structure.count(b":")
