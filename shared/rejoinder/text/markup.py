"""HTML to the text that its reader saw.

`html.parser` takes quadratic time on unclosed tags, and raises on some declarations, in the Pythons
that this runs on. A message needs no tree, so its tags are taken one by one.
"""

import re

_BLOCKS = {"div", "li", "tr", "dd", "dt", "hr", "section", "article", "header", "footer"}
_PARAGRAPHS = {"p", "blockquote", "pre", "table", "ul", "ol", *(f"h{n}" for n in range(1, 7))}
_UNSEEN = {"script", "style", "title"}
_STRUCK = {"s", "del", "strike"}
_EMPTY = {"br", "hr", "img"}
_INLINE = {"a", "b", "i", "u", "em", "strong", "span", "font", "code", "body", "html"}

# "<name>" and "<ada@example.com>" are text, so one tag must be plainly HTML's.
_NAMES = "|".join(sorted(_BLOCKS | _PARAGRAPHS | _UNSEEN | _STRUCK | _INLINE))
_EVIDENCE = re.compile(rf"</(?:{_NAMES})>|<(?:br|hr|p|div)\s?/?>|<(?:{_NAMES}|img|br) \w+=", re.I)
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<[!?][^<>]*+>"
    r"|<(?P<slash>/?)(?P<name>[a-z][\w:]*+)(?P<attributes>[\s/][^<>]*+)?>",
    re.I | re.S,
)
_ENTITY = re.compile(r"&#?\w{1,32};")
_LINE_THROUGH = re.compile(r"text-decoration[\w-]*+ ?:[\w ]*line-through", re.I)
_SPACES = re.compile(r"\s+")
_LAYOUT = _BLOCKS | _PARAGRAPHS | {"br"}


class Page:
    """Collects the lines that some tags and texts make."""

    def __init__(self, is_flowing: bool) -> None:
        self.lines: list[str] = []
        self._line: list[str] = []
        self._mark = ""  # for the next line that has any text
        self._quotes = 0
        self._struck: list[str] = []  # the tag that strikes text out, and its like within it
        self._follows_struck = False
        self._is_flowing = is_flowing
        self._is_unseen = False
        self._is_preformatted = False

    def write(self, data: str) -> None:
        if self._is_unseen or self._struck:
            return
        if self._follows_struck and self._line and self._line[-1].endswith(" "):
            data = data.lstrip(" ")
        self._follows_struck = False
        flows = self._is_flowing and not self._is_preformatted
        self._line.append(unescape(_SPACES.sub(" ", data) if flows else data))

    def is_struck(self, name: str, closes: bool, attributes: str) -> bool:
        """Whether this tag is within text that is struck out, such as an old price."""
        if not self._struck:
            is_styled = name not in _EMPTY and _LINE_THROUGH.search(attributes)
            if closes or not (name in _STRUCK or is_styled):
                return False
            self._struck.append(name)
        elif name == self._struck[0] and closes:
            self._struck.pop()
        elif name == self._struck[0]:
            self._struck.append(name)
        self._follows_struck = True
        return name not in _LAYOUT

    def tag(self, name: str, closes: bool, attributes: str) -> None:
        if name in _UNSEEN:
            self._is_unseen = not closes
        elif name == "br" or name in _BLOCKS:
            self.end_line(even_if_empty=name == "br")
        elif name in ("td", "th") and self._line and not self._line[-1].endswith(" "):
            self._line.append(" ")
        elif name in _PARAGRAPHS:
            self.end_line()
            self.end_line(even_if_empty=True)
            self._is_preformatted = name == "pre" and not closes
            if name == "blockquote":
                self._quotes = max(0, self._quotes + (-1 if closes else 1))

    def end_line(self, even_if_empty: bool = False) -> None:
        if said := "".join(self._line).strip():
            self.lines.append(f"{'> ' if self._quotes else ''}{self._mark}{said}")
            self._mark = ""
        elif even_if_empty and self.lines and self.lines[-1]:
            self.lines.append("")
        self._line.clear()


def html_to_text(text: str, kind: type[Page] = Page) -> str:
    """Plain text comes back as it was, but for entities. Quoted lines start with ">"."""
    if "<" not in text or not _EVIDENCE.search(text):
        return unescape(text)
    tags = list(_TAG.finditer(text))
    names = [(tag["name"] or "").lower() for tag in tags]
    # Text with only inline tags, such as a link, has its line breaks as they were typed.
    page = kind(is_flowing=not _LAYOUT.isdisjoint(names))
    end = 0
    for tag, name in zip(tags, names, strict=True):
        if tag.start() > end:
            page.write(text[end : tag.start()])
        end = tag.end()
        closes = bool(tag["slash"])
        attributes = tag["attributes"] or ""
        if not page.is_struck(name, closes, attributes):
            page.tag(name, closes, attributes)
    if end < len(text):
        page.write(text[end:])
    page.end_line()
    return "\n".join(page.lines).strip()


def unescape(text: str) -> str:
    if "&" not in text:
        return text
    import html  # its tables take 1 MB, which many edges never need

    # Only whole entities: `html.unescape` would also change the "&copy=1" of an address.
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
