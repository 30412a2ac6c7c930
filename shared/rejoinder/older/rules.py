"""Converts the stored rules and tool schemas of formats 1, 2 and 4, as JSON values.

Format 2 has rules as lists. Its conditions were about the merged fields of all results, and it did
not tell a field from a variable.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from rejoinder.text.addressing import without_name
from rejoinder.text.records import EACH
from rejoinder.text.states import CONTAINS, FLAGS, NEGATIVE, POSITIVE, TEXT, ZERO

Document = dict[str, Any]
# Where a placeholder's value may be found. Each origin is a kind, a key and a form.
Origins = Sequence[Sequence[str]]
# A condition, met by any of its tests. Each test is a scope, a key, an operator and some words.
Clause = Sequence[Sequence[str]]

# Format 1 stores no schema, and its encoder was trained without tool results.
SCHEMA_OF_FORMAT_1: Document = {"reads_results": False}

_LATEST = 1  # as `Age` numbers them
_EARLIER = 2
_AGE_OF_SCOPE = {"latest": _LATEST, "known": _EARLIER}

_LIST_ITEM = re.compile(r"\.(\d+)\.")
_CUSTOMERS_NAME = re.compile(r"(?i)(?:customer|user|first)?[._]?name")
_ANY_VALUE = (TEXT, POSITIVE, NEGATIVE, ZERO, *FLAGS)
_PARTS_OF_A_NAME = {"Aa _": "first", "_ Aa": "last"}

# Format 4's need "no_result" holds until a look-up has come. So does an optional record that no
# result can match, because its one field is allowed no state.
_NO_RESULT = "no_result"
_UNMATCHABLE_RECORD = {"age": _EARLIER, "is_optional": True, "fields": [["a first look-up", []]]}


def upgraded_rules(stored: Any, text: str) -> Any:
    """`text` is the reply's, or empty where the rules are stored apart from it."""
    if isinstance(stored, list):
        return _rules_of_format_2(text, *stored)
    if _NO_RESULT in stored.get("needs", ()):
        needs = [need for need in stored["needs"] if need != _NO_RESULT]
        records = [*stored.get("records", ()), _UNMATCHABLE_RECORD]
        return stored | {"needs": needs, "records": records}
    return stored


def upgraded_schema(stored: Any) -> Any:
    if isinstance(stored, list):
        return _schema_of_format_2(*stored)
    rules = {}
    for reply_id, versions in stored.get("rules", {}).items():
        rules[reply_id] = [upgraded_rules(version, "") for version in versions]
    return stored | {"rules": rules}


def _schema_of_format_2(
    status_keys: Sequence[str],
    ordinary_words: Sequence[str],
    bindings: Mapping[str, Mapping[str, Origins]],
) -> Document:
    return {
        "status_keys": [_path(key) for key in status_keys],
        "ordinary_words": ordinary_words,
        "rules": {reply_id: [_rules_of_format_2("", own)] for reply_id, own in bindings.items()},
    }


def _rules_of_format_2(
    text: str,
    bindings: Mapping[str, Origins],
    requires: Sequence[Clause] = (),
    is_learnt: bool = False,
    repeats: bool = False,
    never_after: Sequence[str] = (),
    is_follow_up: bool = False,
) -> Document:
    records = _required_records(requires)
    # All values come from one record, or from one list where the reply names places in it.
    places = _places_in(bindings)
    record_of_place = {}
    if any(places):
        for place in sorted(places):
            record_of_place[place] = len(records)
            records.append({"age": _EARLIER, "place": place})
    else:
        record_of_place[0] = len(records)

    sources = {}
    for name, origins in bindings.items():
        addresses_customer = not text or bool(without_name(text, f"{{{name}}}"))
        sources[name] = _sources(origins, record_of_place, addresses_customer)
    mentions = []
    for clause in requires:
        scope, _, _, words = clause[0]
        if scope == "mentioned":
            mentions.append(words)
    return {
        "sources": sources,
        "records": records,
        "mentions": mentions,
        "is_learnt": is_learnt,
        "repeats": repeats,
        "never_after": never_after,
        "is_follow_up": is_follow_up,
    }


def _required_records(requires: Sequence[Clause]) -> list[Document]:
    """One record for the conditions on the latest result, and one for those on any result."""
    records = []
    for wanted_scope, age in _AGE_OF_SCOPE.items():
        fields = []
        for clause in requires:
            scope, key, _, _ = clause[0]
            if scope == wanted_scope:
                fields.append((_path(key), _states(clause)))
        if fields:
            records.append({"age": age, "fields": fields})
    return records


def _states(clause: Clause) -> list[str]:
    states: list[str] = []
    for _, _, operator, words in clause:
        if operator == "exists":
            states += _ANY_VALUE
        elif operator == "is":
            states.append(words)
        else:
            states.append(CONTAINS + words)
    return states


def _places_in(bindings: Mapping[str, Origins]) -> set[int]:
    places = set()
    for origins in bindings.values():
        for kind, key, _ in origins:
            if kind == "field":
                places.add(_place(key))
    return places


def _sources(
    origins: Origins, record_of_place: Mapping[int, int], addresses_customer: bool
) -> list[tuple[object, ...]]:
    sources: list[tuple[object, ...]] = []
    for kind, key, form in origins:
        if kind == "field":
            sources.append(("variable", key, form))
            # A result's "name" may be a product's, which must not be used to greet the customer.
            if not (addresses_customer and _CUSTOMERS_NAME.fullmatch(key)):
                sources.append(("field", _path(key), form, record_of_place[_place(key)]))
        elif key or len(origins) == 1:  # a bare shape would take a zip code for an order number
            part = _PARTS_OF_A_NAME.get(form, "")
            shape = "Aa Aa" if part else form
            sources.append(("typed", f"{shape}|{key}", part))
    return sources


def _path(key: str) -> str:
    return _LIST_ITEM.sub(f".{EACH}.", key)


def _place(key: str) -> int:
    item = _LIST_ITEM.search(key)
    return int(item[1]) if item else 0
