"""Tells which side wrote a chat export's row, by the columns other than the speaker's.

An `inbound` or `direction` column, or Chatwoot's `message_type`, settles the side. Freshdesk's
`incoming` does not, because it says how a message arrived. Its files need a role column, a
`requester_id` to compare the author's id with, or `--assistant`.
"""

from rejoinder.text.messages import Role
from rejoinder_build.readers.columns import StatusColumn, all_keys, name_key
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
        self.speaker = table.take("speaker")
        self.doubt = ""  # It is added to an error, to say why a column did not settle the side.
        self._types = [mark.position for mark in marks if mark.kind == "message type"]
        self._outbound = table.take("outbound")
        self._inbound: int | None = None
        self._arrival: int | None = None
        self._requester: int | None = None
        inbound = table.find("inbound")
        if inbound is not None and inbound in dialect.misleading:
            self._take_as_arrival(inbound)
        elif not self._is_direction_of_ticket(inbound):
            self._inbound = table.take("inbound")
        # Even in a file that is not plainly Freshdesk's, a role says more than `incoming` does.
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
        """The row's side, or None if only the speaker's name can tell."""
        inbound = "" if self._roles_win and is_role_word(speaker) else row.cell(self._inbound)
        side = (
            _side_in(inbound, if_true="user", if_false="assistant")
            or _side_in(row.cell(self._outbound), if_true="assistant", if_false="user")
            or self._by_type(row)
        )
        if side:
            return side
        if self._users_are_agents and name_key(speaker) == "user":
            return "assistant"
        if requester := row.cell(self._requester).removesuffix(".0"):
            if requester == speaker:
                return "user"
            # Someone else's mail may be an agent's, or come from an address in copy.
            return "assistant" if truth(row.cell(self._arrival)) is False else None
        return None

    def _take_as_arrival(self, position: int) -> None:
        """Uses a column that says how a message arrived, with the ids that can tell its side."""
        self._arrival = position
        name = self._table.header.cells[position]
        self.doubt = f", as {name!r} says how a message arrived, and not who sent it"
        if self.speaker is None:
            self.speaker = self._table.take("author")
        if self._has_ids():
            self._requester = self._table.take("customer")

    def _by_type(self, row: Row) -> Role | None:
        for at in self._types:
            if side := self._directions.get(row.cell(at).casefold()):
                return side
        return None

    def _learn_words(self) -> None:
        """Recognises the exports of Help Scout and Chatwoot, in which a `user` is an agent."""
        sample = self._table.sample()
        senders = set() if self.speaker is None else set(map(name_key, sample[self.speaker]))
        types: set[str] = set()
        for position in self._types:
            types.update(map(name_key, sample[position]))
        is_like_help_scout = "customer" in types and not types.isdisjoint(("message", "reply"))
        is_like_chatwoot = "sendertype" in self._keys(self.speaker) and "contact" in senders
        has_staff_word = not senders.isdisjoint(("admin", "agent"))
        self._users_are_agents = (is_like_help_scout or is_like_chatwoot) and not has_staff_word
        if is_like_help_scout:
            self._directions = _DIRECTIONS | {"customer": "user"}

    def _has_ids(self) -> bool:
        """Whether the speaker and the customer are both ids, and so can be compared."""
        customer = self._table.find("customer")
        return all(
            name_key(self._table.header.cell(at)).endswith("id") for at in (self.speaker, customer)
        )

    def _is_direction_of_ticket(self, position: int | None) -> bool:
        """Whether a `direction` column stays the same while a conversation's speakers change.

        It then says who began the conversation, and not who wrote the row.
        """
        rows = self._table.first_rows()
        conversation = self._table.find("conversation")
        conversations = {row.cell(conversation) for row in rows}
        speakers = {(row.cell(conversation), row.cell(self.speaker)) for row in rows}
        directions = {(row.cell(conversation), row.cell(position)) for row in rows}
        is_constant = len(speakers) > len(directions) == len(conversations)
        return "direction" in self._keys(position) and is_constant

    def _keys(self, position: int | None) -> set[str]:
        return all_keys(self._table.header.cell(position))


def _side_in(cell: str, if_true: Role, if_false: Role) -> Role | None:
    """The side that a cell gives, by a truth value or by a word such as `inbound`."""
    if not cell:
        return None
    value = truth(cell)
    if value is None:
        return _DIRECTIONS.get(cell.casefold())
    return if_true if value else if_false
