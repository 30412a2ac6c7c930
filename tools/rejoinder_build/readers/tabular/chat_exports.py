"""Chat logs exported as a table, with one message a row."""

from collections import defaultdict
from collections.abc import Iterator

from rejoinder.errors import InputError
from rejoinder_build.corpus import Conversation, FileSummary, LoggedTurn
from rejoinder_build.readers.columns import CHAT_KINDS, StatusColumn, name_key
from rejoinder_build.readers.notes import (
    AUTOMATIC,
    CALLS,
    FORWARDS,
    MESSAGE_MARKS,
    UNMARKED,
    why_unsent,
)
from rejoinder_build.readers.speakers import Speakers, as_customer
from rejoinder_build.readers.tabular.advice import has_role_column, is_macro_list, looks_like_chat
from rejoinder_build.readers.tabular.desks import Dialect
from rejoinder_build.readers.tabular.sides import Sides
from rejoinder_build.readers.tabular.tables import Row, Table
from rejoinder_build.readers.tabular.threads import ThreadedMessage, plain_id, thread_by_replies
from rejoinder_build.readers.tabular.times import sort_by_time


def is_chat_export(table: Table) -> bool:
    if table.has("answer"):
        if table.has("question") or table.has("approve"):
            return False
        # What agents wrote to one customer must not pass for approved answers.
        return table.has("conversation") or table.has("inbound") or has_role_column(table)
    if any(map(table.has, ("conversation", "inbound"))) or all(map(table.has, CHAT_KINDS[1:])):
        return True
    if has_role_column(table):
        return True
    return not (_names_questions(table) or is_macro_list(table)) and looks_like_chat(table)


def read_chat_export(table: Table) -> Iterator[Conversation]:
    table.summary.kind = "chat export"
    export = _Export(table)
    messages = list(export.messages())
    export.speakers.require_clear_roles(export.sides.doubt)
    if export.conversation is None:
        threads = thread_by_replies(messages, table.summary)
    else:
        by_id: defaultdict[str, list[ThreadedMessage]] = defaultdict(list)
        for message in messages:
            by_id[message.key].append(message)
        threads = list(by_id.values())
    _drop_bots(threads, export.speakers, table.summary)
    times = [[] for _ in threads] if export.time is None else sort_by_time(threads)
    names_are_customers = export.speakers.are_named_customers()
    for thread, sent in zip(threads, times, strict=True):
        if thread[0].cause == FORWARDS:  # It is with whomever the forward went to.
            for turn in (message.turn for message in thread if message.turn.text):
                table.summary.drop(FORWARDS, turn.source, turn.text)
            continue
        customers = [message.customer for message in thread]
        if names_are_customers:
            customers += [message.speaker for message in thread if message.turn.role == "user"]
        yield Conversation(
            [message.turn for message in thread if message.turn.text],
            customer=next(filter(as_customer, customers), None),
            metadata={name: cell for message in reversed(thread) for name, cell in message.labels},
            times=[time for time, message in zip(sent, thread, strict=False) if message.turn.text],
        )


def _drop_bots(
    threads: list[list[ThreadedMessage]], speakers: Speakers, summary: FileSummary
) -> None:
    repliers = ({m.speaker for m in thread if m.turn.role == "assistant"} for thread in threads)
    bots = speakers.bots_beside_people(repliers)
    for thread in threads if bots else ():
        for position, message in enumerate(thread):
            if message.speaker in bots and message.turn.role == "assistant":
                summary.drop(AUTOMATIC, message.turn.source, message.turn.text)
                thread[position] = message._replace(
                    turn=LoggedTurn("tool", "", message.turn.source)
                )


def _names_questions(table: Table) -> bool:
    return table.find("question") not in (None, table.find("text"))


