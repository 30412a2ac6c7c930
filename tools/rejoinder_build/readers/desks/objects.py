"""The objects in an API's answer, however it wraps them, and the values at their paths."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from rejoinder.text.message_parts import Json
from rejoinder.text.normalising import word_set
from rejoinder_build.readers.structured.json_records import as_text

# Only these keys are searched, since a model's log may hold a desk's objects as a tool's result.
_WRAPPERS = word_set(
    """_embedded articles audits child_events comments conversation conversation_parts conversations
    data events item messages payload results source threads ticket ticket_events tickets users"""
)
_DEEPEST = 12


class NestedObject(NamedTuple):
    fields: Json
    holders: tuple[Json, ...]  # the objects around it, the nearest first

    def get(self, paths: str) -> str:
        """The first value at any of the paths. `^a.b` is looked for in the objects around it."""
        for is_outside, keys in _parsed(paths):
            for start in self.holders if is_outside else (self.fields,):
                if text := _text_at(start, keys):
                    return text
        return ""

    def get_own(self, key: str) -> str:
        """The value under a key that is no path, although it may hold spaces or dots."""
        return _text_at(self.fields, [key]) or ""


def objects_in(
    value: object, holders: tuple[Json, ...] = (), depth: int = 0
) -> Iterator[NestedObject]:
    """Every object in a JSON value, from the outside in."""
    if depth > _DEEPEST:
        return
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item, holders, depth + 1)
    elif isinstance(value, dict):
        yield NestedObject(value, holders)
        for key, inner in value.items():
            if key in _WRAPPERS:
                yield from objects_in(inner, (value, *holders), depth + 1)


@cache
def _parsed(paths: str) -> list[tuple[bool, list[str]]]:
    """For each path, whether it starts in the objects around, and its keys."""
    return [(path[0] == "^", path.lstrip("^").split(".")) for path in paths.split()]


def _text_at(value: object, keys: list[str]) -> str | None:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    if isinstance(value, list):  # Mail addresses come in lists.
        return ", ".join(item for item in value if isinstance(item, str))
    return as_text(value)
