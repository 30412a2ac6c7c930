"""Conversations in the OpenAI and ShareGPT shapes, as JSON or JSON Lines."""

import json
import re
from collections.abc import Iterator

from rejoinder.errors import InputError
from rejoinder_build.corpus import Conversation, Source, Turn
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.files import InputFile, mend_surrogates
from rejoinder_build.readers.speakers import Speakers

# A message that is just a number stays as it was written.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_SEPARATOR = re.compile(r"[\s,]*")


def read_json_chats(file: InputFile, names: Names) -> Iterator[Conversation]:
    speakers = Speakers(names)
    for record, source in _records(file):
        turns = [_turn(message, source, speakers) for message in _messages(record, source)]
        yield Conversation([turn for turn in turns if turn])
    speakers.require_clear_roles()


def _records(file: InputFile) -> Iterator[tuple[object, Source]]:
    opening = "".join(file.first_lines(1)).strip()
    if file.suffix != ".json" and opening != "{" and not opening.startswith("["):
        for line, source in file.lines():
            yield from _values(line, source)
        return
    text = file.text().rstrip()
    if opening.startswith("["):
        if not text.endswith("]"):
            end = Source(file.name, text.count("\n") + 1)
            raise InputError(f"{end}: not valid JSON (the file ends before its list is closed)")
        # Without its brackets the list is read item by item, and so each item's line is known.
        text = text.replace("[", "", 1).removesuffix("]")
    yield from _values(text, Source(file.name, 1))


def _values(text: str, start: Source) -> Iterator[tuple[object, Source]]:
    """The values that follow one another in the text, each with the line that it starts on."""
    source, counted, end = start, 0, 0
    while (gap := _SEPARATOR.match(text, end)) and gap.end() < len(text):
        source = Source(start.file, source.line + text.count("\n", counted, gap.end()))
        counted = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            source = Source(start.file, start.line + error.lineno - 1)
            cause = f"{error.msg}: column {error.colno}"
            raise InputError(f"{source}: not valid JSON ({cause})") from error
        except RecursionError as error:
            raise InputError(f"{source}: the JSON is nested too deeply") from error
        yield value, source


def _messages(record: object, source: Source) -> list[object]:
    match record:
        case {"messages": list(messages)} | {"conversations": list(messages)}:
            return messages
    raise InputError(f'{source}: expected an object with a "messages" or "conversations" list')


def _turn(message: object, source: Source, speakers: Speakers) -> Turn | None:
    match message:
        case {"role": str(speaker), "content": content} | {"from": str(speaker), "value": content}:
            role = speakers.role(speaker, source)
            text = _text(content, source).strip() if role else ""
            return Turn(role, mend_surrogates(text), source) if role and text else None
        case {"tool_calls": _} | {"function_call": _}:
            return None
    raise InputError(f'{source}: a message needs "role" and "content", or "from" and "value"')


def _text(content: object, source: Source) -> str:
    match content:
        case str():
            return content
        case None:
            return ""
        case list():
            # Pictures, sound and tool calls have no text.
            parts = (part.get("text") if isinstance(part, dict) else part for part in content)
            return "\n".join(part for part in parts if isinstance(part, str))
    raise InputError(f"{source}: a message's content must be text, a list of parts or null")
