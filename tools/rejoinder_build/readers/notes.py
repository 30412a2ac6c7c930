"""Reads a message's status columns, to tell a reply from a note, a draft, an event and the like.

A mark of visibility that is not understood stops the build, since a guess could leak a note.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from rejoinder.errors import InputError
from rejoinder.text.normalising import word_set
from rejoinder_build.corpus import FileLine
from rejoinder_build.readers.causes import (
    AUTOMATIC,
    CALLS,
    DELETED,
    DRAFTS,
    EVENTS,
    FAILED,
    FORWARDS,
    MERGES,
    NOTES,
    TRANSCRIPTS,
    UNMARKED,
)
from rejoinder_build.readers.columns import StatusColumn, name_key
from rejoinder_build.readers.errors import unknown_visibility
from rejoinder_build.readers.usual_names import MARK_KINDS

MESSAGE_MARKS = frozenset(MARK_KINDS) - {"active", "inactive"}

_TRUE = "true t yes y x 1 1.0 wahr vrai verdadero verdadeiro vero ja oui sí si sim да 是 はい"
_FALSE = "false f no n 0 0.0 falsch faux falso nein non não nee нет 否 いいえ"
_TRUTHS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_BLANKS = ("", "nan", "nat", "null", "none", "\\n")

_FLAGS = {
    "draft": DRAFTS,
    "deleted": DELETED,
    "failed": FAILED,
    "forward": FORWARDS,
    "automatic": AUTOMATIC,
}
_NOTE = r"(?<![a-z])(?:note|private|internal|whisper|agents?_only|staff_only)"
_CALL = r"^(?:(?:in|out)bound_)?(?:(?:tele)?phone|voice|call)(?:_?(?:call|comment|log|mail))?$"
_FORWARD = r"^(?:e?mail_?)?(?:forward|fwd)|^side_conversation"
_AUTOMATIC = r"^auto(?:mat|_?re[ps])|^(?:rule|trigger|workflow|campaign)$|csat|survey|^away|^out_of"
_STATES = {
    DRAFTS: r"^(?:drafts?|(?:under_?|in_)?review|scheduled|unsent|not_sent)$|_draft$|^draft_",
    FAILED: r"^(?:(?:send_|delivery_)?fail(?:ed|ure)|error|bounced?|undeliver\w+|not_delivered)$",
    DELETED: r"^(?:deleted|hidden|removed|redacted|trash(?:ed)?|recalled)$",
}
# What each kind of column calls a message that is no reply, in lower case with `_` between words.
_WORDS = {
    "message type": {
        EVENTS: r"^(?:activity|system|event|line_?item|log|audit|notification|assign\w*)$"
        r"|^(?:system|event|activity)_|(?:^|_)(?:change|changed|event)$",
        MERGES: "^merge",
        FORWARDS: _FORWARD,
        TRANSCRIPTS: "transcript",
        NOTES: _NOTE,
        CALLS: _CALL,
        AUTOMATIC: f"^template$|{_AUTOMATIC}",
        **_STATES,
    },
    "state": {NOTES: "^(?:note|private|internal)(?:_note)?$", **_STATES},
    "channel": {
        MERGES: "^merge",
        FORWARDS: "^forward|^side_conversation",
        TRANSCRIPTS: "transcript",
        NOTES: "^(?:(?:private|internal)_note|internal)$",
        CALLS: _CALL,
        AUTOMATIC: _AUTOMATIC,
    },
    "attributes": {
        DELETED: r"deleted_?true",
        FAILED: r"external_error_(?!null|none|nil)\w",
        AUTOMATIC: r"(?:automation_rule|campaign)_id_\d",
        FORWARDS: r"(?:fw_pci|forward_parent_conversation_id)_\d",  # FreeScout's
    },
    "part type": {NOTES: _NOTE},
}
# Only these causes also drop a customer's message, which may well come by telephone or forwarded.
_OF_EITHER_SIDE = (EVENTS, MERGES, DRAFTS, DELETED)
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_SENT = ("public", "publicreply", "publiccomment", "reply", "comment", "message", "external")
# The words of a visibility column, by whom they say a message was for.
_FOR_THE_CUSTOMER = frozenset(_SENT) | word_set(
    "all everyone everybody both visible normal customer customers client visitor enduser endusers"
    " öffentlich público pública publico pubblico"
)
_FOR_THE_TEAM = word_set(
    "agent agents staff team admin admins operators hidden confidential restricted teamonly"
    " intern interno interna interne privat privé privado privada"
)
# A macro's visibility may also say which agents can use it.
_WHO_MAY_USE = word_set(
    "global shared personal me onlyme myself team teams specificteams group groups allagents"
)
_NOTE_TYPE = re.compile(r"(?:internal|private)?note|whisper|internal(?:comment)?")
# Intercom has scores of part types. The text of an assignment, for one, may be for a colleague.
_SENT_PARTS = (*_SENT, "", "open", "close", "quickreply", "source", "conversation", "initial")
_LONGEST_PART_TYPE = 40  # as a summary shows it


def truth(cell: str) -> bool | None:
    """True or false, in any of the languages that a spreadsheet saves them in, or else None."""
    return _TRUTHS.get(cell.casefold())


def is_set(cell: str) -> bool:
    """Whether a flag is true, or has a time or an id instead, as `deleted_at` does."""
    value = truth(cell)
    if value is not None:
        return value
    is_zero_date = cell.startswith("0000")
    return cell[:1].isdigit() and not is_zero_date


def why_unsent(
    marked: Iterable[tuple[StatusColumn, str]], is_reply: bool, source: FileLine
) -> str | None:
    """The cause for leaving a message out, if its cell in any status column gives one."""
    for mark, cell in marked:
        try:
            if cause := _cause(mark.kind, cell, is_reply):
                return cause
        except LookupError:
            if mark.is_sure:
                raise _unknown(mark, cell, source) from None
    return None


def writes_a_note(mark: StatusColumn, cell: str, source: FileLine) -> bool:
    """Whether this cell says that a macro writes a note. With an empty cell it writes a reply."""
    key = name_key(cell)
    if mark.kind == "message type":
        return bool(_NOTE_TYPE.fullmatch(key))
    if cell.casefold() in _BLANKS or (mark.kind == "visibility" and key in _WHO_MAY_USE):
        return False
    return why_unsent([(mark, cell)], is_reply=True, source=source) is not None


def _unknown(mark: StatusColumn, cell: str, source: FileLine) -> InputError:
    if mark.kind != "visibility":
        remedy = "write true or false"
    elif truth(cell) is None:
        remedy = "write public or internal in that column"
    else:
        remedy = "name that column with --public-column or --private-column"
    return unknown_visibility(mark.name, cell, source, remedy)


@lru_cache(maxsize=1024)
def _cause(kind: str, cell: str, is_reply: bool) -> str | None:
    """Raises LookupError if the cell says who sees the message in words that are not known."""
    if cell.casefold() in _BLANKS:
        return UNMARKED if kind == "public" and is_reply else None
    if kind == "visibility":
        return NOTES if _is_for_the_team(cell, is_reply) else None
    if kind in ("public", "private"):
        return NOTES if _is_note(cell, note_if=kind == "private") else None
    if kind == "part type":
        return _cause_of_part(cell, is_reply)
    if kind in _FLAGS:
        cause = _FLAGS[kind] if is_set(cell) else None
    else:
        cause = _cause_in_words(kind, cell)
    return cause if is_reply or cause in _OF_EITHER_SIDE else None


def _cause_in_words(kind: str, cell: str) -> str | None:
    words = _snake_case(cell)
    for cause, pattern in _WORDS[kind].items():
        if re.search(pattern, words):
            return cause
    return None


def _cause_of_part(cell: str, is_reply: bool) -> str | None:
    if cause := _cause_in_words("part type", cell):
        return cause
    if is_reply and name_key(cell) not in _SENT_PARTS:
        return f"{cell[:_LONGEST_PART_TYPE]} parts"
    return None


def _snake_case(cell: str) -> str:
    return _BETWEEN_WORDS.sub("_", cell).strip("_").lower()


def _is_note(cell: str, note_if: bool) -> bool:
    """A `public` or `private` column may hold words such as `note`, as well as true and false."""
    if re.search(_NOTE, cell.casefold()):
        return True
    if name_key(cell) in _SENT:
        return False
    value = truth(cell)
    if value is None:
        raise LookupError(cell)
    return value == note_if


def _is_for_the_team(cell: str, is_reply: bool) -> bool:
    if re.search(_NOTE, _snake_case(cell)) or name_key(cell) in _FOR_THE_TEAM:
        return True
    if is_reply and name_key(cell) not in _FOR_THE_CUSTOMER:
        raise LookupError(cell)
    return False
