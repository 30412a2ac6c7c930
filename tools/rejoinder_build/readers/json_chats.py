"""Conversations in the OpenAI, Anthropic and ShareGPT shapes."""

from collections.abc import Iterator
from typing import Any

from rejoinder.api import MAX_VARIABLES
from rejoinder.errors import InputError
from rejoinder.text.messages import turns_of
from rejoinder_build.corpus import Conversation, Source, Turn
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.files import InputFile, mend_surrogates
from rejoinder_build.readers.json_records import as_text, read_records
from rejoinder_build.readers.speakers import Speakers, as_customer

# A request's limits: a value that no request can carry would never fill a placeholder.
_MAX_NAME, _MAX_VALUE = 200, 2000


def read_json_chats(file: InputFile, names: Names) -> Iterator[Conversation]:
    file.summary.kind = "JSON conversations"
    speakers = Speakers(names, file.summary)
    for record, source in read_records(file):
        match record:
            case dict({"messages": list(messages)} | {"conversations": list(messages)}):
                pass
            case _:
                raise InputError(
                    f'{source}: expected an object with a "messages" or "conversations" list'
                )
        labels = _labels(record)
        yield Conversation(
            [turn for message in messages for turn in _turns(message, source, speakers)],
            variables=_variables(record.get("variables"), source),
            customer=_customer(labels, names, source),
            metadata=_metadata(labels, names, source),
        )
    speakers.require_clear_roles()


def _turns(message: object, source: Source, speakers: Speakers) -> list[Turn]:
    match message:
        case {"role": str(speaker), "content": content} | {"from": str(speaker), "value": content}:
            role = speakers.role(speaker, source)
        case {"tool_calls": _} | {"function_call": _}:
            return []
        case _:
            raise InputError(
                f'{source}: a message needs "role" and "content", or "from" and "value"'
            )
    if role is None:
        return []
    if role != "tool" and not isinstance(content, list) and (content := as_text(content)) is None:
        raise InputError(f"{source}: a message's content must be text, a list of parts or null")
    try:
        turns = [(side, mend_surrogates(text).strip()) for side, text in turns_of(role, content)]
    except RecursionError as error:
        raise InputError(f"{source}: a tool result is nested too deeply") from error
    return [Turn(side, text, source) for side, text in turns if text or side == "tool"]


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
