"""`{name}`, `{{name}}` and `{name|"fallback"}` in a reply. Any other braces are text."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any
from urllib.parse import quote

NAME = r"[^\W\d]\w*(?:[.-]\w+)*"
# The quotes keep `{start|stop}` text.
PLACEHOLDER = re.compile(rf'\{{\{{ ?({NAME}) ?\}}\}}|\{{({NAME})(?:\|"[^"]{{0,200}}")?\}}')
AGENT_NAME = "agent_name"  # the variable that holds it

# What follows an address's host. A value before that is a host, or a whole address itself.
_IN_ADDRESS = re.compile(
    r"(?:(?:://|www\.)[\w.:@-]{0,255}+[/?#]|\?\w{1,100}+=)([\w.~%/?#&=+:@,;-]*+)", re.ASCII
)
_DEEPEST = 10
_LONGEST_PATH = 1000  # far past what a name may have, and it keeps the work linear


def names_in(text: str) -> list[str]:
    return [match[1] or match[2] for match in PLACEHOLDER.finditer(text)]


def placeholder(name: str, fallback: str | None = None) -> str:
    if fallback is None:
        return f"{{{name}}}"
    return '{{{}|"{}"}}'.format(name, fallback.replace('"', "'"))


def fill_in(text: str, value_of: Callable[[str], str | None]) -> tuple[str, list[str]]:
    """The text, and the names that have no value. One pass, so no value is read as a name."""
    missing: dict[str, None] = {}
    encoded = _places_in_addresses(text)
    pieces: list[str] = []
    end = 0
    for match in PLACEHOLDER.finditer(text):
        name = match[1] or match[2]
        before = text[end : match.start()]
        end = match.end()
        value = value_of(name)
        if value is None and match[0].endswith('"}'):
            value = match[0].removeprefix(f'{{{name}|"').removesuffix('"}')  # the fallback
            if not value and not text[end : end + 1].isalnum():
                before = before.removesuffix(" ")  # "Hello," and not "Hello ,"
        if value is None:
            missing[name] = None
            value = match[0]
        elif match.start() in encoded:
            value = quote(value, safe="", errors="ignore")
        pieces += before, value
    return "".join(pieces) + text[end:], list(missing)


def _places_in_addresses(text: str) -> set[int]:
    """The offsets within a URL's path or query, where a value must be percent-encoded."""
    if "/" not in text and "=" not in text:
        return set()
    masked = PLACEHOLDER.sub(lambda match: "x" * len(match[0]), text)
    places: set[int] = set()
    for found in _IN_ADDRESS.finditer(masked):
        places.update(range(found.start(1), found.end(1)))
    return places


def flattened(variables: Mapping[Any, Any], most: int) -> dict[str, Any]:
    """Nested values under dotted names. It stops at one more than `most`."""
    return dict(islice(_leaves(variables, "", _DEEPEST), most + 1))


def _leaves(values: Mapping[Any, Any] | list[Any], path: str, depth: int) -> Iterator[Any]:
    for key, value in enumerate(values) if isinstance(values, list) else values.items():
        if not isinstance(value, dict | list) or not depth:
            # Apps pass on their desk's whole objects, in which most fields are null.
            if value is not None or not path:
                yield f"{path}{key}", value
        else:
            yield from _leaves(value, f"{path}{key}."[:_LONGEST_PATH], depth - 1)
