"""A chat export's messages, and their conversations where each only says what it replies to."""

import re
from collections import defaultdict, deque
from typing import NamedTuple

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine, FileSummary, LoggedTurn

_ROUNDED = re.compile(r"\d\.\d+[eE]\+\d+")


class ThreadedMessage(NamedTuple):
    turn: LoggedTurn
    speaker: str
    key: str  # its conversation's id or, in a file without those, its own
    reply_to: str
    time: str
    customer: str
    labels: tuple[tuple[str, str], ...]
    cause: str | None = None  # why it was left out


def plain_id(cell: str, source: FileLine) -> str:
    """pandas saves the ids of a column that has gaps as decimals."""
    if "." not in cell:
        return cell
    if _ROUNDED.fullmatch(cell):
        raise InputError(
            f"{source}: the id {cell} was rounded when the file was saved, so different ids may "
            "look alike; export it again, with ids as text"
        )
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdigit() else cell


def thread_by_replies(
    messages: list[ThreadedMessage], summary: FileSummary
) -> list[list[ThreadedMessage]]:
    """A reply joins its parent's conversation, unless it is from a new customer."""
    by_id: dict[str, ThreadedMessage] = {}
    for message in messages:
        if by_id.setdefault(message.key, message) is not message and message.turn.text:
            summary.drop("messages that repeat an id", message.turn.source, message.turn.text)
    replies: defaultdict[str | None, list[ThreadedMessage]] = defaultdict(list)
    for message in by_id.values():
        has_parent = bool(message.reply_to) and message.reply_to in by_id
        replies[message.reply_to if has_parent else None].append(message)

    threads: list[list[ThreadedMessage]] = []
    openers = deque(replies.pop(None, ()))
    while openers:
        thread = [openers.popleft()]
        customer = _writer(thread[0])
        for message in thread:  # It grows as it is read.
            for reply in replies.pop(message.key, ()):
                customer = customer or _writer(reply)
                (thread if _writer(reply) in (None, customer) else openers).append(reply)
        threads.append(thread)
    for unreached, *_ in replies.values():
        raise InputError(f"{unreached.turn.source}: the reply ids go round in a circle")
    return threads


def _writer(message: ThreadedMessage) -> str | None:
    return message.customer or message.speaker if message.turn.role == "user" else None
