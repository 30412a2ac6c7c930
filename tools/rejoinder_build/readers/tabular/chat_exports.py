"""Chat logs exported as a table, with one message a row."""

from collections import defaultdict
from collections.abc import Iterator

from rejoinder.errors import InputError
from rejoinder.text.messages import Role
from rejoinder_build.corpus import Conversation, Turn
from rejoinder_build.readers.columns import CHAT_KINDS, name_key
from rejoinder_build.readers.notes import NOTE_KINDS, truth, why_unsent
from rejoinder_build.readers.speakers import Speakers, as_customer
from rejoinder_build.readers.tabular.advice import has_role_column, looks_like_chat
from rejoinder_build.readers.tabular.tables import Row, Table
from rejoinder_build.readers.tabular.threads import Message, plain_id, thread_by_replies
from rejoinder_build.readers.tabular.times import sort_by_time

_DIRECTIONS: dict[str, Role] = {
    **dict.fromkeys(("inbound", "incoming", "in", "received"), "user"),
    **dict.fromkeys(("outbound", "outgoing", "out", "sent", "template"), "assistant"),
}
_CHATWOOT_TYPES = {"0": "incoming", "1": "outgoing", "2": "activity", "3": "template"}
_CHATWOOT_COLUMNS = frozenset(("private", "inboxid", "sendertype"))


def is_chat_export(table: Table) -> bool:
    if table.has("answer"):
        if table.has("question") or table.has("approve"):
            return False
        # What agents wrote to one customer must not pass for approved answers.
        return table.has("conversation") or table.has("inbound") or has_role_column(table)
    if any(map(table.has, ("conversation", "inbound"))) or all(map(table.has, CHAT_KINDS[1:])):
        return True
    return has_role_column(table) or (not _names_questions(table) and looks_like_chat(table))


def read_chat_export(table: Table) -> Iterator[Conversation]:
    table.summary.kind = "chat export"
    export = _Export(table)
    messages = list(export.messages())
    export.speakers.require_clear_roles()
    if export.conversation is None:
        threads = thread_by_replies(messages, table.summary.dropped)
    else:
        by_id: defaultdict[str, list[Message]] = defaultdict(list)
        for message in messages:
            by_id[message.key].append(message)
        threads = list(by_id.values())
    if export.time is not None:
        sort_by_time(threads)
    names_are_customers = export.speakers.are_named_customers()
    for thread in threads:
        customers = [message.customer for message in thread]
        if names_are_customers:
            customers += [message.speaker for message in thread if message.turn.role == "user"]
        yield Conversation(
            [message.turn for message in thread if message.turn.text],
            customer=next(filter(as_customer, customers), None),
            metadata={name: cell for message in reversed(thread) for name, cell in message.labels},
        )


def _names_questions(table: Table) -> bool:
    return table.find("question") not in (None, table.find("text"))


