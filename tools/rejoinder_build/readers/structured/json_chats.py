"""Conversations as lists of any SDK's messages."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeGuard

from rejoinder.api import MAX_VARIABLES
from rejoinder.errors import InputError
from rejoinder.text import messages as sdk
from rejoinder.text.message_parts import Json, first_of
from rejoinder.text.placeholders import flattened
from rejoinder_build.corpus import Conversation, FileLine, FileSummary, LoggedTurn
from rejoinder_build.readers.columns import Names, StatusColumn, name_key
from rejoinder_build.readers.files import mend_surrogates
from rejoinder_build.readers.notes import AUTOMATIC, MESSAGE_MARKS, why_unsent
from rejoinder_build.readers.speakers import Speakers, as_customer
from rejoinder_build.readers.structured.json_records import as_text, value_in
from rejoinder_build.readers.tabular.times import dates_of
from rejoinder_build.readers.usual_names import BOTS

MESSAGE_LISTS = ("messages", "conversations")

# A request's limits: a value that no request can carry would never fill a placeholder.
_MAX_NAME, _MAX_VALUE = 200, 2000
_CALLERS = ("functioncall", "toolcall", "tooluse")  # speakers, in ShareGPT's shape
_DEEPEST = 2


def messages_in(record: object, source: FileLine) -> list[Any] | None:
    """A conversation's messages, under whichever key it has them."""
    match record:
        case list() if record and is_message(record[0]):
            return record
        case {"messages": list(found)} | {"conversations": list(found)} if not (
            found and _lists_in(found[0], 0) and not is_message(found[0])
        ):
            return found
    lists = _lists_in(record, _DEEPEST)
    if [key.rpartition(".")[2] for key in lists] == [
        "input",
        "output",
    ]:  # a call of the Responses API
        return [message for each in lists.values() for message in each]
    if len(lists) > 1:
        keys = " and ".join(repr(key[:40]) for key in lists)
        raise InputError(f'{source}: {keys} could each be the conversation; name one "messages"')
    return next(iter(lists.values()), None)


def is_message(value: object) -> TypeGuard[Json]:
    try:
        _, message = sdk.opened(value)
    except sdk.ShapeError:
        return False
    return not message.keys().isdisjoint((*sdk.CONTENT_KEYS, "tool_calls"))


def _lists_in(record: object, depth: int) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for key, value in record.items() if isinstance(record, dict) else ():
        if isinstance(value, list) and value and is_message(value[0]):
            found[key] = value
    if found or not depth or not isinstance(record, dict):
        return found
    inner = ((key, _lists_in(value, depth - 1)) for key, value in record.items())
    return {f"{key}.{path}": each for key, lists in inner for path, each in lists.items()}


def read_json_chats(
    records: Iterable[tuple[object, FileLine]], names: Names, summary: FileSummary
) -> Iterator[Conversation]:
    summary.kind = "conversations"
    log = _Log(names, summary)
    for record, source in records:
        if (messages := messages_in(record, source)) is None:
            raise InputError(
                f'{source}: expected an object with a list of "messages" or "intents", or one '
                "with an answer; save other questions, answers and chats as a table"
            )
        yield log.conversation(messages, record if isinstance(record, dict) else {}, source)
    log.finish()


