"""Turns a reply's HTML or Markdown into text that can be sent.

A list keeps its numbers, or gets dashes. A link becomes its text, with its address in brackets. An
image becomes its address, unless it is embedded or a tracking pixel. Struck-out text goes.
"""

import re
from collections.abc import Callable

from rejoinder.text.markup import Page, html_to_text, unescape

_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
# An address that still works outside its page. In a macro it may start with a variable.
_ADDRESS = re.compile(
    r"(?:mailto:|tel:)(?P<contact>.+)|(?P<url>(?:https?://|www\.|(?:[#%]|%2[35])?(?:\{|%7B)).+)",
    re.I | re.S,
)
_DEEPEST_INDENT = 6
_LONGEST_LIST_NUMBER = 6  # digits
_TRACKING_PIXEL_SIZES = {"0", "1", "1px"}

CODE = re.compile(r"(```.*?```|`[^`\n]*+`)", re.DOTALL)
_MARKDOWN = re.compile(
    r"\\(?P<escaped>[\\`*_~\[\]#+.>-])|\\(?P<line_break>\r?\n)|<(?P<link>https?://[^\s<>]++)>"
    r"|~~[^~\n]{1,500}+~~ ?"
)


def outside_code(change: Callable[[str], str], text: str) -> str:
    """Applies a change to the parts of the text that are not between backticks."""
    pieces = CODE.split(text)
    for position in range(0, len(pieces), 2):  # The code is at the odd positions.
        pieces[position] = change(pieces[position])
    return "".join(pieces)


def markdown_to_reply(text: str) -> str:
    """Undoes what an editor adds as it saves Markdown. Emphasis and lists stay as they are."""

    def as_typed(found: re.Match[str]) -> str:
        return found[found.lastgroup] if found.lastgroup else ""

    return outside_code(lambda piece: _MARKDOWN.sub(as_typed, piece), text).strip()


def html_to_reply(text: str) -> str:
    return html_to_text(text, _ReplyPage)


class _ReplyPage(Page):
    """Keeps addresses and list numbers, which "Click here" and "see step 2" need to make sense."""

    def __init__(self, is_flowing: bool) -> None:
        super().__init__(is_flowing)
        self._lists: list[int | None] = []  # the next number of each open list, if it has numbers
        self._link = ""  # the address of the open link
        self._link_start = 0  # where its text starts, among the pieces of the line

    def write(self, data: str) -> None:
        super().write(data.replace("&nbsp;", " "))

    def tag(self, name: str, closes: bool, attributes: str) -> None:
        if name == "a":
            self._end_link()
            self._link = _address(attribute_values(attributes).get("href", ""))
            self._link_start = len(self._line)
        elif name == "img":
            self._image(attribute_values(attributes))
        elif name in ("ol", "ul"):
            self._list(name, closes, attribute_values(attributes).get("start", ""))
        elif name == "li" and self._lists:
            self._item(closes)
        elif name == "p" and self._lists:
            # Editors put each item in a paragraph, which should add no blank line.
            super().tag("div", closes, attributes)
        else:
            super().tag(name, closes, attributes)

    def _end_link(self) -> None:
        shown = "".join(self._line[self._link_start :]).strip()
        if self._link and _bare(shown) != _bare(self._link):
            is_cut_address = "." in shown and shown.rstrip(".…") in self._link
            if is_cut_address or not shown:
                self._line[self._link_start :] = [self._link]
            else:
                self._line.append(f" ({self._link})")

    def _image(self, values: dict[str, str]) -> None:
        is_tracker = _TRACKING_PIXEL_SIZES & {values.get("width"), values.get("height")}
        if "emoji" in values.get("class", ""):
            self._line.append(values.get("alt", ""))
        elif (address := _address(values.get("src", ""))) and not is_tracker:
            is_spaced = not self._line or self._line[-1].endswith(" ")
            self._line.append(f"{address} " if is_spaced else f" {address} ")

    def _list(self, name: str, closes: bool, start: str) -> None:
        enclosing = self._lists[:-1] if closes else self._lists
        super().tag("div" if enclosing else name, closes, "")  # An inner list adds no blank line.
        if closes:
            del self._lists[-1:]
        elif name == "ul":
            self._lists.append(None)
        else:
            self._lists.append(int(start[:_LONGEST_LIST_NUMBER]) if start.isdecimal() else 1)

    def _item(self, closes: bool) -> None:
        self.end_line()
        self._mark = ""
        if closes:
            return
        indent = "   " * min(len(self._lists) - 1, _DEEPEST_INDENT)
        number = self._lists[-1]
        if number is None:
            self._mark = f"{indent}- "
        else:
            self._mark = f"{indent}{number}. "
            self._lists[-1] = number + 1


def attribute_values(attributes: str) -> dict[str, str]:
    values = {}
    for name, double_quoted, single_quoted, bare in _ATTRIBUTE.findall(attributes):
        values[name.lower()] = unescape(double_quoted or single_quoted or bare).strip()
    return values


def _address(given: str) -> str:
    """A link's target as a reply would write it. Empty if it only works within its page."""
    address = _ADDRESS.fullmatch(given)
    if not address:
        return ""
    return address["url"] or address["contact"].partition("?")[0]


def _bare(address: str) -> str:
    return address.rpartition("://")[2].removeprefix("www.").rstrip("/").replace(" ", "")