class _Export:
    """A table's columns, and what they say of each row."""

    def __init__(self, table: Table) -> None:
        self.table, self.dialect = table, Dialect(table.header.cells)
        for row in table.first_rows():
            self.dialect.translate(row)
        self.conversation, _, self.text = map(table.take, CHAT_KINDS)
        is_threaded = self.conversation is None and all(map(table.has, ("message id", "reply to")))
        self.message_id = table.take("message id") if is_threaded else None
        self.reply_to = table.take("reply to") if is_threaded else None
        self.marks = [
            mark for mark in table.take_marks(MESSAGE_MARKS) if not self._is_all_calls(mark)
        ]
        self.sides = Sides(table, self.dialect, self.marks)
        self.speaker = self.sides.speaker
        self.speakers = Speakers(table.names, table.summary, table.header.cell(self.speaker))
        self.time = table.take("time")
        self.date = table.take("date") if name_key(table.header.cell(self.time)) == "time" else None
        self.customer, self.author = table.take("customer"), table.take("author")
        self.agent, self.metadata = table.find("agent name"), table.take_metadata()

        found = (is_threaded or self.conversation, self.sides.are_known() or None, self.text)
        if missing := [kind for kind, at in zip(CHAT_KINDS, found, strict=True) if at is None]:
            options = " and ".join(f"--{kind}-column" for kind in missing)
            raise table.missing(
                " or ".join(missing),
                f"this looks like a chat export, so give {options}{self.sides.doubt}",
            )

    def messages(self) -> Iterator[ThreadedMessage]:
        """What is left out stays as a message with no text, as others may reply to it."""
        key = self.message_id if self.conversation is None else self.conversation
        for row in self.table.rows(key, self.speaker, self.text):
            self.dialect.translate(row)
            speaker = plain_id(row.cell(self.speaker), row.source)
            turn, cause = self._turn(row, speaker)
            if turn.text and not row.cell(key):
                kind = "id" if self.conversation is None else "conversation"
                raise InputError(f"{row.source}: the message's {kind} cell is empty")
            if turn.role == "assistant" and self.agent is not None:
                self.table.summary.agents.add(row.cell(self.agent))
            author = row.cell(self.author) if turn.role == "user" else ""
            yield ThreadedMessage(
                turn=turn,
                speaker=speaker,
                key=plain_id(row.cell(key), row.source),
                reply_to=plain_id(row.cell(self.reply_to), row.source),
                time=f"{row.cell(self.date)} {row.cell(self.time)}".strip(),
                customer=plain_id(row.cell(self.customer) or author, row.source),
                labels=tuple(row.filled(self.metadata).items()) if self.metadata else (),
                cause=cause,
            )

    def _turn(self, row: Row, speaker: str) -> tuple[LoggedTurn, str | None]:
        text = self.dialect.text(row, self.text)
        marked = [(mark, row.cell(mark.position)) for mark in self.marks]
        # Notes and events go first, as they may have no speaker, or one that is nowhere else.
        cause = why_unsent(marked, False, row.source) if text else "rows with no text"
        if not cause:
            side = self.sides.of(row, speaker)
            if not (speaker or side):
                cause = why_unsent(marked, True, row.source)
                if not cause or cause == UNMARKED:
                    raise InputError(f"{row.source}: the message's speaker cell is empty")
            elif (role := self.speakers.role(speaker, row.source, side)) is None:
                cause = f"{speaker} messages"
            elif role != "assistant" or not (cause := why_unsent(marked, True, row.source)):
                return LoggedTurn(role, text, row.source), None
        self.speakers.is_named(speaker)
        self.table.summary.drop(cause, row.source, text)
        return LoggedTurn("tool", "", row.source), cause

    def _is_all_calls(self, mark: StatusColumn) -> bool:
        """Where every row's channel is the telephone, the rows are what was said, and not notes."""
        cells, source = self.table.sample()[mark.position], self.table.header.source
        return (
            mark.kind == "channel"
            and bool(cells)
            and all(why_unsent([(mark, cell)], True, source) == CALLS for cell in cells)
        )