class _Log:
    """One file's conversations."""

    def __init__(self, names: Names, summary: FileSummary) -> None:
        self._names, self._summary, self._speakers = names, summary, Speakers(names, summary)
        # Files have few sets of keys, so what each set means is worked out once.
        self._marks: dict[tuple[str, ...], list[tuple[StatusColumn, str]]] = {}
        self._keys: dict[tuple[str, tuple[str, ...]], str | None] = {}
        self._dated: list[tuple[Conversation, str]] = []
        self._repliers: set[frozenset[str]] = set()
        self._of_bots: list[
            tuple[str, list[LoggedTurn], LoggedTurn]
        ] = []  # each with its conversation's turns

    def conversation(self, messages: list[Any], record: Json, source: FileLine) -> Conversation:
        reader, labels, turns = sdk.MessageReader(), _labels(record), list[LoggedTurn]()
        repliers = set()
        for message in messages:
            try:
                speaker, fields = sdk.opened(message)
                said = self._turns(speaker, fields, reader, source)
            except sdk.UnknownTypeError as error:
                self._summary.drop("messages of an unknown type", source, str(error))
            except sdk.ShapeError as error:
                raise InputError(f"{source}: {error}") from None
            else:
                turns += said
                for turn in (turn for turn in said if turn.role == "assistant"):
                    repliers.add(speaker)
                    if name_key(speaker) in BOTS:
                        self._of_bots.append((speaker, turns, turn))
        self._repliers.add(frozenset(repliers))
        conversation = Conversation(
            turns,
            variables=_variables(record.get("variables"), source),
            customer=self._customer(labels, source),
            metadata=_metadata(labels, self._names, source),
        )
        if agent := self._value("agent name", labels, source):
            self._summary.agents.add(agent)
        first = messages[0] if messages else {}
        if time := self._value("time", labels, source) or self._value("time", first, source):
            self._dated.append((conversation, time))
        return conversation

    def finish(self) -> None:
        self._speakers.require_clear_roles()
        bots = self._speakers.bots_beside_people(self._repliers)
        for speaker, turns, turn in self._of_bots:
            if speaker in bots:
                turns[:] = [each for each in turns if each is not turn]
                self._summary.drop(AUTOMATIC, turn.source, turn.text)
        times = dates_of([time for _, time in self._dated])
        for (conversation, _), time in zip(self._dated, times, strict=False):
            conversation.times.extend([time] * len(conversation.turns))

    def _turns(
        self, speaker: str, message: Json, reader: sdk.MessageReader, source: FileLine
    ) -> list[LoggedTurn]:
        role, content = self._speakers.role(speaker, source), first_of(message, sdk.CONTENT_KEYS)
        if role is None:
            if name_key(speaker) in _CALLERS and isinstance(call := value_in(content), dict):
                reader.note_call(call)
            self._summary.drop(f"{speaker} messages", source, as_text(content) or "")
            return []
        if role != "tool" and not isinstance(content, str | list | dict):
            # A number is text in a log, and a user's null is a picture that was not exported.
            has_place = not message.keys().isdisjoint(sdk.CONTENT_KEYS)
            message = message | {"parts": as_text(content)} if has_place else message
        turns = [
            LoggedTurn(turn.role, text, source, *turn[2:])
            for turn in reader.read(role, message)
            if (text := mend_surrogates(turn.text).strip()) or turn.role == "tool"
        ]
        cause = None if role == "tool" else self._why_unsent(message, role == "assistant", source)
        if cause:
            said = [turn.text for turn in turns if turn.role != "tool"] or [as_text(content) or ""]
            self._summary.drop(cause, source, said[0])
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
            marks = (mark for mark in self._names.marks(keys) if mark.kind in MESSAGE_MARKS)
            self._marks[keys] = [(mark, keys[mark.position]) for mark in marks]
        if not self._marks[keys]:
            return None
        marked = ((mark, _cell(message[key])) for mark, key in self._marks[keys])
        return why_unsent(marked, is_reply, source)

    def _customer(self, labels: Json, source: FileLine) -> str | None:
        names = (self._value(kind, labels, source) for kind in ("customer", "author"))
        return next(filter(as_customer, names), None)

    def _value(self, kind: str, fields: Json, source: FileLine) -> str:
        keys = tuple(fields)
        if (kind, keys) not in self._keys:
            position = self._names.column(kind, keys, source)
            self._keys[kind, keys] = None if position is None else keys[position]
        value = fields.get(self._keys[kind, keys] or "")
        if isinstance(value, dict):
            value = first_of(value, ("name",) if kind == "agent name" else ("id", "email", "name"))
        return as_text(value) or ""


def _cell(value: object) -> str:
    """An object, such as Chatwoot's `content_attributes`, as a table would have it."""
    text = as_text(value)
    return str(value) if text is None else text


def _variables(given: object, source: FileLine) -> dict[str, str]:
    if given is None:
        return {}
    if not isinstance(given, dict) or len(given := flattened(given, MAX_VARIABLES)) > MAX_VARIABLES:
        raise InputError(f'{source}: "variables" must be an object of up to {MAX_VARIABLES} names')
    variables = {}
    for name, value in given.items():
        text = as_text(value)
        if text is None or len(text) > _MAX_VALUE or len(name) > _MAX_NAME:
            raise InputError(
                f'{source}: {name[:40]!r} in "variables" must be a number, true, false or text of '
                f"up to {_MAX_VALUE} characters, under a name of up to {_MAX_NAME}"
            )
        if text:
            variables[mend_surrogates(name)] = text
    return variables


def _labels(record: Json) -> Json:
    """What a record says of its conversation, at its top or under `metadata` or `variables`."""
    nested = (record.get("variables"), record.get("metadata"), record)
    return {key: value for part in nested if isinstance(part, dict) for key, value in part.items()}


def _metadata(labels: Json, names: Names, source: FileLine) -> dict[str, str]:
    if not names.columns.metadata:
        return {}
    keys, metadata = list(labels), {}
    for name, position in names.metadata_columns(keys).items():
        text = as_text(labels[keys[position]])
        if text is None:
            raise InputError(f"{source}: {name!r} must be text or a number, to serve as metadata")
        if text:
            metadata[name] = text
    return metadata
