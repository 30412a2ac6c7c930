"""Reads conversations that are lists of messages, in any SDK's shape or in ShareGPT's.

Plain text and tool results are kept. Reasoning, refusals, audio, messages that were cut short and
replies with a weight of 0 are dropped.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeGuard

from rejoinder.api import MAX_VARIABLES
from rejoinder.errors import InputError
from rejoinder.text import messages as sdk
from rejoinder.text.message_parts import Json, first_of
from rejoinder.text.placeholders import flattened
from rejoinder_build.corpus import Conversation, FileLine, FileSummary, LoggedTurn
from rejoinder_build.readers.causes import AUTOMATIC
from rejoinder_build.readers.columns import Names, StatusColumn, name_key
from rejoinder_build.readers.errors import quoted
from rejoinder_build.readers.files import mend_surrogates
from rejoinder_build.readers.notes import MESSAGE_MARKS, why_unsent
from rejoinder_build.readers.speakers import Speakers, first_customer
from rejoinder_build.readers.structured.json_records import Record, as_text, value_in
from rejoinder_build.readers.tabular.times import dates_of
from rejoinder_build.readers.usual_names import BOTS

MESSAGE_LISTS = ("messages", "conversations")

# These are a request's limits. A value that no request can carry would never fill a placeholder.
_MAX_NAME = 200
_MAX_VALUE = 2000
_CALLERS = ("functioncall", "toolcall", "tooluse")  # ShareGPT's speakers for a call to a tool
_DEEPEST = 2  # how many objects deep a list of messages is looked for


class _BotReply(NamedTuple):
    speaker: str
    turn: LoggedTurn
    among: list[LoggedTurn]  # the turns of its conversation


def messages_in(record: object, source: FileLine) -> list[Any] | None:
    """A conversation's messages, under whichever key it has them. None if it has none."""
    if _is_message_list(record):
        return record
    match record:
        case {"messages": list(found)} | {"conversations": list(found)}:
            if not _is_list_of_conversations(found):
                return found
    lists = _lists_in(record, _DEEPEST)
    last_keys = [path.rpartition(".")[2] for path in lists]
    if last_keys == ["input", "output"]:  # A call of the Responses API has its two halves apart.
        given, answered = lists.values()
        return given + answered
    if len(lists) > 1:
        keys = " and ".join(map(quoted, lists))
        raise InputError(f'{source}: {keys} could each be the conversation; name one "messages"')
    return next(iter(lists.values()), None)


def is_message(value: object) -> TypeGuard[Json]:
    try:
        _, message = sdk.opened(value)
    except sdk.ShapeError:
        return False
    return not message.keys().isdisjoint((*sdk.CONTENT_KEYS, "tool_calls"))


def _is_message_list(value: object) -> TypeGuard[list[Any]]:
    return isinstance(value, list) and bool(value) and is_message(value[0])


def _is_list_of_conversations(values: list[Any]) -> bool:
    return bool(values) and bool(_lists_in(values[0], depth=0)) and not is_message(values[0])


def _lists_in(record: object, depth: int) -> dict[str, list[Any]]:
    """An object's lists of messages by their keys or, if it has none, those within it by path."""
    if not isinstance(record, dict):
        return {}
    found = {key: value for key, value in record.items() if _is_message_list(value)}
    if found or not depth:
        return found
    for key, value in record.items():
        for path, messages in _lists_in(value, depth - 1).items():
            found[f"{key}.{path}"] = messages
    return found


def read_json_chats(
    records: Iterable[Record], names: Names, summary: FileSummary
) -> Iterator[Conversation]:
    summary.kind = "conversations"
    log = _ChatLog(names, summary)
    for record, source in records:
        messages = messages_in(record, source)
        if messages is None:
            raise InputError(
                f'{source}: expected an object with a list of "messages" or "intents", or one '
                "with an answer; save other questions, answers and chats as a table"
            )
        yield log.conversation(messages, record if isinstance(record, dict) else {}, source)
    log.finish()