class _Export:
    """A table's columns, and what they say of each row."""

    def __init__(self, table: Table) -> None:
        self.table, self.speakers = table, Speakers(table.names, table.summary)
        self.conversation, self.speaker, self.text = map(table.take, CHAT_KINDS)
        is_threaded = self.conversation is None and all(map(table.has, ("message id", "reply to")))
        self.message_id = table.take("message id") if is_threaded else None
        self.reply_to = table.take("reply to") if is_threaded else None
        self.inbound = None if self._is_direction_of_tickets() else table.take("inbound")
        self.outbound = table.take("outbound")
        self.marks = {kind: at for kind in NOTE_KINDS if (at := table.take(kind)) is not None}
        self.time = table.take("time")
        self.date = table.take("date") if self._key(self.time) == "time" else None
        self.customer, self.author = table.take("customer"), table.take("author")
        self.metadata = table.take_metadata()

        sample = table.sample()
        types = sample[self.marks["message type"]] if "message type" in self.marks else []
        senders = set() if self.speaker is None else set(map(name_key, sample[self.speaker]))
        self.has_chatwoot_types = self._key(self.marks.get("message type")) == "messagetype" and (
            not _CHATWOOT_COLUMNS.isdisjoint(map(name_key, table.header.cells))
        )
        # To Chatwoot a customer is a contact, and a user is one of the desk's own.
        self.users_are_agents = self._key(self.speaker) == "sendertype" and (
            "contact" in senders and senders.isdisjoint(("admin", "agent"))
        )
        has_sides = (self.inbound, self.outbound) != (None, None) or any(
            self._message_type(cell).casefold() in _DIRECTIONS for cell in types
        )
        found = (is_threaded or self.conversation, has_sides or self.speaker, self.text)
        if missing := [kind for kind, at in zip(CHAT_KINDS, found, strict=True) if at is None]:
            options = " and ".join(f"--{kind}-column" for kind in missing)
            raise table.missing(
                " or ".join(missing), f"this looks like a chat export, so give {options}"
            )

    def messages(self) -> Iterator[Message]:
        """What is left out stays as a message with no text, as others may reply to it."""
        key = self.message_id if self.conversation is None else self.conversation
        for row in self.table.rows(key, self.speaker, self.text):
            speaker = plain_id(row.cell(self.speaker), row.source)
            turn = self._turn(row, speaker)
            if turn.text and not row.cell(key):
                kind = "id" if self.conversation is None else "conversation"
                raise InputError(f"{row.source}: the message's {kind} cell is empty")
            author = row.cell(self.author) if turn.role == "user" else ""
            yield Message(
                turn=turn,
                speaker=speaker,
                key=plain_id(row.cell(key), row.source),
                reply_to=plain_id(row.cell(self.reply_to), row.source),
                time=f"{row.cell(self.date)} {row.cell(self.time)}".strip(),
                customer=plain_id(row.cell(self.customer) or author, row.source),
                labels=tuple(row.filled(self.metadata).items()),
            )

    def _turn(self, row: Row, speaker: str) -> Turn:
        left_out, dropped = Turn("tool", "", row.source), self.table.summary.dropped
        if not row.cell(self.text):
            dropped["rows with no text"] += 1
            return left_out
        marks = {kind: row.cell(at) for kind, at in self.marks.items()}
        if "message type" in marks:
            marks["message type"] = self._message_type(marks["message type"])
        # Notes and events go first, as they may have no speaker, or one that is nowhere else.
        if not (cause := why_unsent(marks, False, row.source)):
            side = self._side(row, marks.get("message type", ""))
            if not speaker and not side:
                raise InputError(f"{row.source}: the message's speaker cell is empty")
            if self.users_are_agents and name_key(speaker) == "user":
                speaker, side = f"{speaker} (an agent)", "assistant"
            role = self.speakers.role(speaker, row.source, side)
            if role is None:
                return left_out
            if role != "assistant" or not (cause := why_unsent(marks, True, row.source)):
                return Turn(role, row.cell(self.text), row.source)
        dropped[cause] += 1
        return left_out

    def _side(self, row: Row, message_type: str) -> Role | None:
        for at, user_if in ((self.inbound, True), (self.outbound, False)):
            if (is_set := truth(row.cell(at))) is not None:
                return "user" if is_set == user_if else "assistant"
        return _DIRECTIONS.get((row.cell(self.inbound) or message_type).casefold())

    def _is_direction_of_tickets(self) -> bool:
        """`direction` may say who began a conversation, and so stay as its speakers change."""
        direction, rows = self.table.find("inbound"), self.table.first_rows()

        def values(at: int | None) -> int:
            return len({(row.cell(self.conversation), row.cell(at)) for row in rows})

        is_constant = values(self.speaker) > values(direction) == values(None)
        return self._key(direction) == "direction" and is_constant

    def _message_type(self, cell: str) -> str:
        number = cell.removesuffix(".0")
        return _CHATWOOT_TYPES.get(number, cell) if self.has_chatwoot_types else cell

    def _key(self, position: int | None) -> str:
        return name_key(self.table.header.cell(position))
