"""The ways in which agents write a field's value. A build learns which one each reply uses.

Babel is imported only once a value needs it, since it takes a few megabytes.
"""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from rejoinder.text.currencies import has_sign, minor_digits
from rejoinder.text.names import parts_of_name

NUMBER = re.compile(r"-?\d{1,15}(?:\.\d{1,6})?")
_NUMBER_IN_TEXT = re.compile(r"\d+(?:[.,:]\d+)*")
MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[T ].{5,30})?")
_CLOCK = re.compile(
    r"(?:\d{4}-\d\d-\d\d[T ])?(?P<clock>\d\d:\d\d(?::\d\d)?)(?:[.,]\d+)? ?"
    r"(?:(?P<name>Z|[A-Z]{3,5})|(?P<hours>[+-]\d\d):?(?P<minutes>\d\d)?(?:\[[\w/+-]+\])?)?"
)
_FULL_NAME = re.compile(r"[^\W\d]+\.?(?:(?:,? |['-])[^\W\d]+\.?){1,4}")
_BARE_CLOCK = "h:mm"
_ORDINALS = {"one": "st", "two": "nd", "few": "rd", "other": "th"}


class Style(NamedTuple):
    language: str = "en"
    currency: str = ""  # the record's, as an ISO code


# None where the value is not of the right sort.
Format = Callable[[str, Style], str | None]


def _number(grouping: str, places: int, if_whole: int, in_minor_units: bool = False) -> Format:
    """With at least so many decimal places. No digit is ever rounded away."""

    def write(value: str, style: Style) -> str | None:
        if not NUMBER.fullmatch(value):
            return None
        shift = minor_digits(style.currency) if in_minor_units else 0
        number = Decimal(value).scaleb(-shift).normalize()
        own = len(f"{number:f}".partition(".")[2])
        spec = f"{grouping}.{max(own, places) if own else if_whole}f"
        text = format(number, ",f" if in_minor_units and not shift else spec)
        return text if style.language == "en" else text.translate(_separators(style.language))

    return write


def _with_point(plain: Format) -> Format:
    """A language's regions differ: 1.234,50 in Spain is 1,234.50 in Mexico. The logs show which."""

    def write(value: str, style: Style) -> str | None:
        return None if style.language == "en" else plain(value, style._replace(language="en"))

    return write


def _separators(language: str) -> dict[int, str]:
    from babel.numbers import get_decimal_symbol, get_group_symbol

    return {ord("."): get_decimal_symbol(language), ord(","): get_group_symbol(language)}


def _has_hour_24(value: str) -> bool:
    """Python reads it only from 3.14 on, which a browser has, and all edges must agree."""
    clock = value[11:] if MOMENT.fullmatch(value) else value
    return clock.startswith("24")


def _date(pattern: str) -> Format:
    """A pattern that starts with `~` names the parts, and the language puts them in order."""

    def write(value: str, style: Style) -> str | None:
        try:
            moment = datetime.fromisoformat(value) if MOMENT.fullmatch(value) else None
        except ValueError:
            return None
        if moment is None or _has_hour_24(value):
            return None
        from babel import Locale, dates

        if pattern[0] == "~":
            return dates.format_skeleton(pattern[1:], moment.date(), locale=style.language)
        ending = _ORDINALS[Locale("en").ordinal_form(moment.day)]
        return dates.format_date(moment, pattern.replace("#", f"'{ending}'"), style.language)

    return write


def _time(pattern: str, on_the_hour: str = "", case: Callable[[str], str] = str) -> Format:
    """A time keeps its zone, as nothing says which one the customer is in."""

    def write(value: str, style: Style) -> str | None:
        found = _CLOCK.fullmatch(value)
        if found is None:
            return None
        try:
            moment = time.fromisoformat(found["clock"])
        except ValueError:
            return None
        zone = _zone(found)
        if zone and pattern == _BARE_CLOCK:
            return None  # The zone would come between the time and the reply's own "pm".
        from babel.dates import format_time

        if _has_hour_24(value):
            return None
        own = on_the_hour if on_the_hour and not moment.minute else pattern
        clock = case(format_time(moment, own, locale=style.language))
        return f"{clock} {zone}" if zone else clock

    return write


def _zone(found: re.Match[str]) -> str:
    if found["name"]:
        return "UTC" if found["name"] == "Z" else found["name"]
    if not found["hours"]:
        return ""
    hours = int(found["hours"])
    minutes = int(found["minutes"] or 0)
    if minutes:
        return f"UTC{hours:+}:{minutes:02}"
    return f"UTC{hours:+}" if hours else "UTC"


def _name(part: int) -> Format:
    def write(value: str, _: Style) -> str | None:
        is_full_name = value.istitle() and " " in value and _FULL_NAME.fullmatch(value)
        return parts_of_name(value)[part] if is_full_name else None

    return write


def _only_number(value: str, _: Style) -> str | None:
    numbers: list[str] = _NUMBER_IN_TEXT.findall(value)
    is_alone = len(numbers) == 1 and numbers[0] in value.replace(". ", " ").rstrip(".").split()
    return numbers[0] if is_alone else None


_NUMBERS = {
    "decimals": _number("", 2, if_whole=2),
    "trimmed": _number("", 0, if_whole=0),
    "grouped": _number(",", 2, if_whole=0),
    "grouped_decimals": _number(",", 2, if_whole=2),
    "from_cents": _number("", 2, if_whole=2, in_minor_units=True),
    "grouped_from_cents": _number(",", 2, if_whole=2, in_minor_units=True),
}
# Releases store these names. The plainest come first, as they win a tie.
FORMATS: dict[str, Format] = {
    "": lambda value, _: value,
    "lower": lambda value, _: value.lower().replace("_", " "),
    "capitalised": lambda value, _: value.replace("_", " ").capitalize(),
    "first": _name(0),
    "last": _name(-1),
    "number": _only_number,
    **_NUMBERS,
    **{f"{name}_with_point": _with_point(plain) for name, plain in _NUMBERS.items()},
    "weekday": _date("EEEE"),
    "date": _date("yyyy-MM-dd"),
    "day_month": _date("d MMMM"),
    "month_day": _date("MMMM d"),
    "month_ordinal": _date("MMMM d#"),
    "ordinal_month": _date("d# MMMM"),
    "ordinal_of_month": _date("d# 'of' MMMM"),
    "day_month_year": _date("d MMMM y"),
    "month_day_year": _date("MMMM d, y"),
    "dmy": _date("dd/MM/y"),
    "mdy": _date("MM/dd/y"),
    "dotted_date": _date("dd.MM.y"),
    "local_day": _date("~MMMMd"),
    "local_date": _date("~yMMMMd"),
    "time": _time("HH:mm"),
    "clock": _time("h:mm a", "h a", str.lower),
    "capital_clock": _time("h:mm a", "h a"),
    "full_clock": _time("h:mm a"),
    "bare_clock": _time(_BARE_CLOCK),
}


@lru_cache(maxsize=4096)
def written(value: str, form: str, style: Style) -> str | None:
    return FORMATS[form](value, style)


def spellings(value: str, style: Style) -> Iterator[tuple[str, str]]:
    """Each format that suits a value, with what it gives, or what an agent may have typed."""
    found = _CLOCK.fullmatch(value)
    zone = _zone(found) if found else ""
    for form, write in FORMATS.items():
        if text := write(value, style):
            yield form, text
            if zone and text.endswith(f" {zone}"):
                yield form, text.removesuffix(f" {zone}")


def is_sign_of(sign: str, style: Style) -> bool:
    """Whether an amount in this currency may be written with this sign."""
    return has_sign(style.currency, sign, style.language)
