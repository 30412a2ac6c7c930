"""What particular desks mean by their numbers and words, and the columns that give each away."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rejoinder_build.readers.columns import name_key, own_keys
from rejoinder_build.readers.desks.mappings import CHATWOOT_BOTS
from rejoinder_build.readers.notes import unknown_visibility
from rejoinder_build.readers.prose import plain_number
from rejoinder_build.readers.reply_markup import markdown_to_reply
from rejoinder_build.readers.tabular.tables import Row

_AGENT, _AUTOMATION = "agent", "automation"


class ColumnMapping(NamedTuple):
    # A header has one key of each set.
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
    """What the desks that a header points to make of its columns."""

    def __init__(self, header: Sequence[str]) -> None:
        self._header = header
        self._keys = [{name_key(name), *own_keys(name)} for name in header]
        every = set[str]().union(*self._keys)
        desks = [desk for desk in _DESKS.values() if all(every & keys for keys in desk.signs)]
        self.misleading = {at for desk in desks for at in self._positions(desk.misleading)}
        self.macro = next((at for desk in desks for at in self._positions(desk.macro)), None)
        self._markdown = {at for desk in desks for at in self._positions(desk.markdown)}
        self._personal = {
            at: desk.personal[1] for desk in desks for at in self._positions(desk.personal[0])
        }
        self._words = {
            at: words
            for desk in desks
            for key, words in desk.words.items()
            for at in self._positions(key)
        }

    def translate(self, row: Row) -> None:
        for at, words in self._words.items():
            code = plain_number(row.cell(at)).lower()
            if code in words:
                row.cells[at] = words[code]
            elif code.isdecimal() and "1" in words:  # Such a column's numbers are all listed.
                raise unknown_visibility(self._header[at], code, row.source, "remove such rows")

    def text(self, row: Row, position: int | None) -> str:
        cell = row.cell(position)
        return markdown_to_reply(cell) if position in self._markdown else cell

    def is_personal(self, row: Row) -> bool:
        return any(row.cell(at) == value for at, value in self._personal.items())

    def _positions(self, key: str) -> list[int]:
        return [at for at, keys in enumerate(self._keys) if key and key in keys]
