"""An approved answer as its desk saved it, turned into one that can be sent from here."""

import re
from urllib.parse import unquote

from rejoinder.text.placeholders import NAME, PLACEHOLDER, placeholder
from rejoinder_build.readers.reply_markup import html_to_reply

# An answer about HTML names its tags between spaces, and one in HTML has them against its words.
_HTML = re.compile(
    r"^<(?:p|div|[ou]l|h\d|span|table|html|body)[ >]|<a [^<>]{0,500}href=|<img [^<>]{0,500}src="
    r"|[^\s\"'(]<(?:br ?/?|/(?:p|div|li|h\d|td))>|<br ?/?>[\w\n<]",
    re.IGNORECASE,
)
_CODE = re.compile(r"(```.*?```|`[^`\n]*+`)", re.DOTALL)
_ESCAPED_VARIABLE = re.compile(r"%7B%7B[\w.%-]{1,100}?%7D%7D", re.IGNORECASE)

# The brackets of each desk's variables. Whatever is inside is a variable, or else logic.
_BRACKETS = (
    r"\{\{\{?-?\s*+((?:[^\W\d]|[#/])[^{}]{0,300}?)-?\}\}\}?",  # Zendesk, Chatwoot, Intercom
    r"\{%-?\s*+([^\W\d][^{}]{0,300}?)-?%\}",  # Help Scout, FreeScout, and Liquid's tags
    # Zammad. Its variables have these roots, and "#{order}" is a placeholder after a "#".
    r"#\{\s*+((?:\w++\(|(?:ticket|user|config|article|recipient|organization)\.)[^{}]{1,300})\}",
    r"(?<![\d}])%\{(\w++\.[\w.]{1,100}+|signature|url)\}",  # osTicket
)
_BRACKETED = re.compile("|".join(_BRACKETS))
_QUOTED = r"""["“„]([^"“”]{0,200})["“”]|['‘](.{0,200}?)['’]"""
_FALLBACK = (
    rf"\|\|?\s*+(?:(?:default|fallback)\s*+:\s*+)?(?:{_QUOTED})|,\s*+fallback\s*+=(.{{0,200}})"
)
# A value is sent as the app gives it, which is all that these ask for, or nearly.
_HARMLESS = r"(?:\s*+\|\s*+(?:capitalize|strip|escape|url_encode)\b)*+"
_VARIABLE = re.compile(rf"({NAME}(?: \w++){{0,5}}){_HARMLESS}\s*+(?:{_FALLBACK})?{_HARMLESS}", re.S)
_INDEX = re.compile(r"""\[['"]?([\w -]++)['"]?]""")
_KEYWORD = re.compile(
    r"(?:els(?:e|if)|(?:end)?(?:if|unless|case|for|capture|comment|raw)|when|assign|include|render)"
    r"(?: |$)"
)


class LogicError(ValueError):
    """Its argument is the first piece of a template language that is more than a variable."""


def as_sendable(text: str) -> str:
    """Code between backticks is what the answer says, so it stays."""
    if "<" in text and _HTML.search(_CODE.sub("", text)):
        text = html_to_reply(text)
        text = _ESCAPED_VARIABLE.sub(lambda variable: unquote(variable[0]), text)
    if "{" not in text:
        return text
    pieces = _CODE.split(text)
    pieces[::2] = (_BRACKETED.sub(_as_placeholder, piece) for piece in pieces[::2])
    return "".join(pieces)


def _as_placeholder(bracketed: re.Match[str]) -> str:
    inside = bracketed[bracketed.lastindex or 0].strip()
    variable = _VARIABLE.fullmatch(_INDEX.sub(r".\1", inside))
    if not variable or _KEYWORD.match(inside):
        raise LogicError(bracketed[0])
    if PLACEHOLDER.fullmatch(bracketed[0]):
        return bracketed[0]  # An answer's id comes from its text, so this must not change it.
    name, *fallbacks = variable.groups()
    fallback = next((each.strip() for each in fallbacks if each is not None), None)
    return placeholder(name.replace(" ", "_"), fallback)
