"""The rows of a chat export as messages, and their threading by reply ids."""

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
    metadata: tuple[tuple[str, str], ...]
    cause: str | None = None  # why it was left out


def plain_id(cell: str, source: FileLine) -> str:
    """The id without the `.0` that pandas adds in a column with gaps. A rounded id is an error."""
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
    """Groups messages into conversations. Each customer under a post gets one of their own."""
    by_id: dict[str, ThreadedMessage] = {}
    for message in messages:
        if message.key not in by_id:
            by_id[message.key] = message
        elif message.turn.text:
            summary.drop("messages that repeat an id", message.turn.source, message.turn.text)

    openers: deque[ThreadedMessage] = deque()
    replies: defaultdict[str, list[ThreadedMessage]] = defaultdict(list)  # by their parent's id
    for message in by_id.values():
        if message.reply_to and message.reply_to in by_id:
            replies[message.reply_to].append(message)
        else:
            openers.append(message)

    threads = []
    while openers:
        thread = [openers.popleft()]
        customer = _customer_of(thread[0])
        for message in thread:  # The thread grows during this loop.
            for reply in replies.pop(message.key, ()):
                writer = _customer_of(reply)
                customer = customer or writer
                if writer in (None, customer):
                    thread.append(reply)
                else:
                    openers.append(reply)
        threads.append(thread)
    if replies:
        unreached = next(iter(replies.values()))
        raise InputError(f"{unreached[0].turn.source}: the reply ids go round in a circle")
    return threads


def _customer_of(message: ThreadedMessage) -> str | None:
    """The customer who wrote the message, or None if it is not a customer's."""
    if message.turn.role != "user":
        return None
    return message.customer or message.speaker
