"""The ways in which agents write a field's value. A build learns which one each reply uses."""

import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal

_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d{1,6})?")
_FULL_NAME = re.compile(r"[^\W\d]+(?:[ '-][^\W\d]+){1,3}")

# None where the value is not of the right sort.
Format = Callable[[str], str | None]


def _number(layout: str, scale: int = 1) -> Format:
    def write(value: str) -> str | None:
        return format(Decimal(value) / scale, layout) if _PLAIN_NUMBER.fullmatch(value) else None

    return write


def _date(layout: str) -> Format:
    def write(value: str) -> str | None:
        try:
            moment = datetime.fromisoformat(value) if value[4:5] == "-" else None
        except ValueError:
            return None
        if moment is None or ("%H" in layout and ":" not in value):
            return None
        return moment.strftime(layout.replace("%-d", str(moment.day)))

    return write


def _name(part: int) -> Format:
    def write(value: str) -> str | None:
        is_name = " " in value and value.istitle() and _FULL_NAME.fullmatch(value)
        return value.split()[part] if is_name else None

    return write


def _only_number(value: str) -> str | None:
    numbers: list[str] = _NUMBER.findall(value)
    return numbers[0] if len(numbers) == 1 and numbers[0] in value.split() else None


_DATES = {
    "weekday": "%A",
    "date": "%Y-%m-%d",
    "time": "%H:%M",
    "day_month": "%-d %B",
    "month_day": "%B %-d",
    "day_month_year": "%-d %B %Y",
    "month_day_year": "%B %-d, %Y",
    "dmy": "%d/%m/%Y",
    "mdy": "%m/%d/%Y",
    "dotted_date": "%d.%m.%Y",
}

# Releases store these names. The plainest come first, as they win a tie.
FORMATS: dict[str, Format] = {
    "": lambda value: value,
    "lower": lambda value: value.lower().replace("_", " "),
    "capitalised": lambda value: value.replace("_", " ").capitalize(),
    "first": _name(0),
    "last": _name(-1),
    "number": _only_number,
    "decimals": _number(".2f"),
    "grouped": _number(",f"),
    "grouped_decimals": _number(",.2f"),
    "from_cents": _number(".2f", scale=100),
    **{name: _date(layout) for name, layout in _DATES.items()},
}
