"""Chat logs exported as a table, with one message a row."""

from collections import defaultdict

from rejoinder.errors import InputError
from rejoinder_build.corpus import Conversation, Turn
from rejoinder_build.readers.columns import CHAT_KINDS
from rejoinder_build.readers.speakers import Speakers, as_customer
from rejoinder_build.readers.tables import Table


def is_chat_export(table: Table) -> bool:
    has_answers = table.has("answer")
    if has_answers and (table.has("question") or table.has("approve")):
        return False
    # Two of the three columns are enough to know which option the error should name.
    return sum(map(table.has, CHAT_KINDS)) >= (3 if has_answers else 2)


def read_chat_export(table: Table) -> list[Conversation]:
    table.summary.kind = "chat export"
    positions = [table.require(kind) for kind in CHAT_KINDS]
    customer, author, tags = table.take("customer"), table.take("author"), table.take_metadata()
    speakers = Speakers(table.names, table.summary)
    turns: defaultdict[str, list[Turn]] = defaultdict(list)
    metadata: defaultdict[str, dict[str, str]] = defaultdict(dict)
    customers: dict[str, str] = {}
    openers: dict[str, str] = {}
    for row in table.rows(*positions):
        conversation, speaker, text = map(row.cell, positions)
        if not text:
            continue
        if not conversation or not speaker:
            missing = "speaker" if conversation else "conversation"
            raise InputError(f"{row.source}: the message's {missing} cell is empty")
        if role := speakers.role(speaker, row.source):
            turns[conversation].append(Turn(role, text, row.source))
        metadata[conversation] = row.filled(tags) | metadata[conversation]
        if name := as_customer(row.cell(customer) or (row.cell(author) if role == "user" else "")):
            customers.setdefault(conversation, name)
        if role == "user" and as_customer(speaker):
            openers.setdefault(conversation, speaker)
    speakers.require_clear_roles()
    if speakers.are_named_customers():
        customers = openers | customers
    return [
        Conversation(messages, customer=customers.get(key), metadata=metadata[key])
        for key, messages in turns.items()
    ]
