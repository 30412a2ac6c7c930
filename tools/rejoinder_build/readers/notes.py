"""Tells, by the columns that mark it, what a customer was sent from what never left the desk."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rejoinder.errors import InputError
from rejoinder.text.normalising import word_set
from rejoinder_build.corpus import FileLine
from rejoinder_build.readers.columns import StatusColumn, name_key
from rejoinder_build.readers.usual_names import MARK_KINDS

NOTES, DRAFTS, FORWARDS, CALLS = "private notes", "drafts", "forwards", "call notes"
EVENTS, MERGES, TRANSCRIPTS = "event lines", "merge notices", "pasted chat transcripts"
FAILED, DELETED, AUTOMATIC = "failed messages", "deleted messages", "automatic lines"
UNMARKED = "replies that are not marked as public"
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
# A customer's own message may have come by telephone, as a form, or as a forward.
_OF_EITHER_SIDE = (EVENTS, MERGES, DRAFTS, DELETED)
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_SENT = ("public", "publicreply", "publiccomment", "reply", "comment", "message", "external")
# Whom a message was for. Any other word stops the build.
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


def truth(cell: str) -> bool | None:
    return _TRUTHS.get(cell.casefold())


def is_set(cell: str) -> bool:
    """True, or the time or the id that a column such as `deleted_at` has in its place."""
    return _TRUTHS.get(cell.casefold(), cell[:1].isdigit() and not cell.startswith("0000"))


def why_unsent(
    marked: Iterable[tuple[StatusColumn, str]], is_reply: bool, source: FileLine
) -> str | None:
    """By a message's cells in the columns that can mark it."""
    for mark, cell in marked:
        try:
            if cause := _cause(mark.kind, cell, is_reply):
                return cause
        except LookupError:
            if mark.is_sure:
                raise _unknown(mark, cell, source) from None
    return None


def writes_a_note(mark: StatusColumn, cell: str, source: FileLine) -> bool:
    """Of a macro. One that says nothing of it writes a reply."""
    key = name_key(cell)
    if mark.kind == "message type":
        return bool(_NOTE_TYPE.fullmatch(key))
    if cell.casefold() in _BLANKS or (mark.kind == "visibility" and key in _WHO_MAY_USE):
        return False
    return why_unsent([(mark, cell)], True, source) is not None


def unknown_visibility(name: str, value: str, source: FileLine, remedy: str) -> InputError:
    return InputError(
        f"{source}: cannot tell whether the customer sees a message that has {value[:40]!r} in "
        f"{name[:80]!r}; {remedy}"
    )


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
    if cell.casefold() in _BLANKS:
        return UNMARKED if kind == "public" and is_reply else None
    if kind in _FLAGS:
        cause = _FLAGS[kind] if is_set(cell) else None
    elif kind == "visibility":
        return NOTES if _is_for_the_team(cell, is_reply) else None
    elif kind in ("public", "private"):
        return NOTES if _is_note(cell, note_if=kind == "private") else None
    else:
        words = _BETWEEN_WORDS.sub("_", cell).strip("_").lower()
        cause = next((c for c, pattern in _WORDS[kind].items() if re.search(pattern, words)), None)
    if kind == "part type":
        return cause or (
            f"{cell[:40]} parts" if is_reply and name_key(cell) not in _SENT_PARTS else None
        )
    return cause if is_reply or cause in _OF_EITHER_SIDE else None


def _is_note(cell: str, note_if: bool) -> bool:
    if re.search(_NOTE, cell.casefold()):
        return True
    return name_key(cell) not in _SENT and _TRUTHS[cell.casefold()] == note_if


def _is_for_the_team(cell: str, is_reply: bool) -> bool:
    words = _BETWEEN_WORDS.sub("_", cell).strip("_").lower()
    if re.search(_NOTE, words) or name_key(cell) in _FOR_THE_TEAM:
        return True
    if is_reply and name_key(cell) not in _FOR_THE_CUSTOMER:
        raise LookupError(cell)
    return False
