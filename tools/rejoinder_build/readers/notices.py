"""Recognises by their wording the lines that are no replies: notices, forwards and transcripts.

The wordings are English, except those of forwards and of deleted messages.
"""

import re

from rejoinder_build.readers.causes import (
    CALLS,
    DELETED,
    EVENTS,
    FAILED,
    FORWARDS,
    MERGES,
    NOTES,
    TRANSCRIPTS,
)
from rejoinder_build.readers.prose import is_sentence, mostly
from rejoinder_build.readers.speakers import usual_role

_WHO = r"(?!(?:I|We|You|It|He|She|They)\b)[^\W\d][\w.'-]*+(?: [A-Z][\w.'-]*+| \d++){0,3}"
_CASE = "(?:[Cc]onversation|[Tt]icket|[Cc]hat|[Rr]equest|[Cc]ase)"
# How each kind of line starts. Only a desk's fixed phrases are listed, so that "I have merged your
# tickets" stays a reply.
_OPENINGS = {
    MERGES: rf"(?:This {_CASE}|{_CASE}s? (?:with ids? )?#?\d[^\n]{{0,300}}?)"
    r" (?:was|were|is|are|has been|have been) (?:closed and )?merged (?:in)?to\b"
    r"|Merged (?:from|into|with) (?:\w+ )?#?\d",
    EVENTS: rf"{_CASE} (?:#?\d+ )?(?:was |has been )?(?:marked (?:as )?\w+|(?:re|un)?assigned"
    r"|resolved|reopened|closed|snoozed|muted|transferred|escalated)"
    r"(?: (?:by|to|until) [^.!?\n]{1,80}\.?)?$"
    r"|(?:Assigned|Reassigned|Transferred) to [^.!?\n]{1,60}\.?$"
    r"|(?:Status|Priority|Assignee|Group) (?:was )?(?:changed|set) (?:from|to) [^.!?\n]++\.?$"
    rf"|\W{{0,4}}{_WHO} (?:(?:has )?(?:joined|left) the (?:chat|conversation)"
    r"|self-assigned this conversation)\W{0,4}$",
    CALLS: r"(?:(?:In|Out)bound call|Voicemail|Missed call) (?:from|to):? [+(\d]"
    r"|Call (?:[Dd]etails|[Nn]otes?|[Ss]ummary|[Ll]og):",
    DELETED: r"\W{0,2}(?:This message (?:was|has been) (?:deleted|removed)|Message deleted"
    r"|Diese Nachricht wurde gelöscht|Ce message a été supprimé"
    r"|Esta mensagem foi (?:excluída|apagada)|Este mensaje (?:fue|ha sido|se ha) eliminado)\W{0,2}$"
    r"|\[(?:deleted|removed|redacted)]$",
    FAILED: r"\W{0,2}(?:Message (?:failed to send|not (?:sent|delivered))|Failed to send)\W{0,2}$"
    r"|Undeliverable:|Delivery Status Notification",
    NOTES: r"(?i:\W{0,2}(?:internal(?: note| comment)?|private (?:note|comment))[:\]])",
    FORWARDS: r"(?i:fwd?): ",
    TRANSCRIPTS: r"(?i:\W{0,4}chat (?:transcript:|transcript\W{0,40}\n|started(?::| on \d)))",
}
_OPENING = re.compile("|".join(f"({pattern})" for pattern in _OPENINGS.values()))
_CAUSE_OF_GROUP = dict(enumerate(_OPENINGS, 1))
_FORWARDED = re.compile(
    r"(?im)^[> -]{0,40}+(?:(?:begin )?forwarded message|weitergeleitete nachricht"
    r"|message transféré|mensaje reenviado|mensagem encaminhada|messaggio inoltrato"
    r"|doorgestuurd bericht)[ :-]*+$"
)
_MOST_SPEAKERS = 3  # in a transcript that has neither times nor the usual names of both sides
# A line of a transcript: a name and a text, with a time before or after the name.
_SAID = re.compile(
    r"(?m)^(?P<time>[\[(]?(?:[\d/.-]{6,10},? )?\d\d?:\d\d(?::\d\d)?(?: ?[APap][Mm])?[\])]?[ -]++)?"
    r"\*{0,2}(?P<name>[^\W\d][\w.' -]{0,30}?)(?P<after> [\[(][\d:/ APM.-]{4,24}[\])])?"
    r"\*{0,2}: ?(?P<text>.*)"
)


def why_no_reply(text: str) -> str | None:
    if opening := _OPENING.match(text):
        return _CAUSE_OF_GROUP[opening.lastindex or 0]
    if "\n" not in text:
        return None
    if _FORWARDED.search(text):
        return FORWARDS
    return TRANSCRIPTS if text.count(":") > 1 and _is_transcript(text) else None


def _is_transcript(text: str) -> bool:
    """Whether named speakers take turns. Opening hours and an order's details have labels too."""
    lines = list(_SAID.finditer(text))
    names = [line["name"] for line in lines]
    texts = [line["text"] for line in lines]
    speakers = set(names)
    if len(speakers) < 2 or not any(map(is_sentence, texts)):
        return False
    sides = {usual_role(name.split()[0]) for name in names}
    if {"user", "assistant"} <= sides or all(map(_has_timestamp, lines)):
        return True
    are_names = min(map(len, names)) > 1  # Single letters are labels, such as Q and A.
    take_turns = are_names and len(speakers) < len(names) and len(speakers) <= _MOST_SPEAKERS
    return mostly(is_sentence, texts) and (take_turns or "user" in sides)


def _has_timestamp(line: re.Match[str]) -> bool:
    """A timestamp is in brackets. One with a dash after the name is a range, such as (9-17)."""
    if line["time"] and line["time"].startswith(("[", "(")):
        return True
    return line["after"] is not None and "-" not in line["after"]
