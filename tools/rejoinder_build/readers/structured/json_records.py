"""The values of a JSON or JSON Lines file, each with its line."""

import json
import re
from collections.abc import Iterable, Iterator

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine
from rejoinder_build.readers.errors import quoted
from rejoinder_build.readers.files import InputFile, mend_surrogates

Record = tuple[object, FileLine]


class _Decimal(float):
    """A number that remembers how it was written: a price of 19.90 is not 19.9."""

    def __init__(self, written: str) -> None:
        self.written = written


_DECODER = json.JSONDecoder(parse_float=_Decimal)
_SEPARATOR = re.compile(r"[\s,]*")


def as_text(value: object) -> str | None:
    """Text, a number or a truth value as the file has it. None for a list or an object."""
    match value:
        case None:
            return ""
        case str():
            return mend_surrogates(value).strip()
        case _Decimal():
            return value.written
        case int() | float():
            return json.dumps(value)
    return None


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def value_in(given: object) -> object:
    """The JSON value in a string, or None if it has none. Anything else is returned as it is."""
    try:
        return _DECODER.decode(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        return None


def read_records(file: InputFile) -> Iterator[Record]:
    """The items of a file that is one list, or else the values that follow one another in it."""
    if _has_a_value_a_line(file):
        for line, source in file.lines():
            yield from _values(line, source)
        return
    text = file.text().rstrip()
    if file.first_line().strip().startswith("["):
        if not text.endswith("]"):
            end = FileLine(file.name, text.count("\n") + 1)
            raise InputError(f"{end}: not valid JSON (the file ends before its list is closed)")
        # Without its brackets the list is read item by item, and so each item's line is known.
        text = text.replace("[", "", 1).removesuffix("]")
    yield from _values(text, FileLine(file.name, 1))


def _has_a_value_a_line(file: InputFile) -> bool:
    """Whether the file is JSON Lines. Its content counts for more than its extension."""
    lines = [line.strip() for line in file.first_lines(2)]
    first = lines[0] if lines else ""
    if first.startswith("["):
        return first.endswith("]") and len(lines) > 1 and lines[1].startswith("[")
    return file.suffix != ".json" and first != "{"


def sole_list(record: object) -> str | None:
    """The key of an object's list of objects or lists, if it has exactly one."""
    if not isinstance(record, dict):
        return None
    keys = [key for key, value in record.items() if _is_list_of_records(value)]
    return keys[0] if len(keys) == 1 else None


def _is_list_of_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def items_under(key: str, records: Iterable[Record]) -> Iterator[Record]:
    for record, source in records:
        if not isinstance(record, dict) or not isinstance(record.get(key), list):
            raise InputError(f"{source}: expected an object with a {quoted(key)} list, as above")
        for item in record[key]:
            yield item, source


def _values(text: str, start: FileLine) -> Iterator[Record]:
    """The values that follow one another in the text, each with the line that it starts on."""
    source = start
    counted = 0  # Line breaks have been counted up to here.
    end = 0
    while (gap := _SEPARATOR.match(text, end)) and gap.end() < len(text):
        source = FileLine(start.file, source.line + text.count("\n", counted, gap.end()))
        counted = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            source = FileLine(start.file, start.line + error.lineno - 1)
            cause = f"{error.msg}: column {error.colno}"
            raise InputError(f"{source}: not valid JSON ({cause})") from error
        except ValueError as error:
            raise InputError(f"{source}: a number has too many digits") from error
        except RecursionError as error:
            raise InputError(f"{source}: the JSON is nested too deeply") from error
        yield value, source
