"""HTML to the text that its reader saw.

`html.parser` takes quadratic time on unclosed tags, and raises on some declarations, in the Pythons
that this runs on. A message needs no tree, so its tags are taken one by one.
"""

import re

_BLOCKS = {"div", "li", "tr", "dd", "dt", "hr", "section", "article", "header", "footer"}
_PARAGRAPHS = {"p", "blockquote", "pre", "table", "ul", "ol", *(f"h{n}" for n in range(1, 7))}
_UNSEEN = {"script", "style", "title"}
_INLINE = {"a", "b", "i", "u", "em", "strong", "span", "font", "code", "body", "html"}

# "<name>" and "<ada@example.com>" are text, so one tag must be plainly HTML's.
_NAMES = "|".join(sorted(_BLOCKS | _PARAGRAPHS | _UNSEEN | _INLINE))
_EVIDENCE = re.compile(rf"</(?:{_NAMES})>|<(?:br|hr|p|div)\s?/?>|<(?:{_NAMES}|img|br) \w+=", re.I)
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<[!?][^<>]*+>|<(/?)([a-z][\w:]*+)(?:[\s/][^<>]*+)?>", re.I | re.S
)
_ENTITY = re.compile(r"&#?\w{1,32};")
_SPACES = re.compile(r"\s+")


def html_to_text(text: str) -> str:
    """Plain text comes back as it was, but for entities. Quoted lines start with ">"."""
    if "<" not in text or not _EVIDENCE.search(text):
        return _unescape(text)
    lines: list[str] = []
    line, quotes, is_unseen, is_preformatted = list[str](), 0, False, False

    def end_line(even_if_empty: bool) -> None:
        said = "".join(line).strip()
        if said or (even_if_empty and lines and lines[-1]):
            lines.append(f"> {said}" if quotes and said else said)
        line.clear()

    pieces = [*_TAG.split(text), None, None]
    # Text with only inline tags, such as a link, has its line breaks as they were typed.
    has_layout = any(n.lower() in _BLOCKS | _PARAGRAPHS | {"br"} for n in set(pieces[2::3]) if n)
    for data, closes, name in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if data and not is_unseen:
            line.append(
                _unescape(_SPACES.sub(" ", data) if has_layout and not is_preformatted else data)
            )
        name = name.lower() if name else ""
        if name in _UNSEEN:
            is_unseen = not closes
        elif name == "br" or name in _BLOCKS:
            end_line(even_if_empty=name == "br")
        elif name in ("td", "th") and closes:
            line.append(" ")
        elif name in _PARAGRAPHS:
            end_line(even_if_empty=False)
            end_line(even_if_empty=True)
            is_preformatted = name == "pre" and not closes
            if name == "blockquote":
                quotes = max(0, quotes + (-1 if closes else 1))
    end_line(even_if_empty=False)
    return "\n".join(lines).strip()


def _unescape(text: str) -> str:
    if "&" not in text:
        return text
    import html  # its tables take 1 MB, which many edges never need

    # Only whole entities: `html.unescape` would also change the "&copy=1" of an address.
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
