"""Tells, by its wording alone, a line that a desk wrote or an agent pasted from a reply."""

import re

from rejoinder_build.readers.notes import (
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
# How each starts. They are a desk's fixed phrases, so "I have merged your tickets" is a reply.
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
_CAUSES = ("", *_OPENINGS)
_FORWARDED = re.compile(
    r"(?im)^[> -]{0,40}+(?:(?:begin )?forwarded message|weitergeleitete nachricht"
    r"|message transféré|mensaje reenviado|mensagem encaminhada|messaggio inoltrato"
    r"|doorgestuurd bericht)[ :-]*+$"
)
_SAID = re.compile(
    r"(?m)^(?P<time>[\[(]?(?:[\d/.-]{6,10},? )?\d\d?:\d\d(?::\d\d)?(?: ?[APap][Mm])?[\])]?[ -]++)?"
    r"\*{0,2}(?P<name>[^\W\d][\w.' -]{0,30}?)(?P<after> [\[(][\d:/ APM.-]{4,24}[\])])?"
    r"\*{0,2}: ?(?P<text>.*)"
)


def why_no_reply(text: str) -> str | None:
    if opening := _OPENING.match(text):
        return _CAUSES[opening.lastindex or 0]
    if "\n" not in text:
        return None
    if _FORWARDED.search(text):
        return FORWARDS
    return TRANSCRIPTS if text.count(":") > 1 and _is_transcript(text) else None


def _is_transcript(text: str) -> bool:
    """Opening hours and an order's details have labels too, but theirs do not take turns."""
    lines = list(_SAID.finditer(text))
    names = [line["name"] for line in lines]
    sides = {usual_role(name.split()[0]) for name in names}
    if len(set(names)) < 2 or not any(is_sentence(line["text"]) for line in lines):
        return False
    if {"user", "assistant"} <= sides:
        return True
    is_timed = all(
        (line["time"] or "").startswith(("[", "(")) or "-" not in (line["after"] or "-")
        for line in lines
    )
    recurs = len(set(names)) < len(names) and min(map(len, names)) > 1 and len(set(names)) < 4
    has_talk = mostly(is_sentence, [line["text"] for line in lines])
    return is_timed or (has_talk and (recurs or "user" in sides))
