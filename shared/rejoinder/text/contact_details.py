"""E-mail addresses, and phone and card numbers, however they are written."""

import re

from rejoinder.text.normalising import normalise

_SHAPES = {
    "e-mail address": re.compile(
        r"\w@\w|\w ?(@|[(\[]at[)\]]) ?[\w-]+ ?([.。]|[(\[]?dot[)\]]?) ?[a-z]{2}"
        r"|\w at [\w-]+ dot [a-z]{2}"
    ),
    "card number": re.compile(r"\d([ .-]{0,3}\d){12}|[*x•]{4}[ -]?\d{4}"),
    "phone number": re.compile(r"\d([ ./()‐-―-]{0,3}\d){6}|\b1-8\d\d-[a-z\d-]{7}"),
}
# Runs of digits that would otherwise pass for phone numbers.
_DATE_OR_HOURS = re.compile(
    r"(?<![\d./-])((19|20)\d\d[./-][01]?\d[./-][0-3]?\d|[0-3]?\d[./-][0-3]?\d[./-](19|20)\d\d"
    r"|[0-2]?\d[.:][0-5]\d ?[-–] ?[0-2]?\d[.:][0-5]\d)(?![ ./-]?\d)"
)
_SPELT_DIGIT = re.compile(
    r"\b(?:zero|oh|one|two|three|four|five|six|seven|eight|nine)\b,?|[〇零一幺二三四五六七八九]"
)


def contact_detail(text: str) -> str | None:
    """The kind of contact or card detail that this has. No frequency makes one safe."""
    in_digits = _DATE_OR_HOURS.sub("date", _SPELT_DIGIT.sub("0", normalise(text)))
    return next((shape for shape, pattern in _SHAPES.items() if pattern.search(in_digits)), None)
