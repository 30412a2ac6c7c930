"""Converts an approved answer from its desk's markup to text with this program's placeholders.

HTML becomes text, and a desk's variable becomes a placeholder of the same name, with its fallback:
`{{contact.first_name || 'there'}}` gives `{contact.first_name|"there"}`. A template's logic is
never run, so a macro with a tag, a function or a filter such as `date` raises `LogicError`. What
is between backticks stays as written.
"""

import re
from html import escape
from urllib.parse import unquote

from rejoinder.text.normalising import reply_id
from rejoinder.text.placeholders import NAME, PLACEHOLDER, placeholder
from rejoinder_build.corpus import Answer
from rejoinder_build.readers.blanks import with_blanks_as_placeholders
from rejoinder_build.readers.reply_markup import CODE, attribute_values, html_to_reply, outside_code

# Signs that an answer is written in HTML. One that only mentions a tag has it between spaces, and
# one that has only tags such as <b> stays as written.
_HTML = re.compile(
    r"^<(?:p|div|[ou]l|h\d|span|table|html|body)[ >]|<a [^<>]{0,500}href=|<img [^<>]{0,500}src="
    r"|[^\s\"'(]<(?:br ?/?|/(?:p|div|li|h\d|td))>|<br ?/?>[\w\n<]"
    r"|\S</(?:s|del|strike)>|<span [^<>]{0,500}line-through|<attribute key=",
    re.IGNORECASE,
)
_INTERCOM_VARIABLE = re.compile(r"<attribute\s([^<>]{0,500}+)>(?:</attribute>)?")
# An editor percent-encodes the brackets of a variable in a link.
_ENCODED_VARIABLE = re.compile(
    r"(?:[#%]|%2[35])?(?:%7B){1,2}[\w.%|:,=-]{1,200}?(?:%7D){1,2}", re.IGNORECASE
)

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
# Words after a bar are a fallback, unless they name a filter of Liquid or Jinja.
_FILTER = (
    r"(?:\w*(?:case|ize|strip|code|json)|abs|ceil|compact|date|default|e|escape|fallback|first"
    r"|floor|int|join|last|length|lower|money|raw|reverse|round|safe|size|sort|string|sum|t|title"
    r"|trim|truncate|uniq|upper)\s*+(?:\||$)"
)
_BARE = rf"(?!{_FILTER})([^\W\d_](?:[^\W_]|[ '’-]){{0,100}}+)"
_FALLBACK = (
    rf"\|\|?\s*+(?:(?:default|fallback)\s*+:\s*+)?(?:{_QUOTED}|{_BARE})"
    r"|,\s*+fallback\s*+=(.{0,200})"
)
# These filters change a value little or not at all, so they are ignored.
_HARMLESS = r"(?:\s*+\|\s*+(?:capitalize|strip|escape|url_encode)\b)*+"
_VARIABLE = re.compile(rf"({NAME}(?: \w++){{0,5}}){_HARMLESS}\s*+(?:{_FALLBACK})?{_HARMLESS}", re.S)
_INDEX = re.compile(r"""\[['"]?([\w -]++)['"]?]""")  # `ticket["id"]` means `ticket.id`.
_KEYWORD = re.compile(
    r"(?:els(?:e|if)|(?:end)?(?:if|unless|case|for|capture|comment|raw)|when|assign|include|render)"
    r"(?: |$)"
)


class LogicError(ValueError):
    """A macro has template logic. The argument is the first piece of it."""


def make_sendable(answer: Answer) -> None:
    """Converts the answer's text in place."""
    text = _without_markup(answer.text)
    answer.text = outside_code(with_blanks_as_placeholders, text)
    if answer.text != text and answer.id is None:
        # Edits on a server know the answer by the id of its text with the blanks as written.
        answer.id = reply_id(text)


def _without_markup(text: str) -> str:
    if "<" in text and _HTML.search(CODE.sub("", text)):
        text = html_to_reply(_INTERCOM_VARIABLE.sub(_intercom_placeholder, text))
    if "%7" in text:
        text = _ENCODED_VARIABLE.sub(_decoded_if_variable, text)
    if "{" not in text:
        return text
    return outside_code(lambda piece: _BRACKETED.sub(_as_placeholder, piece), text)


def _intercom_placeholder(tag: re.Match[str]) -> str:
    """The placeholder is escaped for HTML, since it may stand in a link's address."""
    values = attribute_values(tag[1])
    name = re.sub(r"[^\w.-]+", "_", values.get("key", "")) or "value"
    return escape(placeholder(name, values.get("default") or None))


def _decoded_if_variable(encoded: re.Match[str]) -> str:
    """Encoded braces in an address may also be JSON, which must stay encoded."""
    text = unquote(encoded[0])
    is_variable = _BRACKETED.search(text) or PLACEHOLDER.search(text)
    return text if is_variable else encoded[0]


def _as_placeholder(bracketed: re.Match[str]) -> str:
    inside = bracketed[bracketed.lastindex or 0].strip()
    variable = _VARIABLE.fullmatch(_INDEX.sub(r".\1", inside))
    if not variable or _KEYWORD.match(inside):
        raise LogicError(bracketed[0])
    if PLACEHOLDER.fullmatch(bracketed[0]):
        return bracketed[0]  # An answer's id comes from its text, so this must not change it.
    name, *fallback_forms = variable.groups()
    written = [form for form in fallback_forms if form is not None]
    fallback = written[0].strip() if written else None
    return placeholder(name.replace(" ", "_"), fallback)
