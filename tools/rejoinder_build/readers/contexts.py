"""The conversation behind a row of a review sheet.

An answer that followed a look-up or other turns is approved only for that point of a conversation.
The sheet's `context` cell holds those turns as JSON. A sheet that has no such column names the file
and the line of the logs where they are.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from pydantic import TypeAdapter

from rejoinder.errors import InputError
from rejoinder.text.messages import Turn
from rejoinder.text.spans import words_of
from rejoinder_build.corpus import ApprovedCorrection, Conversation, FileLine, LoggedTurn

# The warnings by which a sheet marks a row that depends on its context.
AFTER_A_LOOK_UP = "after a look-up"
IN_MID_CONVERSATION = "in mid-conversation"

_Place = tuple[str, int]  # a file's name without its folder, and a line
_Call = tuple[Conversation, int]  # a conversation, and the position of a reply in it

_TURNS = TypeAdapter(list[Turn])
_LONGEST_CELL = 30_000  # a spreadsheet cuts a cell at 32,767 characters


def write_context(turns: Sequence[Turn], variables: Mapping[str, Any]) -> str:
    """The context cell, with as many of the last turns as fit in it."""
    rows = [_filled_fields(turn) for turn in turns]
    while rows:
        cell = json.dumps({"turns": rows, "variables": variables}, ensure_ascii=False)
        if len(cell) <= _LONGEST_CELL:
            return cell
        oldest_quarter = 1 + len(rows) // 4
        rows = rows[oldest_quarter:]
    return ""


def _filled_fields(turn: Turn) -> dict[str, Any]:
    return {name: value for name, value in turn._asdict().items() if value or name == "text"}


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
) -> list[ApprovedCorrection]:
    """The rows that have turns, followed by those whose turns could be found in the logs."""
    complete = [row for row in rows if row.turns]
    waiting = [row for row in rows if not row.turns]
    places = {_place(row.logged_at) for row in waiting if row.logged_at}
    if not places:
        return complete
    calls = _calls_at(places, conversations)
    for row in waiting:
        if not row.logged_at:
            continue
        for conversation, position in calls[_place(row.logged_at)]:
            before = conversation.turns[:position]
            if _ends_in_question(before, row.answer.examples):
                row.turns = [turn.as_sent() for turn in before]
                row.variables = conversation.variables
                complete.append(row)
                break
    return complete


def _calls_at(
    places: set[_Place], conversations: Sequence[Conversation]
) -> dict[_Place, list[_Call]]:
    """A place may have several calls, since one line of JSON holds a whole conversation."""
    calls: dict[_Place, list[_Call]] = {place: [] for place in places}
    for conversation in conversations:
        for position in conversation.call_positions():
            place = _place(conversation.turns[position].source)
            if place in calls:
                calls[place].append((conversation, position))
    return calls


def _ends_in_question(turns: Sequence[LoggedTurn], questions: Sequence[str]) -> bool:
    """Whether the user's last message has most of the questions' words."""
    asked: set[str] = set()
    for question in questions:
        asked.update(words_of(question))
    said = [turn.text for turn in turns if turn.role == "user"]
    if not said:
        return False
    shared = asked.intersection(words_of(said[-1]))
    return len(shared) > len(asked) / 2


def _place(source: FileLine) -> _Place:
    # A Windows path is split at both kinds of slash, so the sheet may come from any system.
    return PureWindowsPath(source.file).name, source.line
