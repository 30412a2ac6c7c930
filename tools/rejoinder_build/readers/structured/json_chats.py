"""Conversations in the OpenAI, Anthropic and ShareGPT shapes."""

from collections.abc import Iterable, Iterator
from typing import Any

from rejoinder.api import MAX_VARIABLES
from rejoinder.errors import InputError
from rejoinder.text.messages import Role, turns_of
from rejoinder_build.corpus import Conversation, FileSummary, Source, Turn
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.files import mend_surrogates
from rejoinder_build.readers.notes import NOTE_KINDS, why_unsent
from rejoinder_build.readers.speakers import Speakers, as_customer
from rejoinder_build.readers.structured.json_records import as_text

# A request's limits: a value that no request can carry would never fill a placeholder.
_MAX_NAME, _MAX_VALUE = 200, 2000
# An assistant's message that has one of these needs no content.
_UNSAID_KEYS = frozenset(("tool_calls", "function_call", "refusal", "audio", "reasoning_content"))
_UNSAID_TYPES = ("function_call", "reasoning")


def read_json_chats(
    records: Iterable[tuple[object, Source]], names: Names, summary: FileSummary
) -> Iterator[Conversation]:
    summary.kind = "conversations"
    reader = _Messages(names, summary)
    for record, source in records:
        match record:
            case dict({"messages": list(messages)} | {"conversations": list(messages)}):
                labels = _labels(record)
                yield Conversation(
                    [turn for message in messages for turn in reader.turns(message, source)],
                    variables=_variables(record.get("variables"), source),
                    customer=_customer(labels, names, source),
                    metadata=_metadata(labels, names, source),
                )
            case _:
                raise InputError(
                    f'{source}: expected an object with a "messages", "conversations" or "intents" '
                    "list; save other questions, answers and chats as a table"
                )
    reader.speakers.require_clear_roles()


class _Messages:
    def __init__(self, names: Names, summary: FileSummary) -> None:
        self.speakers = Speakers(names, summary)
        self._names, self._dropped = names, summary.dropped
        self._mark_keys: dict[tuple[str, ...], dict[str, str]] = {}  # by a message's keys

    def turns(self, message: Any, source: Source) -> list[Turn]:
        content: object
        match message:
            case {"role": str(speaker), "content": content}:
                pass
            case {"from": str(speaker), "value": content}:
                pass
            case {"type": "function_call_output", "output": content}:
                speaker = "tool"
            case dict() if _UNSAID_KEYS & message.keys() or message.get("type") in _UNSAID_TYPES:
                speaker, content = "assistant", None
            case _:
                raise InputError(
                    f'{source}: a message needs "role" and "content", or "from" and "value"'
                )
        role = self.speakers.role(speaker, source)
        if role is None:
            return []
        if cause := self._why_unsent(message, role, source):
            self._dropped[cause] += 1
            return []
        turns = _turns(role, content, as_text(message.get("name")) or "", source)
        if not turns:
            self._dropped["tool calls, refusals and other messages with no text"] += 1
        return turns

    def _why_unsent(self, message: dict[str, Any], role: Role, source: Source) -> str | None:
        if role == "assistant" and message.get("weight") in (0, "0"):
            return "replies with a weight of 0"
        keys = tuple(message)
        if keys not in self._mark_keys:
            found = {kind: self._names.column(kind, keys, source) for kind in NOTE_KINDS}
            self._mark_keys[keys] = {k: keys[at] for k, at in found.items() if at is not None}
        marks = {kind: as_text(message[key]) or "" for kind, key in self._mark_keys[keys].items()}
        return why_unsent(marks, role == "assistant", source)


def _turns(role: Role, content: object, tool: str, source: Source) -> list[Turn]:
    if role != "tool" and not isinstance(content, list) and (content := as_text(content)) is None:
        raise InputError(f"{source}: a message's content must be text, a list of parts or null")
    try:
        turns = [
            Turn(turn.role, mend_surrogates(turn.text).strip(), source, *turn[2:])
            for turn in turns_of(role, content, tool)
        ]
    except (RecursionError, TypeError) as error:
        raise InputError(f"{source}: a tool result is nested too deeply, or is not JSON") from error
    return [turn for turn in turns if turn.text or turn.role == "tool"]


def _variables(given: object, source: Source) -> dict[str, str]:
    if given is None:
        return {}
    if not isinstance(given, dict) or len(given) > MAX_VARIABLES:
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


def _labels(record: dict[str, Any]) -> dict[str, Any]:
    """What a record says of its conversation, at its top or under `metadata` or `variables`."""
    nested = (record.get("variables"), record.get("metadata"), record)
    return {key: value for part in nested if isinstance(part, dict) for key, value in part.items()}


def _customer(labels: dict[str, Any], names: Names, source: Source) -> str | None:
    keys = list(labels)
    for kind in ("customer", "author"):
        if (position := names.column(kind, keys, source)) is not None:
            value = labels[keys[position]]
            if isinstance(value, dict):
                value = value.get("id") or value.get("email") or value.get("name")
            if name := as_customer(as_text(value) or ""):
                return name
    return None


def _metadata(labels: dict[str, Any], names: Names, source: Source) -> dict[str, str]:
    keys, metadata = list(labels), {}
    for name, position in names.metadata_columns(keys).items():
        text = as_text(labels[keys[position]])
        if text is None:
            raise InputError(f"{source}: {name!r} must be text or a number, to serve as metadata")
        if text:
            metadata[name] = text
    return metadata
