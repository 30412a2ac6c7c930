"""Which side wrote a chat export's row, by the columns other than the speaker's."""

from rejoinder.text.messages import Role
from rejoinder_build.readers.columns import StatusColumn, name_key, own_keys
from rejoinder_build.readers.notes import truth
from rejoinder_build.readers.speakers import is_role_word
from rejoinder_build.readers.tabular.desks import Dialect
from rejoinder_build.readers.tabular.tables import Row, Table

_DIRECTIONS: dict[str, Role] = {
    **dict.fromkeys(("inbound", "incoming", "in", "received"), "user"),
    **dict.fromkeys(("outbound", "outgoing", "out", "sent", "template"), "assistant"),
    **dict.fromkeys(("outbound-api", "outbound-reply"), "assistant"),
}


class Sides:
    def __init__(self, table: Table, dialect: Dialect, marks: list[StatusColumn]) -> None:
        self._table = table
        self.speaker, self._requester = table.take("speaker"), None
        self._types = [mark.position for mark in marks if mark.kind == "message type"]
        self._outbound, inbound = table.take("outbound"), table.find("inbound")
        self._arrival = inbound if inbound in dialect.misleading else None
        self.doubt = ""
        if self._arrival is not None:
            name = table.header.cells[self._arrival]
            self.doubt = f", as {name!r} says how a message arrived, and not who sent it"
            self.speaker = table.take("author") if self.speaker is None else self.speaker
            self._requester = table.take("customer") if self._has_ids() else None
        is_usable = self._arrival is None and not self._is_of_tickets(inbound)
        self._inbound = table.take("inbound") if is_usable else None
        # Even in a file that is not plainly Freshdesk's, a role says more than this column.
        self._roles_win = "incoming" in self._keys(self._inbound)
        self._directions = _DIRECTIONS
        self._users_are_agents = False
        self._learn_words()

    def are_known(self) -> bool:
        """Whether the file says anything of who wrote a row."""
        if (self.speaker, self._inbound, self._outbound) != (None, None, None):
            return True
        return any(map(self._by_type, self._table.first_rows()))

    def of(self, row: Row, speaker: str) -> Role | None:
        inbound = "" if self._roles_win and is_role_word(speaker) else row.cell(self._inbound)
        flagged = _flagged(inbound, "user") or _flagged(row.cell(self._outbound), "assistant")
        if side := flagged or self._by_type(row):
            return side
        if self._users_are_agents and name_key(speaker) == "user":
            return "assistant"
        if requester := row.cell(self._requester).removesuffix(".0"):
            if requester == speaker:
                return "user"
            # Someone else's mail may be an agent's, or come from an address in copy.
            return "assistant" if truth(row.cell(self._arrival)) is False else None
        return None

    def _by_type(self, row: Row) -> Role | None:
        for at in self._types:
            if side := self._directions.get(row.cell(at).casefold()):
                return side
        return None

    def _learn_words(self) -> None:
        """To Chatwoot and Help Scout, a user is one of the desk's own."""
        sample = self._table.sample()
        senders = set() if self.speaker is None else set(map(name_key, sample[self.speaker]))
        types = {name_key(cell) for at in self._types for cell in sample[at]}
        has_threads = "customer" in types and not types.isdisjoint(("message", "reply"))
        has_contacts = "sendertype" in self._keys(self.speaker) and "contact" in senders
        self._users_are_agents = (has_threads or has_contacts) and senders.isdisjoint(
            ("admin", "agent")
        )
        if has_threads:
            self._directions = _DIRECTIONS | {"customer": "user"}

    def _has_ids(self) -> bool:
        """Whether the speaker and the customer are both ids, and so can be compared."""
        customer = self._table.find("customer")
        return all(
            name_key(self._table.header.cell(at)).endswith("id") for at in (self.speaker, customer)
        )

    def _is_of_tickets(self, direction: int | None) -> bool:
        """It may say who began a conversation, and so stay as its speakers change."""
        rows, conversation = self._table.first_rows(), self._table.find("conversation")

        def values(at: int | None) -> int:
            return len({(row.cell(conversation), row.cell(at)) for row in rows})

        is_constant = values(self.speaker) > values(direction) == values(None)
        return "direction" in self._keys(direction) and is_constant

    def _keys(self, position: int | None) -> set[str]:
        name = self._table.header.cell(position)
        return {name_key(name), *own_keys(name)}


def _flagged(cell: str, side_if_set: Role) -> Role | None:
    if not cell:
        return None
    if (is_set := truth(cell)) is None:
        return _DIRECTIONS.get(cell.casefold())
    return side_if_set if is_set else "assistant" if side_if_set == "user" else "user"