class _ChatLog:
    """Reads one file's conversations. `finish` then does what depends on all of them."""

    def __init__(self, names: Names, summary: FileSummary) -> None:
        self._names = names
        self._summary = summary
        self._speakers = Speakers(names, summary)
        # Files have few sets of keys, so what each set means is worked out once.
        self._marks: dict[tuple[str, ...], list[StatusColumn]] = {}
        self._keys: dict[tuple[str, tuple[str, ...]], str | None] = {}
        self._dated: list[tuple[Conversation, str]] = []
        self._repliers: set[frozenset[str]] = set()  # who replied, in each conversation
        self._bot_replies: list[_BotReply] = []

    def conversation(self, messages: list[Any], record: Json, source: FileLine) -> Conversation:
        details = _details(record)
        conversation = Conversation(
            self._all_turns(messages, source),
            variables=_variables(record.get("variables"), source),
            customer=self._customer(details, source),
            metadata=_metadata(details, self._names, source),
        )
        if agent := self._value("agent name", details, source):
            self._summary.agents.add(agent)
        first = messages[0] if messages else {}
        if time := self._value("time", details, source) or self._value("time", first, source):
            self._dated.append((conversation, time))
        return conversation

    def finish(self) -> None:
        self._speakers.require_clear_roles()
        bots = self._speakers.bots_beside_people(self._repliers)
        for reply in self._bot_replies:
            if reply.speaker in bots:
                reply.among[:] = [turn for turn in reply.among if turn is not reply.turn]
                self._summary.drop(AUTOMATIC, reply.turn.source, reply.turn.text)
        # Every turn gets its conversation's time. There are no times unless all can be read.
        times = dates_of([time for _, time in self._dated])
        for (conversation, _), time in zip(self._dated, times, strict=False):
            conversation.times.extend([time] * len(conversation.turns))

    def _all_turns(self, messages: list[Any], source: FileLine) -> list[LoggedTurn]:
        reader = sdk.MessageReader()
        turns: list[LoggedTurn] = []
        repliers = set()
        for message in messages:
            try:
                speaker, fields = sdk.opened(message)
                said = self._turns(speaker, fields, reader, source)
            except sdk.UnknownTypeError as error:
                self._summary.drop("messages of an unknown type", source, str(error))
                continue
            except sdk.ShapeError as error:
                raise InputError(f"{source}: {error}") from None
            turns += said
            for turn in said:
                if turn.role == "assistant":
                    repliers.add(speaker)
                    if name_key(speaker) in BOTS:
                        self._bot_replies.append(_BotReply(speaker, turn, among=turns))
        self._repliers.add(frozenset(repliers))
        return turns

    def _turns(
        self, speaker: str, message: Json, reader: sdk.MessageReader, source: FileLine
    ) -> list[LoggedTurn]:
        """One message's turns. Its tool results stay even if its text is left out."""
        role = self._speakers.role(speaker, source)
        content = first_of(message, sdk.CONTENT_KEYS)
        if role is None:
            if name_key(speaker) in _CALLERS and isinstance(call := value_in(content), dict):
                reader.note_call(call)
            self._summary.drop(f"{speaker} messages", source, as_text(content) or "")
            return []
        is_number_or_null = not isinstance(content, str | list | dict)
        if role != "tool" and is_number_or_null and not message.keys().isdisjoint(sdk.CONTENT_KEYS):
            # A number is text in a log, and a user's null is a picture that was not exported.
            message = message | {"parts": as_text(content)}
        turns = []
        for turn in reader.read(role, message):
            text = mend_surrogates(turn.text).strip()
            if text or turn.role == "tool":
                turns.append(
                    LoggedTurn(turn.role, text, source, turn.tool, turn.arguments, turn.failed)
                )
        cause = None if role == "tool" else self._why_unsent(message, role == "assistant", source)
        if cause:
            texts = [turn.text for turn in turns if turn.role != "tool"]
            example = texts[0] if texts else as_text(content)
            self._summary.drop(cause, source, example or "")
            return [turn for turn in turns if turn.role == "tool"]
        if not turns:
            self._summary.drop("tool calls, refusals and other messages with no text", source)
        elif role == "assistant" and isinstance(message.get("name"), str):
            self._summary.agents.add(message["name"])
        return turns

    def _why_unsent(self, message: Json, is_reply: bool, source: FileLine) -> str | None:
        if is_reply and message.get("weight") in (0, "0"):
            return "replies with a weight of 0"
        if is_reply and (cause := sdk.why_no_reply(message)):
            return cause
        keys = tuple(message)
        if keys not in self._marks:
            marks = self._names.marks(keys)
            self._marks[keys] = [mark for mark in marks if mark.kind in MESSAGE_MARKS]
        if not self._marks[keys]:
            return None
        marked = ((mark, _cell(message[mark.name])) for mark in self._marks[keys])
        return why_unsent(marked, is_reply, source)

    def _customer(self, details: Json, source: FileLine) -> str | None:
        return first_customer(self._value(kind, details, source) for kind in ("customer", "author"))

    def _value(self, kind: str, fields: Json, source: FileLine) -> str:
        """The text under the key that would be a table's column of this kind."""
        keys = tuple(fields)
        if (kind, keys) not in self._keys:
            position = self._names.column(kind, keys, source)
            self._keys[kind, keys] = None if position is None else keys[position]
        value = fields.get(self._keys[kind, keys] or "")
        if isinstance(value, dict):  # A person may be an object.
            inner_keys = ("name",) if kind == "agent name" else ("id", "email", "name")
            value = first_of(value, inner_keys)
        return as_text(value) or ""


def _cell(value: object) -> str:
    """A value as a table's cell would have it, even an object such as `content_attributes`."""
    text = as_text(value)
    return str(value) if text is None else text


def _variables(given: object, source: FileLine) -> dict[str, str]:
    if given is None:
        return {}
    flat = flattened(given, MAX_VARIABLES) if isinstance(given, dict) else None
    if flat is None or len(flat) > MAX_VARIABLES:
        raise InputError(f'{source}: "variables" must be an object of up to {MAX_VARIABLES} names')
    variables = {}
    for name, value in flat.items():
        text = as_text(value)
        if text is None or len(text) > _MAX_VALUE or len(name) > _MAX_NAME:
            raise InputError(
                f'{source}: {quoted(name)} in "variables" must be a number, true, false or text of '
                f"up to {_MAX_VALUE} characters, under a name of up to {_MAX_NAME}"
            )
        if text:
            variables[mend_surrogates(name)] = text
    return variables


def _details(record: Json) -> Json:
    """What a record says of its conversation, at its top or under `metadata` or `variables`."""
    details: Json = {}
    for part in (record.get("variables"), record.get("metadata"), record):
        if isinstance(part, dict):
            details |= part
    return details


def _metadata(details: Json, names: Names, source: FileLine) -> dict[str, str]:
    if not names.columns.metadata:
        return {}
    keys = list(details)
    metadata = {}
    for name, position in names.metadata_columns(keys).items():
        text = as_text(details[keys[position]])
        if text is None:
            raise InputError(f"{source}: {name!r} must be text or a number, to serve as metadata")
        if text:
            metadata[name] = text
    return metadata
