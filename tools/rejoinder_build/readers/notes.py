"""Tells what a customer was sent from what the desk wrote for itself."""

import re
from collections.abc import Callable
from functools import lru_cache

from rejoinder.errors import InputError
from rejoinder_build.corpus import Source
from rejoinder_build.readers.columns import name_key

# The columns, or keys of a JSON message, that can mark a note.
NOTE_KINDS = ("public", "private", "part type", "message type")
PRIVATE_NOTES = "private notes"

_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "x", "1", "1.0", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"), False),
}
_BLANKS = ("", "nan", "null", "none")
_NOTE = re.compile(r"(?<![a-z])(?:note|private|internal|whisper)")
_SENT = ("public", "publicreply", "publiccomment", "reply", "comment", "message", "external")
# Intercom has scores of part types. The text of an assignment, for one, may be for a colleague.
_SENT_PARTS = (*_SENT, "", "open", "close", "quickreply", "source", "conversation", "initial")


def truth(cell: str) -> bool | None:
    return _TRUTHS.get(cell.casefold())


def why_unsent(marks: dict[str, str], is_reply: bool, source: Source) -> str | None:
    """By a message's cells, for those of `NOTE_KINDS` that its file has."""
    for kind, cell in marks.items():
        try:
            if cause := _RULES[kind](cell, is_reply):
                return cause
        except LookupError:
            raise InputError(
                f"{source}: cannot tell whether a message with {cell[:40]!r} in its {kind} column "
                "was sent to the customer; write true or false"
            ) from None
    return None


def _flag(cell: str, note_if: bool) -> str | None:
    if _NOTE.search(cell.casefold()):
        return PRIVATE_NOTES
    if name_key(cell) in _SENT:
        return None
    return PRIVATE_NOTES if _TRUTHS[cell.casefold()] == note_if else None


@lru_cache(maxsize=256)
def _by_public(cell: str, is_reply: bool) -> str | None:
    if cell.casefold() in _BLANKS:
        return "replies that are not marked as public" if is_reply else None
    return _flag(cell, note_if=False)


@lru_cache(maxsize=256)
def _by_private(cell: str, is_reply: bool) -> str | None:
    return None if cell.casefold() in _BLANKS else _flag(cell, note_if=True)


@lru_cache(maxsize=256)
def _by_part_type(cell: str, is_reply: bool) -> str | None:
    if _NOTE.search(cell.casefold()):
        return PRIVATE_NOTES
    return f"{cell[:40]} parts" if is_reply and name_key(cell) not in _SENT_PARTS else None


@lru_cache(maxsize=256)
def _by_message_type(cell: str, is_reply: bool) -> str | None:
    if name_key(cell) in ("activity", "system", "event"):
        return f"{cell} messages"
    return PRIVATE_NOTES if is_reply and _NOTE.search(cell.casefold()) else None


_RULES: dict[str, Callable[[str, bool], str | None]] = {
    "public": _by_public,
    "private": _by_private,
    "part type": _by_part_type,
    "message type": _by_message_type,
}
