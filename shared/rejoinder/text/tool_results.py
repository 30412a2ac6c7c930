"""A tool's result as flat fields, whether it is nested JSON or plain text."""

import json
import re
from collections.abc import Iterator
from itertools import islice

MAX_CHARACTERS = 100_000  # a longer result is read as plain text
MAX_DEPTH = 8
MAX_FIELDS = 200
MAX_VALUE = 2000
PLAIN_TEXT = "result"  # the key of a result that has no keys

# Numbers stay as they were written: 12.50 is a price.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_PAIR = re.compile(
    r"(?:^|[\n;]|, ) *([^\W\d][\w ]{0,30}?) *(?:: |=) *([^\n;]+?) *(?=$|[\n;]|, \w+(?:: |=))"
)
_NOT_IN_A_NAME = re.compile(r"\W+")

Fields = dict[str, str]


def fields_of(result: str) -> Fields:
    """Keys are paths, such as `order.items.0.name`. An empty result has no fields."""
    result = result.strip()
    try:
        value = _DECODER.decode(result) if len(result) <= MAX_CHARACTERS else None
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict | list):
        text = (value if isinstance(value, str) else result)[:MAX_VALUE]
        value = {PLAIN_TEXT: text} | dict(_PAIR.findall(text))
    root = {PLAIN_TEXT: value} if isinstance(value, list) else value
    return dict(islice(_flatten(root, "", MAX_DEPTH), MAX_FIELDS))


def as_text(value: object) -> str:
    """A field's or a variable's value. Half a surrogate pair could not be sent on."""
    text = json.dumps(value) if isinstance(value, bool) else str(value)
    return text.encode(errors="ignore").decode().strip()


def _flatten(value: object, path: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        children = value.items() if isinstance(value, dict) else enumerate(value)
        for key, child in islice(children, MAX_FIELDS if depth else 0):
            name = _NOT_IN_A_NAME.sub("_", str(key)[:100]).strip("_") or "_"
            root = f"_{name}" if name[0].isdecimal() else name
            yield from _flatten(child, f"{path}.{name}" if path else root, depth - 1)
    elif value is not None and 0 < len(text := as_text(value)) <= MAX_VALUE:
        yield path, text
