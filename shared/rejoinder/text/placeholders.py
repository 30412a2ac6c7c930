"""`{name}` and `{{name}}` in a reply. Any other braces are text."""

import re
from collections.abc import Callable

_NAME = r"[^\W\d]\w*(?:[.-]\w+)*"
PLACEHOLDER = re.compile(rf"\{{\{{ ?({_NAME}) ?\}}\}}|\{{({_NAME})\}}")


def names_in(text: str) -> list[str]:
    return [match[1] or match[2] for match in PLACEHOLDER.finditer(text)]


def fill_in(text: str, value_of: Callable[[str], str | None]) -> tuple[str, list[str]]:
    """The text, and the names that have no value. One pass, so no value is read as a name."""
    missing: dict[str, None] = {}

    def replace(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if (value := value_of(name)) is None:
            missing[name] = None
        return match[0] if value is None else value

    return PLACEHOLDER.sub(replace, text), list(missing)
