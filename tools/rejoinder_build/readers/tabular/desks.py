"""How particular desks' tables are recognised, and what their codes and columns mean."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from rejoinder_build.readers.columns import all_keys
from rejoinder_build.readers.desks.mappings import CHATWOOT_BOTS
from rejoinder_build.readers.errors import unknown_visibility
from rejoinder_build.readers.prose import plain_number
from rejoinder_build.readers.reply_markup import markdown_to_reply
from rejoinder_build.readers.tabular.tables import Row

_AGENT = "agent"
_AUTOMATION = "automation"


class ColumnMapping(NamedTuple):
    # A table is this desk's if its header has a key from each of these sets.
    signs: tuple[set[str], ...]
    # For a column's key, the plain word for each of its values.
    words: Mapping[str, Mapping[str, str]] = {}
    # A column that looks as if it said who wrote a row, and says only how the row arrived.
    misleading: str = ""
    # The column that the desk's editor saves as Markdown.
    markdown: str = ""
    # In a list of macros, the column of their texts. No other column there has questions.
    macro: str = ""
    # The column and the value that mark a macro as one agent's own.
    personal: tuple[str, str] = ("", "")


def _numbered(words: str, start: int) -> dict[str, str]:
    return {str(number): word for number, word in enumerate(words.split(), start)}


_DESKS = {
    "Chatwoot": ColumnMapping(
        ({"messagetype"}, {"private", "inboxid", "sendertype"}),
        {
            "messagetype": _numbered("incoming outgoing activity template", 0),
            "status": _numbered("sent delivered read failed", 0),
            "sendertype": dict.fromkeys(CHATWOOT_BOTS, _AUTOMATION),
        },
        markdown="content",
    ),
    "Chatwoot's canned responses": ColumnMapping(
        ({"shortcode"}, {"content"}), markdown="content", macro="content"
    ),
    "Zendesk's macros": ColumnMapping(
        ({"title"}, {"actions"}, {"answer"}), macro="answer", personal=("restrictiontype", "User")
    ),
    "Intercom": ColumnMapping(({"parttype"},), {"authortype": {"bot": _AUTOMATION}}),
    "Intercom's macros": ColumnMapping(
        ({"name"}, {"body"}, {"visibleto", "availableon"}), macro="body"
    ),
    "Help Scout": ColumnMapping(
        ({"createdbytype"},), {"createdbytype": {"user": _AGENT, "system_user": _AUTOMATION}}
    ),
    "Help Scout's saved replies": ColumnMapping(({"name"}, {"text"}, {"chattext"}), macro="text"),
    # Only `internal` says who sees an article. A note is one that was not sent by mail.
    "Zammad": ColumnMapping(
        ({"ticketid"}, {"sender"}, {"internal"}, {"type"}), {"type": {"note": "article"}}
    ),
    "Zammad's text modules": ColumnMapping(
        ({"name"}, {"keywords"}, {"content"}, {"note", "groups", "groupids"}), macro="content"
    ),
    "FreeScout": ColumnMapping(
        ({"sourcevia", "createdbyuserid", "createdbycustomerid"},),
        {
            "type": _numbered("incoming outgoing note lineitem phone forward forward chat", 1),
            "state": _numbered("draft published hidden review", 1),
            "sourcevia": {"1": "customer", "2": _AGENT, "user": _AGENT},
        },
    ),
    "Freshdesk": ColumnMapping(
        ({"incoming"}, {"ticketid"}, {"private", "source", "supportemail", "bodytext", "userid"}),
        {"source": {"6": "survey", "8": "forward", "9": "phone"}},
        misleading="incoming",
    ),
}


class Dialect:
    """The meaning of a table's columns, by every desk whose signs its header has."""

    def __init__(self, header: Sequence[str]) -> None:
        self._header = header
        self._keys = [all_keys(name) for name in header]
        self.misleading: set[int] = set()
        self.macro: int | None = None
        self._markdown: set[int] = set()
        self._personal: dict[int, str] = {}
        self._words: dict[int, Mapping[str, str]] = {}
        present = set(chain.from_iterable(self._keys))
        for desk in _DESKS.values():
            if all(present & keys for keys in desk.signs):
                self._adopt(desk)

    def _adopt(self, desk: ColumnMapping) -> None:
        self.misleading.update(self._positions(desk.misleading))
        self._markdown.update(self._positions(desk.markdown))
        if self.macro is None:
            self.macro = min(self._positions(desk.macro), default=None)
        personal_key, personal_value = desk.personal
        self._personal |= dict.fromkeys(self._positions(personal_key), personal_value)
        for key, words in desk.words.items():
            self._words |= dict.fromkeys(self._positions(key), words)

    def translate(self, row: Row) -> None:
        """Replaces the desk's codes with plain words, in place."""
        for at, words in self._words.items():
            code = plain_number(row.cell(at)).lower()
            if code in words:
                row.cells[at] = words[code]
            elif code.isdecimal() and "1" in words:
                # A mapping that has 1 lists all its column's numbers, so this one may be a note.
                raise unknown_visibility(self._header[at], code, row.source, "remove such rows")

    def text(self, row: Row, position: int | None) -> str:
        cell = row.cell(position)
        return markdown_to_reply(cell) if position in self._markdown else cell

    def is_personal(self, row: Row) -> bool:
        return any(row.cell(at) == value for at, value in self._personal.items())

    def _positions(self, key: str) -> list[int]:
        return [at for at, keys in enumerate(self._keys) if key and key in keys]
