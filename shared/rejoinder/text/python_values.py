"""JSON from a value that Python printed, as OpenAI's Agents SDK passes on a tool's result.

It is translated token by token and never evaluated, so 12.50 stays 12.50 and the time is linear.
"""

import json
import re
from datetime import date, datetime

from pydantic_core import from_json

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMBER = r"-?\d++(?:\.\d++)?(?:e[+-]?\d++)?"
_ZONE = r"(?:[^()]|\((?:[^()]|\([^()]*+\))*+\))++"  # with brackets up to two deep
_TOKEN = re.compile(
    rf"""\s*+(?:
        (?P<string>{_STRING})
      | (?P<number>{_NUMBER})
      | (?P<constant>True|False|None|nan)\b
      | (?:Decimal|UUID)\((?P<wrapped>{_STRING})\)
      | <[\w.]++:\ (?P<member>{_STRING}|{_NUMBER})>  # of an enum
      | datetime\.(?P<moment>date(?:time)?\([\d, ]++(?:tzinfo={_ZONE})?\))
      | (?P<instance>\w++\()(?=\w++=)  # a dataclass or a pydantic model
      | (?P<field>\w++)=
      | (?P<mark>[][{{}}():,])
    )""",
    re.VERBOSE,
)
# A dict or a list, an instance, or a pydantic model's bare fields, of which one is text.
_OPENING = re.compile(r"""[\[({]|\w++\(\w++=|(?P<fields>\w++=(?=[^'"]{0,200}+['"]))""")
_ESCAPE = re.compile(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}|[\\'nrt])")
_CONSTANTS = {"True": "true", "False": "false", "None": "null", "nan": "null"}
_BRACKETS = {"{": ("{", "}"), "[": ("[", "]"), "(": ("[", "]")}
_UTC = ("datetime.timezone.utc", "TzInfo(UTC)", "TzInfo(0)")


def as_json_if_printed(text: str) -> str:
    """Any other text comes back as it is. So does a value that was cut off."""
    opening = _OPENING.match(text)
    if not opening or text.startswith('{"') or _is_json(text):
        return text
    try:
        translated = _translate(f"Model({text})" if opening["fields"] else text.rstrip())
    except (ValueError, IndexError, TypeError, OverflowError):
        return text
    return translated if _is_json(translated) else text


def _is_json(text: str) -> bool:
    try:
        from_json(text)
    except ValueError:
        return False
    return True


def _translate(text: str) -> str:
    pieces: list[str] = []
    closers: list[str] = []
    position = 0
    while position < len(text):
        token = _TOKEN.match(text, position)
        if token is None or token.lastgroup is None:
            raise ValueError("not a printed value")
        position = token.end()
        kind = token.lastgroup
        written = token[kind]
        if kind == "instance" or (kind == "mark" and written in _BRACKETS):
            opener, closer = _BRACKETS["{" if kind == "instance" else written]
            pieces.append(opener)
            closers.append(closer)
        elif kind == "mark" and written in ")]}":
            if pieces[-1] == ",":  # a tuple of one
                pieces.pop()
            pieces.append(closers.pop())
        elif kind == "field":
            if pieces[-1] not in ("{", ","):  # pydantic parts its fields by spaces
                pieces.append(",")
            pieces += json.dumps(written), ":"
        elif written == ":" and kind == "mark" and not pieces[-1].startswith('"'):
            pieces[-1:] = json.dumps(pieces[-1]), ":"  # a key that is a number
        else:
            pieces.append(written if kind == "mark" else _value(kind, written))
    return "".join(pieces)


def _value(kind: str, written: str) -> str:
    if kind == "constant":
        return _CONSTANTS[written]
    if kind == "moment":
        return json.dumps(_moment(written))
    if written[0] not in "'\"":
        return written
    text = written[1:-1]
    if "\\" in text:
        text = _ESCAPE.sub(_unescaped, text)
    return json.dumps(text, ensure_ascii=False)


def _unescaped(escape: re.Match[str]) -> str:
    return escape[0].encode().decode("unicode_escape")


def _moment(written: str) -> str | None:
    """None for a time in a zone other than UTC, which must not pass for one in no zone."""
    numbers, _, zone = written.removesuffix(")").partition("tzinfo=")
    year, month, day, *clock = map(int, re.findall(r"\d+", numbers))
    if not clock:
        return date(year, month, day).isoformat()
    hour, minute, second, *_ = *clock, 0, 0
    local = datetime(year, month, day, hour, minute, second).isoformat()
    if not zone:
        return local
    return f"{local}Z" if zone in _UTC else None
