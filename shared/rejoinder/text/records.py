"""A tool's result as records of flat fields, whether it is nested JSON or plain text.

Nested JSON gives paths such as `refund.amount`. A list of objects gives a record for each item.
Of several such lists the largest does that, and the others give one item. No result is refused:
malformed JSON is read as plain text, in which `key: value` lines are fields too.
"""

import json
import re
from collections import deque
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any, NamedTuple

from rejoinder.text.messages import Turn
from rejoinder.text.typed_values import shape_of

MAX_DEPTH = 8
MAX_FIELDS = 200
MAX_RECORDS = 200
MAX_VALUE = 2000
PLAIN_TEXT = "result"  # the key of a result that has no keys
ARGUMENTS = "arguments"
TOO_LONG = "too long"  # stands for such a value, which says something but cannot be stated
IS_ERROR = "is_error"  # the key that stands for the SDK's own flag
AS_ASKED = "?"  # after a field's key: whether the conversation had that value before the look-up
EACH = "*"  # `items.*.name` is the name of a record's own item, and `items.*` counts the items

# Numbers stay as they were written: 12.50 is a price.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_BETWEEN_PAIRS = re.compile(r"[\n;]|, (?=\w{1,31}(?:: |=))")
_KEY = re.compile(r"([^\W\d][\w ]{0,30})(?:: |=)")
_NOT_IN_A_NAME = re.compile(r"\W+")
# Many APIs put one of these in every answer, so it is news only when it is false.
_OUTCOME_FLAG = re.compile(r"(?i)(?:^|\.)(?:is_?)?(?:ok|success(?:ful)?|succeeded)$")
_BETWEEN_WORDS = re.compile(r"[\s.,;:!]")
_WORD = re.compile(r"[^\W\d]\D*")  # such as "lost" and "not_found", but not "req_81f2"
_NULLS = ("null", "none", "nil", "n/a", "undefined", "unknown", "tbd")
_SPELLINGS = {"true": "true", "false": "false"} | dict.fromkeys(_NULLS, "")
_LONGEST_KEY = 100

Fields = dict[str, str]  # by path, such as `refund.amount`. A null is ""


class Record(NamedTuple):
    """One thing that a look-up returned, such as an order or one hit of a search."""

    tool: str
    fields: Fields


class ListView(NamedTuple):
    """The item that speaks for a list about one thing, such as a parcel's events."""

    key: str  # of the field that tells them apart
    value: str | None = None  # the first item that has this, if any has. None takes the last item

    def place_in(self, items: list[Fields]) -> int:
        if self.value is None:
            return len(items) - 1
        places = (place for place, item in enumerate(items) if item.get(self.key) == self.value)
        return next(places, 0)


class Result:
    """A record for each item of its main list, each with the fields around that list too."""

    def __init__(self, turn: Turn, views: Mapping[str, ListView] = MappingProxyType({})) -> None:
        """`views` are by the lists' paths."""
        self.tool = turn.tool
        self.lists: dict[str, list[Any]] = {}
        self.shared = _flatten(_parse(turn.text), "", self.lists)
        if turn.failed:
            self.shared[IS_ERROR] = "true"
        self.arguments = _flatten(_parse(turn.arguments), ARGUMENTS) if turn.arguments else {}
        lists = {path: self._viewed(path, views.get(path)) for path in self.lists}
        self._path = max(lists, key=lambda path: _size(lists[path]), default="")
        self._items = lists.pop(self._path, [{}])[:MAX_RECORDS]
        for path, items in lists.items():
            if len(self.shared) < MAX_FIELDS:
                self.shared |= _flatten(items[0], path)
        self._own: dict[int, Fields] = {}

    def __len__(self) -> int:
        return len(self._items)

    def own(self, place: int) -> Fields:
        """The fields of one item alone."""
        if place not in self._own:
            self._own[place] = _flatten(self._items[place], self._path) if self._path else {}
        return self._own[place]

    def record(self, place: int) -> Record:
        return Record(self.tool, self.shared | self.own(place) | self.arguments)

    def items_at(self, path: str) -> list[Fields]:
        """The fields of a list's last items."""
        return [_flatten(item, path) for item in self.lists[path][-MAX_RECORDS:]]

    def _viewed(self, path: str, view: ListView | None) -> list[Any]:
        items = self.lists[path]
        if view is None or view.key not in _flatten(items[0], path):
            return items
        chosen = items[-MAX_RECORDS:][view.place_in(self.items_at(path))]
        return [chosen] if isinstance(chosen, dict) else items


