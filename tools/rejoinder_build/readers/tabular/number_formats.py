"""A cell's number as Excel shows it. xlfmt does the work, on a format that is spelt out for it."""

import re
from functools import lru_cache

from xlfmt import format_value  # type: ignore[import-untyped]

from rejoinder_build.readers.tabular.tables import UNSHOWN

ISO_DATE, ISO_TIME = "yyyy-mm-dd", "hh:mm"
# Excel shows these in each reader's own language and order. ISO is clear to all of them.
LOCAL_FORMATS = {
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 55), 57, 58), ISO_DATE),
    **dict.fromkeys((32, 34, 55), ISO_TIME),
    **dict.fromkeys((33, 35, 56), f"{ISO_TIME}:ss"),
    22: f"{ISO_DATE} {ISO_TIME}",
}

_DAY = 24 * 3600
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
    spelt_out = _spelt_out(number_format, decimals=len(plain.partition(".")[2]))
    try:
        shown = format_value(_truncated(float(plain), spelt_out), spelt_out, date1904)
    except (ValueError, ArithmeticError):
        return UNSHOWN
    return UNSHOWN if shown.startswith("###") else " ".join(shown.split())


def _truncated(days: float, number_format: str) -> float:
    """Excel shows 09:05:40 as 09:05, where xlfmt would round it up."""
    codes = "".join(re.findall(r"\[[hms]+]", number_format) + _LITERAL.split(number_format)[::2])
    if "s" in codes.lower() or not re.search("[hm]", codes, re.IGNORECASE):
        return days
    step = 60 if "m" in codes.lower().replace("am/pm", "") else 3600
    return round(days * _DAY) // step * step / _DAY


@lru_cache(maxsize=1024)
def _spelt_out(number_format: str, decimals: int) -> str:
    """The same format, without what xlfmt gets wrong."""
    # It takes the mark of a language for a dollar sign, and writes only English.
    is_foreign = not all(map(_ENGLISH.fullmatch, _LANGUAGE.findall(number_format)))
    parts = _LITERAL.split(_LANGUAGE.sub("", number_format))
    # It cuts `General` to the width of a column, so that 1234567890123 is 1.23457E+12.
    parts[::2] = [_GENERAL.sub(f"{0:.{decimals}f}", code) for code in parts[::2]]
    codes = "".join(parts[::2]).lower()
    if not re.search("[ymdhs]|aaa", codes):
        # It drops the unit after a number that turns out to need no decimals.
        parts[::2] = [code.replace(".#", ".0") for code in parts[::2]]
    elif _IMPERIAL_OR_CHINESE.search(codes) or (is_foreign and re.search("mmm|ddd", codes)):
        shown = ((ISO_DATE, "[yde]|aaa"), (ISO_TIME, "h"))
        return " ".join(iso for iso, pattern in shown if re.search(pattern, codes)) or ISO_DATE
    else:
        # It drops the full stops of 14.03.2025.
        parts[::2] = [_FULL_STOP.sub(r"\\.", code) for code in parts[::2]]
    return "".join(parts)
