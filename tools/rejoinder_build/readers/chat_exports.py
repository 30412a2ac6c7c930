"""Chat logs exported as a table, with one message a row."""

from collections import defaultdict

from rejoinder.errors import InputError
from rejoinder_build.corpus import Conversation, Turn
from rejoinder_build.readers.columns import CHAT_KINDS
from rejoinder_build.readers.speakers import Speakers
from rejoinder_build.readers.tables import Table


def is_chat_export(table: Table) -> bool:
    has_answers = table.has("answer")
    if has_answers and table.has("question"):
        return False
    # Two of the three columns are enough to know which option the error should name.
    return sum(map(table.has, CHAT_KINDS)) >= (3 if has_answers else 2)


def read_chat_export(table: Table) -> list[Conversation]:
    positions = [table.require(kind) for kind in CHAT_KINDS]
    speakers = Speakers(table.names)
    turns: defaultdict[str, list[Turn]] = defaultdict(list)
    for row in table.rows(*positions):
        conversation, speaker, text = map(row.cell, positions)
        if not text:
            continue
        if not conversation or not speaker:
            missing = "speaker" if conversation else "conversation"
            raise InputError(f"{row.source}: the message's {missing} cell is empty")
        if role := speakers.role(speaker, row.source):
            turns[conversation].append(Turn(role, text, row.source))
    speakers.require_clear_roles()
    return [Conversation(messages) for messages in turns.values()]
