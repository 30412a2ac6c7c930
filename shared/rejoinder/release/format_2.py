"""Reads stored rules. Format 2 has them as lists, which are converted here.

Its facts were about the merged fields of all results, and it did not tell a field from a variable.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import from_json

from rejoinder import zstd
from rejoinder.release.rules import RULES, SCHEMA, Age, Expected, Rules, Schema, ValueSource
from rejoinder.text.addressing import without_name
from rejoinder.text.records import EACH
from rejoinder.text.states import CONTAINS, FLAGS, NEGATIVE, POSITIVE, TEXT, ZERO

_ITEM = re.compile(r"\.(\d+)\.")
_CUSTOMERS_NAME = re.compile(r"(?i)(?:customer|user|first)?[._]?name")
_ANY_VALUE = TEXT, POSITIVE, NEGATIVE
_PARTS_OF_A_NAME = {"Aa _": "first", "_ Aa": "last"}

Origins = Sequence[Sequence[str]]  # each a kind, a key and a form


def read_rules(stored: Any, text: str) -> Rules:
    return _converted(text, *stored) if isinstance(stored, list) else RULES.validate_python(stored)


def read_schema(blob: bytes) -> Schema:
    stored = from_json(zstd.decompress(blob))
    if not isinstance(stored, list):
        return SCHEMA.validate_python(stored)
    status_keys, ordinary_words, bindings = stored
    return Schema(
        status_keys=frozenset(map(_path, status_keys)),
        ordinary_words=frozenset(ordinary_words),
        rules={key: [_converted("", own)] for key, own in bindings.items()},
    )


def _converted(
    text: str,
    bindings: Mapping[str, Origins],
    requires: Sequence[Sequence[Sequence[str]]] = (),
    is_learnt: bool = False,
    repeats: bool = False,
    never_after: Sequence[Any] = (),
    is_follow_up: bool = False,
) -> Rules:
    conditions: dict[str, list[tuple[str, tuple[str, ...]]]] = {"latest": [], "known": []}
    for clause in requires:
        scope, key, *_ = clause[0]
        if scope in conditions:
            states = (state for *_, test, words in clause for state in _states(test, words))
            conditions[scope].append((_path(key), tuple(states)))
    records = [
        Expected(age, fields=tuple(own))
        for age, own in zip((Age.LATEST, Age.EARLIER), conditions.values(), strict=True)
        if own
    ]

    # All values come from one record, or from one list where the reply names places in it.
    keys = {key for own in bindings.values() for kind, key, _ in own if kind == "field"}
    is_pinned = any(map(_place, keys))
    for place in sorted({_place(key) for key in keys} if is_pinned else ()):
        records.append(Expected(Age.EARLIER, place=place))
    sources = {
        name: _sources(own, records, is_pinned, not text or bool(without_name(text, f"{{{name}}}")))
        for name, own in bindings.items()
    }
    return Rules(
        sources,
        tuple(records),
        mentions=tuple(clause[0][3] for clause in requires if clause[0][0] == "mentioned"),
        is_learnt=is_learnt,
        repeats=repeats,
        never_after=tuple(never_after),
        is_follow_up=is_follow_up,
    )


def _sources(
    origins: Origins, records: Sequence[Expected], is_pinned: bool, is_address: bool
) -> list[ValueSource]:
    sources, places = [], [each.place for each in records]
    for kind, key, form in origins:
        if kind == "field":
            sources.append(ValueSource("variable", key, form))
            if not (is_address and _CUSTOMERS_NAME.fullmatch(key)):
                record = places.index(_place(key)) if is_pinned else len(records)
                sources.append(ValueSource("field", _path(key), form, record))
        elif key or len(origins) == 1:  # a bare shape would take a zip code for an order number
            part = _PARTS_OF_A_NAME.get(form, "")
            sources.append(ValueSource("typed", f"{'Aa Aa' if part else form}|{key}", part))
    return sources


def _states(test: str, words: str) -> tuple[str, ...]:
    if test == "exists":
        return *_ANY_VALUE, ZERO, *FLAGS
    return (words if test == "is" else CONTAINS + words,)


def _path(key: str) -> str:
    return _ITEM.sub(f".{EACH}.", key)


def _place(key: str) -> int:
    return int(item[1]) if (item := _ITEM.search(key)) else 0
