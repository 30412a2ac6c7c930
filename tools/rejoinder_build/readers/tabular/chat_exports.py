"""Reads chat logs that were exported as a table, with one message a row.

Conversations may interleave. They are told apart by a conversation column or, failing that, by
reply ids, and their messages are sorted by the time column if there is one.
"""

from collections import defaultdict
from collections.abc import Iterator

from rejoinder.errors import InputError
from rejoinder_build.corpus import Conversation, FileLine, FileSummary, LoggedTurn
from rejoinder_build.readers.causes import AUTOMATIC, CALLS, FORWARDS, UNMARKED
from rejoinder_build.readers.columns import StatusColumn, name_key
from rejoinder_build.readers.notes import MESSAGE_MARKS, why_unsent
from rejoinder_build.readers.speakers import Speakers, first_customer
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
    if table.has("conversation") or table.has("inbound"):
        return True
    if (table.has("speaker") and table.has("text")) or has_role_column(table):
        return True
    # A column named `text` passes for a question column too, and so shows nothing.
    has_questions = table.find("question") not in (None, table.find("text"))
    return not has_questions and not is_macro_list(table) and looks_like_chat(table)


def read_chat_export(table: Table) -> Iterator[Conversation]:
    table.summary.kind = "chat export"
    export = _Export(table)
    threads = export.threads()
    _drop_bots(threads, export.speakers, table.summary)
    times = [[] for _ in threads] if export.time is None else sort_by_time(threads)
    names_are_customers = export.speakers.are_named_customers()
    for thread, thread_times in zip(threads, times, strict=True):
        if thread[0].cause != FORWARDS:
            yield _conversation(thread, thread_times, names_are_customers)
            continue
        # A thread that opens with a forward is with its recipient, and not with the customer.
        for message in thread:
            if message.turn.text:
                table.summary.drop(FORWARDS, message.turn.source, message.turn.text)


def _conversation(
    thread: list[ThreadedMessage], times: list[float], names_are_customers: bool
) -> Conversation:
    """The customer is the first in the customer column, or else the first user with a name."""
    customers = [message.customer for message in thread]
    if names_are_customers:
        customers += [message.speaker for message in thread if message.turn.role == "user"]
    metadata: dict[str, str] = {}
    for message in reversed(thread):  # The first value of each column wins.
        metadata.update(message.metadata)
    conversation = Conversation([], customer=first_customer(customers), metadata=metadata)
    for position, message in enumerate(thread):
        if message.turn.text:
            conversation.turns.append(message.turn)
            if times:
                conversation.times.append(times[position])
    return conversation


def _drop_bots(
    threads: list[list[ThreadedMessage]], speakers: Speakers, summary: FileSummary
) -> None:
    bots = speakers.bots_beside_people(map(_repliers, threads))
    if not bots:
        return
    for thread in threads:
        for position, message in enumerate(thread):
            if message.speaker in bots and message.turn.role == "assistant":
                summary.drop(AUTOMATIC, message.turn.source, message.turn.text)
                thread[position] = message._replace(turn=_left_out(message.turn.source))


def _repliers(thread: list[ThreadedMessage]) -> set[str]:
    return {message.speaker for message in thread if message.turn.role == "assistant"}


def _left_out(source: FileLine) -> LoggedTurn:
    """A turn with no text, on neither side. It keeps a dropped row's place for its replies."""
    return LoggedTurn("tool", "", source)


class _Export:
    """A table's columns, and what they say of each row."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.dialect = Dialect(table.header.cells)
        for row in table.first_rows():
            self.dialect.translate(row)
        self.conversation = table.take("conversation")
        table.take("speaker")  # The summary lists the columns in the order in which they are taken.
        self.text = table.take("text")
        self.message_id: int | None = None
        self.reply_to: int | None = None
        if self.conversation is None and table.has("message id") and table.has("reply to"):
            self.message_id = table.take("message id")
            self.reply_to = table.take("reply to")
        marks = table.take_marks(MESSAGE_MARKS)
        self.marks = [mark for mark in marks if not self._is_all_calls(mark)]
        self.sides = Sides(table, self.dialect, self.marks)
        self.speaker = self.sides.speaker
        self.speakers = Speakers(table.names, table.summary, table.header.cell(self.speaker))
        self.time = table.take("time")
        may_lack_date = name_key(table.header.cell(self.time)) == "time"
        self.date = table.take("date") if may_lack_date else None
        self.customer = table.take("customer")
        self.author = table.take("author")
        self.agent = table.find("agent name")
        self.metadata = table.take_metadata()
        self._require_columns()

    def threads(self) -> list[list[ThreadedMessage]]:
        messages = list(self._messages())
        self.speakers.require_clear_roles(self.sides.doubt)
        if self.conversation is None:
            return thread_by_replies(messages, self.table.summary)
        by_conversation: defaultdict[str, list[ThreadedMessage]] = defaultdict(list)
        for message in messages:
            by_conversation[message.key].append(message)
        return list(by_conversation.values())

    def _require_columns(self) -> None:
        missing = []
        if self.conversation is None and self.message_id is None:
            missing.append("conversation")
        if not self.sides.are_known():
            missing.append("speaker")
        if self.text is None:
            missing.append("text")
        if missing:
            options = " and ".join(f"--{kind}-column" for kind in missing)
            raise self.table.missing(
                " or ".join(missing),
                f"this looks like a chat export, so give {options}{self.sides.doubt}",
            )

    def _messages(self) -> Iterator[ThreadedMessage]:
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
                metadata=tuple(row.filled(self.metadata).items()) if self.metadata else (),
                cause=cause,
            )

    def _turn(self, row: Row, speaker: str) -> tuple[LoggedTurn, str | None]:
        """The row's turn and, if the row is left out, the cause."""
        text = self.dialect.text(row, self.text)
        if not text:
            return self._drop(row, speaker, text, "rows with no text")
        marked = [(mark, row.cell(mark.position)) for mark in self.marks]
        # Notes and events go first, as they may have no speaker, or one that is nowhere else.
        if cause := why_unsent(marked, is_reply=False, source=row.source):
            return self._drop(row, speaker, text, cause)
        side = self.sides.of(row, speaker)
        if not (speaker or side):
            cause = why_unsent(marked, is_reply=True, source=row.source)
            if not cause or cause == UNMARKED:
                raise InputError(f"{row.source}: the message's speaker cell is empty")
            return self._drop(row, speaker, text, cause)
        role = self.speakers.role(speaker, row.source, side)
        if role is None:
            return self._drop(row, speaker, text, f"{speaker} messages")
        if role == "assistant" and (cause := why_unsent(marked, is_reply=True, source=row.source)):
            return self._drop(row, speaker, text, cause)
        return LoggedTurn(role, text, row.source), None

    def _drop(self, row: Row, speaker: str, text: str, cause: str) -> tuple[LoggedTurn, str]:
        self.speakers.is_named(speaker)  # `--assistant` also matches someone who only wrote notes.
        self.table.summary.drop(cause, row.source, text)
        return _left_out(row.source), cause

    def _is_all_calls(self, mark: StatusColumn) -> bool:
        """Whether every row's channel is the telephone. The rows are then speech, and not notes."""
        if mark.kind != "channel":
            return False
        cells = self.table.sample()[mark.position]
        source = self.table.header.source
        causes = {why_unsent([(mark, cell)], is_reply=True, source=source) for cell in cells}
        return causes == {CALLS}
