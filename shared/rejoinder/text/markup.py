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
    r"<!--.*?(?:-->|\Z)|<[!?][^<>]*+>|<(/?)([a-z][\w:]*+)([\s/][^<>]*+)?>", re.I | re.S
)
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
# One that still leads somewhere outside its page. A macro's may start with a variable.
_ADDRESS = re.compile(r"(?:mailto:|tel:)(.+)|((?:https?://|www\.|[#%]?\{|%7B).+)", re.I | re.S)
_ENTITY = re.compile(r"&#?\w{1,32};")
_SPACES = re.compile(r"\s+")
_LAYOUT = _BLOCKS | _PARAGRAPHS | {"br"}
_DEEPEST_INDENT = 6


def html_to_text(text: str, to_send: bool = False) -> str:
    """Plain text comes back as it was, but for entities. Quoted lines start with ">".

    Text that is `to_send` keeps its lists' marks, and the addresses of its links and images.
    """
    if "<" not in text or not _EVIDENCE.search(text):
        return _unescape(text)
    pieces = [*_TAG.split(text), None, None, None]
    names = [name.lower() if name else "" for name in pieces[2::4]]
    # Text with only inline tags, such as a link, has its line breaks as they were typed.
    page = (_Reply if to_send else _Page)(is_flowing=not _LAYOUT.isdisjoint(names))
    for data, closes, name, rest in zip(
        pieces[::4], pieces[1::4], names, pieces[3::4], strict=True
    ):
        if data:
            page.write(data)
        page.tag(name, bool(closes), rest or "")
    page.end_line()
    return "\n".join(page.lines).strip()


class _Page:
    def __init__(self, is_flowing: bool) -> None:
        self.lines: list[str] = []
        self._line: list[str] = []
        self._mark = ""  # for the next line that has any text
        self._quotes = 0
        self._is_flowing, self._is_unseen, self._is_preformatted = is_flowing, False, False

    def write(self, data: str) -> None:
        if not self._is_unseen:
            flows = self._is_flowing and not self._is_preformatted
            self._line.append(_unescape(_SPACES.sub(" ", data) if flows else data))

    def tag(self, name: str, closes: bool, attributes: str) -> None:
        if name in _UNSEEN:
            self._is_unseen = not closes
        elif name == "br" or name in _BLOCKS:
            self.end_line(even_if_empty=name == "br")
        elif name in ("td", "th") and closes:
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


class _Reply(_Page):
    """`Click here` cannot be sent without its address, nor `see step 2` without the numbers."""

    def __init__(self, is_flowing: bool) -> None:
        super().__init__(is_flowing)
        self._lists: list[int | None] = []  # the next number of each open list, if it has numbers
        self._link, self._link_start = "", 0

    def write(self, data: str) -> None:
        super().write(data.replace("&nbsp;", " "))

    def tag(self, name: str, closes: bool, attributes: str) -> None:
        if name == "a":
            self._end_link()
            self._link = _address(_values(attributes).get("href", ""))
            self._link_start = len(self._line)
        elif name == "img":
            self._image(_values(attributes))
        elif name in ("ol", "ul"):
            self._list(name, closes, _values(attributes).get("start", ""))
        elif name == "li" and self._lists:
            self._item(closes)
        else:  # Editors put each item in a paragraph, which sets nothing apart.
            super().tag("div" if name == "p" and self._lists else name, closes, attributes)

    def _end_link(self) -> None:
        shown = "".join(self._line[self._link_start :]).strip()
        if self._link and _bare(shown) != _bare(self._link):
            is_cut_address = "." in shown and shown.rstrip(".…") in self._link
            if is_cut_address or not shown:
                self._line[self._link_start :] = [self._link]
            else:
                self._line.append(f" ({self._link})")

    def _image(self, values: dict[str, str]) -> None:
        is_tracker = {"0", "1", "1px"} & {values.get("width"), values.get("height")}
        if "emoji" in values.get("class", ""):
            self._line.append(values.get("alt", ""))
        elif (address := _address(values.get("src", ""))) and not is_tracker:
            is_spaced = not self._line or self._line[-1].endswith(" ")
            self._line.append(f"{address} " if is_spaced else f" {address} ")

    def _list(self, name: str, closes: bool, start: str) -> None:
        super().tag("div" if len(self._lists) > closes else name, closes, "")
        if closes:
            del self._lists[-1:]
        elif name == "ul":
            self._lists.append(None)
        else:
            self._lists.append(int(start[:6]) if start.isdecimal() else 1)

    def _item(self, closes: bool) -> None:
        self.end_line()
        self._mark = ""
        if not closes:
            number, depth = self._lists[-1], min(len(self._lists) - 1, _DEEPEST_INDENT)
            self._mark = "   " * depth + ("- " if number is None else f"{number}. ")
            self._lists[-1] = None if number is None else number + 1


def _values(attributes: str) -> dict[str, str]:
    found = _ATTRIBUTE.findall(attributes)
    return {name.lower(): _unescape("".join(values)).strip() for name, *values in found}


def _address(given: str) -> str:
    address = _ADDRESS.fullmatch(given)
    return (address[2] or address[1].partition("?")[0]) if address else ""


def _bare(address: str) -> str:
    return address.rpartition("://")[2].removeprefix("www.").rstrip("/").replace(" ", "")


def _unescape(text: str) -> str:
    if "&" not in text:
        return text
    import html  # its tables take 1 MB, which many edges never need

    # Only whole entities: `html.unescape` would also change the "&copy=1" of an address.
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
