"""The conversation that a sheet's row came from, which the row's approval depends on."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from pydantic import TypeAdapter

from rejoinder.errors import InputError
from rejoinder.text.messages import Turn
from rejoinder.text.spans import words_of
from rejoinder_build.corpus import ApprovedCorrection, Conversation, FileLine

AFTER_A_LOOK_UP, IN_MID_CONVERSATION = "after a look-up", "in mid-conversation"

_TURNS = TypeAdapter(list[Turn])
_LONGEST_CELL = 30_000  # a spreadsheet cuts a cell at 32,767 characters


def write_context(turns: Sequence[Turn], variables: Mapping[str, Any]) -> str:
    """As many of the last turns as a cell holds."""
    rows = [{k: v for k, v in turn._asdict().items() if v or k == "text"} for turn in turns]
    while rows:
        cell = json.dumps({"turns": rows, "variables": variables}, ensure_ascii=False)
        if len(cell) <= _LONGEST_CELL:
            return cell
        rows = rows[1 + len(rows) // 4 :]
    return ""


def read_context(cell: str, source: FileLine) -> tuple[list[Turn], dict[str, Any]]:
    try:
        stored = json.loads(cell)
        return _TURNS.validate_python(stored["turns"]), dict(stored["variables"])
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            f"{source}: the context cell has been changed; restore it, or do not approve the row"
        ) from error


def with_contexts(
    rows: Sequence[ApprovedCorrection], conversations: Sequence[Conversation]
) -> Iterator[ApprovedCorrection]:
    """A row without a context cell gets its turns from the logs that it points to, if it can."""
    waiting = [row for row in rows if not row.turns]
    yield from (row for row in rows if row.turns)
    calls: dict[tuple[str, int], list[tuple[Conversation, int]]] = {
        _place(row.logged_at): [] for row in waiting if row.logged_at
    }
    for conversation in conversations if calls else ():
        for place in conversation.call_positions():
            calls.get(_place(conversation.turns[place].source), []).append((conversation, place))
    for row in waiting:
        asked = {word for text in row.answer.examples for word in words_of(text)}
        for conversation, place in calls[_place(row.logged_at)] if row.logged_at else ():
            said = [turn.text for turn in conversation.turns[:place] if turn.role == "user"]
            if said and 2 * len(asked.intersection(words_of(said[-1]))) > len(asked):
                row.turns = [turn.as_sent() for turn in conversation.turns[:place]]
                row.variables = conversation.variables
                yield row
                break


def _place(source: FileLine) -> tuple[str, int]:
    return PureWindowsPath(source.file).name, source.line
