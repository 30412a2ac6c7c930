"""The values of a JSON or JSON Lines file, each with its line."""

import json
import re
from collections.abc import Iterable, Iterator

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine
from rejoinder_build.readers.files import InputFile, mend_surrogates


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


def value_in(given: object) -> object:
    """What a string holds, if that is JSON."""
    try:
        return _DECODER.decode(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        return None


def read_records(file: InputFile) -> Iterator[tuple[object, FileLine]]:
    opening, second, *_ = (*(line.strip() for line in file.first_lines(2)), "", "")
    has_list_a_line = opening.startswith("[") and opening.endswith("]") and second.startswith("[")
    if has_list_a_line or (file.suffix != ".json" and opening != "{" and opening[:1] != "["):
        for line, source in file.lines():
            yield from _values(line, source)
        return
    text = file.text().rstrip()
    if opening.startswith("["):
        if not text.endswith("]"):
            end = FileLine(file.name, text.count("\n") + 1)
            raise InputError(f"{end}: not valid JSON (the file ends before its list is closed)")
        # Without its brackets the list is read item by item, and so each item's line is known.
        text = text.replace("[", "", 1).removesuffix("]")
    yield from _values(text, FileLine(file.name, 1))


def sole_list(record: object) -> str | None:
    """The key of its one list of objects, if that is all that it has."""
    fields = record.items() if isinstance(record, dict) else ()
    keys = [
        key
        for key, value in fields
        if isinstance(value, list) and value and isinstance(value[0], dict | list)
    ]
    return keys[0] if len(keys) == 1 else None


def items_under(
    key: str, records: Iterable[tuple[object, FileLine]]
) -> Iterator[tuple[object, FileLine]]:
    for record, source in records:
        if not isinstance(record, dict) or not isinstance(record.get(key), list):
            raise InputError(f"{source}: expected an object with a {key[:40]!r} list, as above")
        yield from ((item, source) for item in record[key])


def _values(text: str, start: FileLine) -> Iterator[tuple[object, FileLine]]:
    """The values that follow one another in the text, each with the line that it starts on."""
    source, counted, end = start, 0, 0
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
