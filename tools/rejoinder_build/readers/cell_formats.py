"""A cell's value as Excel shows it in English, for the number formats in everyday use."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext

# Quoted text, an escape, a currency, then what shows nothing: a colour or locale, and padding.
_LITERAL = r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^]-]*)[^]]*]|\[[^]]*]|[_*].'
_NUMBER_PART = re.compile(rf"{_LITERAL}|(?P<code>[#0][#0,]*(?:\.[#0]+)?)")
_DATE_PART = re.compile(rf"{_LITERAL}|(?P<code>am/pm|y+|m+|d+|h+|s+)", re.IGNORECASE)
# Excel shows these in each reader's own order of day and month. ISO is clear to all of them.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_DATE_CODES = {
    "yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "m": "%m",
    "dddd": "%A", "ddd": "%a", "dd": "%d", "d": "%d", "ss": "%S", "s": "%S", "am/pm": "%p",
}  # fmt: skip


def display(value: object, number_format: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, number_format)
        case date() | time():
            return _moment(value, _LOCAL_DATES.get(number_format, number_format).split(";")[0])
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            clock = f"{minutes // 60}:{minutes % 60:02}"
            return f"{clock}:{seconds:02}" if "s" in number_format else clock
        case _:
            return str(value)


def _literal(part: re.Match[str]) -> str:
    return part["quoted"] or part["escaped"] or part["currency"] or ""


def _number(value: float, number_format: str) -> str:
    plain = f"{value:.15g}" if isinstance(value, float) else str(value)
    sections = number_format.split(";")
    has_own_sign = value < 0 and len(sections) > 1
    pattern = sections[1] if has_own_sign else sections[0]
    codes = [part["code"] for part in _NUMBER_PART.finditer(pattern) if part["code"]]
    symbols = _NUMBER_PART.sub("", pattern)
    if len(codes) != 1 or "?" in symbols:  # General, fractions, exponents and telephone numbers.
        return plain

    whole, _, fraction = codes[0].partition(".")
    amount = abs(Decimal(plain)) * (100 if "%" in symbols else 1)
    with localcontext(rounding=ROUND_HALF_UP):
        digits = f"{amount:{',' if ',' in whole else ''}.{len(fraction)}f}"
    before, _, after = digits.partition(".")
    after = after.rstrip("0").ljust(fraction.count("0"), "0")
    digits = before.zfill(whole.count("0")) + (f".{after}" if after else "")
    sign = "-" if value < 0 and not has_own_sign else ""
    return sign + _NUMBER_PART.sub(lambda part: digits if part["code"] else _literal(part), pattern)


def _moment(value: date | time, pattern: str) -> str:
    moment = datetime.combine(date.min, value) if isinstance(value, time) else value

    def render(part: re.Match[str]) -> str:
        if not part["code"]:
            return _literal(part)
        code = part["code"].lower()
        neighbours = pattern[: part.start()].rstrip("\\")[-1:] + pattern[part.end() :][:1]
        if code in ("m", "mm") and ":" in neighbours:
            directive = "%M"
        elif code in ("h", "hh"):
            directive = "%I" if "am/pm" in pattern.lower() else "%H"
        else:
            directive = _DATE_CODES.get(code, code)
        shown = moment.strftime(directive)
        return shown.removeprefix("0") if len(code) == 1 else shown

    return _DATE_PART.sub(render, pattern)
