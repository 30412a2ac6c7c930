"""Shows a cell's number as Excel does, by calling xlfmt on a format that avoids its faults."""

import re
from functools import lru_cache

from xlfmt import format_value  # type: ignore[import-untyped]

from rejoinder_build.readers.tabular.tables import UNSHOWN

ISO_DATE = "yyyy-mm-dd"
ISO_TIME = "hh:mm"
# Excel shows the built-in formats with these ids in the reader's own language, so ISO's stand in.
LOCAL_FORMATS = {
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 55), 57, 58), ISO_DATE),
    **dict.fromkeys((32, 34, 55), ISO_TIME),
    **dict.fromkeys((33, 35, 56), f"{ISO_TIME}:ss"),
    22: f"{ISO_DATE} {ISO_TIME}",
}

_MINUTE = 60
_HOUR = 3600
_DAY = 24 * _HOUR
# Splitting a format at these leaves its codes at the even positions.
_LITERAL = re.compile(r'("[^"]*"|\\.|[_*].|\[[^]]*])')
_LANGUAGE = re.compile(r"\[\$-([^]]*)]")
_ENGLISH = re.compile(r"[\da-f]{0,2}09|f[48]00|en\b.*|x-sys.*", re.IGNORECASE)
_IMPERIAL_OR_CHINESE = re.compile(r"g|e|aaa|上午|bb")
_GENERAL = re.compile("general", re.IGNORECASE)
_FULL_STOP = re.compile(r"(?<!s)\.|\.(?!0)", re.IGNORECASE)


def display(number: float, number_format: str, date1904: bool) -> str:
    # At Excel's precision 0.1 + 0.2 is 0.3.
    plain = f"{number:.15g}" if isinstance(number, float) else str(number)
    if number_format in ("General", "@"):
        return plain
    safe_format = _for_xlfmt(number_format, decimals=len(plain.partition(".")[2]))
    try:
        shown = format_value(_truncated(float(plain), safe_format), safe_format, date1904)
    except (ValueError, ArithmeticError):
        return UNSHOWN
    return UNSHOWN if shown.startswith("###") else " ".join(shown.split())


def _truncated(days: float, number_format: str) -> float:
    """Cuts a time to its format's last unit. Excel shows 09:05:40 as 09:05, and xlfmt as 09:06."""
    elapsed_units = re.findall(r"\[[hms]+]", number_format)
    codes = "".join(elapsed_units + _LITERAL.split(number_format)[::2]).lower()
    if "s" in codes or not re.search("[hm]", codes):
        return days
    has_minutes = "m" in codes.replace("am/pm", "")
    step = _MINUTE if has_minutes else _HOUR
    seconds = round(days * _DAY)
    return seconds // step * step / _DAY


@lru_cache(maxsize=1024)
def _for_xlfmt(number_format: str, decimals: int) -> str:
    """The same format, without what xlfmt gets wrong."""
    # xlfmt takes the mark of a language for a dollar sign, and writes only English.
    is_foreign = not all(map(_ENGLISH.fullmatch, _LANGUAGE.findall(number_format)))
    parts = _LITERAL.split(_LANGUAGE.sub("", number_format))
    # It cuts `General` to the width of a column, so that 1234567890123 is 1.23457E+12.
    all_digits = f"{0:.{decimals}f}"
    codes = [_GENERAL.sub(all_digits, code) for code in parts[::2]]
    letters = "".join(codes).lower()
    if not re.search("[ymdhs]|aaa", letters):
        # It drops the unit after a number that turns out to need no decimals.
        codes = [code.replace(".#", ".0") for code in codes]
    elif _IMPERIAL_OR_CHINESE.search(letters) or (is_foreign and re.search("mmm|ddd", letters)):
        return _iso_format(letters)
    else:
        # It drops the full stops of 14.03.2025.
        codes = [_FULL_STOP.sub(r"\\.", code) for code in codes]
    parts[::2] = codes
    return "".join(parts)


def _iso_format(codes: str) -> str:
    """The ISO format that shows a date, a time or both, as these codes do."""
    if "h" not in codes:
        return ISO_DATE
    has_date = re.search("[yde]|aaa", codes)
    return f"{ISO_DATE} {ISO_TIME}" if has_date else ISO_TIME
