"""What particular desks mean by their numbers and words, and the columns that give each away."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rejoinder_build.readers.columns import name_key, own_keys

_AGENT = "agent"


class Desk(NamedTuple):
    # A header has one key of each set.
    signs: tuple[set[str], ...]
    # For a column's key, the plain word for each of its values.
    words: Mapping[str, Mapping[str, str]]
    # A column that looks as if it said who wrote a row, and says only how the row arrived.
    misleading: str = ""


def _numbered(words: str, start: int) -> dict[str, str]:
    return {str(number): word for number, word in enumerate(words.split(), start)}


_DESKS = {
    "Chatwoot": Desk(
        ({"messagetype"}, {"private", "inboxid", "sendertype"}),
        {
            "messagetype": _numbered("incoming outgoing activity template", 0),
            "status": _numbered("sent delivered read failed", 0),
        },
    ),
    "Help Scout": Desk(({"createdbytype"},), {"createdbytype": {"user": _AGENT}}),
    "FreeScout": Desk(
        ({"sourcevia", "createdbyuserid", "createdbycustomerid"},),
        {
            "type": _numbered("incoming outgoing note lineitem phone forward forward chat", 1),
            "state": _numbered("draft published hidden review", 1),
            "sourcevia": {"1": "customer", "2": _AGENT, "user": _AGENT},
        },
    ),
    "Freshdesk": Desk(
        ({"incoming"}, {"ticketid"}, {"private", "source", "supportemail", "bodytext", "userid"}),
        {"source": {"6": "survey", "8": "forward", "9": "phone"}},
        misleading="incoming",
    ),
}


class Dialect:
    """What the desks that a header points to make of its columns."""

    def __init__(self, header: Sequence[str]) -> None:
        self._keys = [{name_key(name), *own_keys(name)} for name in header]
        every = set[str]().union(*self._keys)
        desks = [desk for desk in _DESKS.values() if all(every & keys for keys in desk.signs)]
        self.misleading = {at for desk in desks for at in self._positions(desk.misleading)}
        self._words = {
            at: words
            for desk in desks
            for key, words in desk.words.items()
            for at in self._positions(key)
        }

    def translate(self, cells: list[str]) -> None:
        for at, words in self._words.items():
            if at < len(cells):
                cells[at] = words.get(cells[at].removesuffix(".0").lower(), cells[at])

    def _positions(self, key: str) -> list[int]:
        return [at for at, keys in enumerate(self._keys) if key in keys]