def _size(items: list[Any]) -> int:
    return len(items) * len(items[0])


def says_something(key: str, value: str) -> bool:
    """Whether a field is true, has words or is a list with items. An id or a time says nothing."""
    if key.startswith(f"{ARGUMENTS}.") or key.endswith(AS_ASKED):
        return False
    if _OUTCOME_FLAG.search(key) and value in ("true", "false"):
        return value == "false"
    if is_blank(key, value):
        return False
    has_words = any(map(_WORD.fullmatch, _BETWEEN_WORDS.split(value)))
    return key.endswith(EACH) or (has_words and not shape_of(value))


def is_blank(key: str, value: str) -> bool:
    return value in ("", "false") or (key.endswith(EACH) and value == "0")


def placeholder_name(key: str) -> str:
    """A field's name in a reply: `items.*.name` is `items.name`; `items.*` is `items.count`."""
    return key.replace(f".{EACH}.", ".").replace(EACH, "count")


def as_text(value: object) -> str:
    """A field's or a variable's value. Half a surrogate pair could not be sent on."""
    text = json.dumps(value) if isinstance(value, bool) else str(value)
    return (text if text.isascii() else text.encode(errors="ignore").decode()).strip()


def _parse(text: str) -> dict[str, Any]:
    text = text.strip()
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError):
        value = text
    if isinstance(value, dict):
        return value
    if not isinstance(value, str):
        return {PLAIN_TEXT: value}
    text = value[:MAX_VALUE]
    fields = {PLAIN_TEXT: text} if text else {}
    for part in map(str.strip, _BETWEEN_PAIRS.split(text)):
        if key := _KEY.match(part):
            fields[key[1].rstrip()] = part[key.end() :]
    return fields


def _flatten(root: object, path: str, lists: dict[str, list[Any]] | None = None) -> Fields:
    """Outer fields come first, so that no long list crowds out the status that follows it.

    Lists of objects are put in `lists`, if it is given. Otherwise their first item is read.
    """
    fields: Fields = {}
    queue = deque([(path, root, 0)])
    while queue and len(fields) < MAX_FIELDS:
        path, value, depth = queue.popleft()
        if not isinstance(value, dict | list):
            fields[path] = _field_text(value)
        elif depth == MAX_DEPTH:
            continue
        elif isinstance(value, dict):
            for key, inner in value.items():
                queue.append((_child(path, key[:_LONGEST_KEY]), inner, depth + 1))
        else:
            item_path = f"{path}.{EACH}"
            fields[item_path] = str(len(value))
            if not (value and isinstance(value[0], dict)):
                for place, item in enumerate(value[:MAX_FIELDS]):
                    queue.append((f"{path}.{place}", item, depth + 1))
            elif lists is None:
                queue.append((item_path, value[0], depth + 1))
            else:
                lists[item_path] = value
    return fields


def _field_text(value: object) -> str:
    text = "" if value is None else as_text(value)
    return _SPELLINGS.get(text.lower(), text) if len(text) <= MAX_VALUE else TOO_LONG


@lru_cache(maxsize=1024)
def _child(path: str, key: str) -> str:
    name = _NOT_IN_A_NAME.sub("_", key).strip("_") or "_"
    if path:
        return f"{path}.{name}"
    return f"_{name}" if name[0].isdecimal() else name  # a placeholder cannot start with a digit
