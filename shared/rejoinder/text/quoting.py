"""Tells what someone wrote from the earlier messages that their mail program put around it."""

import re

_LONGEST_HEADING = 200  # no pattern is tried on more, which keeps the work linear

_SHORTEST_HEADING = 6
_AFTER_VERB = 6  # characters
_MOST_HEADERS = 8

_QUOTED = re.compile(r">(?!=|\d)")  # ">5 days" is a comparison
_WROTE = re.compile(
    r"\b(?:wrote|writes|schrieb|écrit|escribió|escreveu|scritto|schreef|skrev|napisał|написал|пишет)"
    r"|写道|寫道",
    re.I,
)
_ADDRESS = re.compile(r"\w@\w")
_DATED = re.compile(r"\d|\w@\w")
_TIME = re.compile(r"\d:\d\d")
_RULE = re.compile(r"[-_=*—]{3}")
_FORWARDED = re.compile(
    r"[-_=*— ]*+(?:\w++ ){0,3}(?:message|nachricht|mensaje|mensagem|messaggio|bericht|\w*邮件)"
    r"(?: \w++)?(?: ?[-_=*—]{2,}|:)",
    re.I,
)
HEADER = re.compile(r"\*?(\w[\w -]{0,15}?) ?[:\uff1a]")
_FROM = {"from", "von", "de", "da", "van", "från", "fra", "od", "от", "发件人", "差出人"}
SUBJECT = {"subject", "betreff", "objet", "asunto", "assunto", "oggetto", "主题", "件名"}


def own_lines(lines: list[str]) -> list[str]:
    """Drops quoted history from stripped lines. Answers between or below quotations are kept."""
    own: list[str] = []
    has_said = False
    place = 0
    while place < len(lines):
        line = lines[place]
        if line and (length := _heading_length(lines, place)):
            place += length
            is_marked = any(map(_QUOTED.match, lines[place : place + 3]))
            # Unmarked history runs to the end. With nothing above it, it is all that was sent.
            if has_said and not is_marked:
                break
            continue
        if not _QUOTED.match(line):
            own.append(line)
            has_said = has_said or bool(line)
        place += 1
    return own


def _heading_length(lines: list[str], place: int) -> int:
    """The number of lines, from `place`, that introduce an earlier message."""
    line = lines[place]
    if not _SHORTEST_HEADING <= len(line) <= _LONGEST_HEADING or line[0] == ">":
        return 0
    if _is_attribution(line):
        return 1
    if (_RULE.match(line) or "forwarded" in line) and _FORWARDED.fullmatch(line):
        return 1
    following = lines[place + 1] if place + 1 < len(lines) else ""
    # A long attribution is wrapped, after its date.
    if following.endswith(":") and _TIME.search(line) and not _TIME.search(following):
        return 2 if _is_attribution(f"{line} {following}"[: 2 * _LONGEST_HEADING]) else 0
    return _header_count(lines, place)


def _is_attribution(line: str) -> bool:
    """A line like "On 3 March, Ada wrote:". In other languages it has a time and an address."""
    if not line.endswith((":", "\uff1a")):
        return False
    if verb := _WROTE.search(line):
        ends_with_verb = verb.end() > len(line) - _AFTER_VERB
        return bool(_DATED.search(line) and (ends_with_verb or _TIME.search(line)))
    return bool(_TIME.search(line) and _ADDRESS.search(line) and line[:-1].endswith(">"))


def _header_count(lines: list[str], place: int) -> int:
    first = HEADER.match(lines[place])
    if not first or first[1].lower() not in _FROM:
        return 0
    names: list[str] = []
    for line in lines[place : place + _MOST_HEADERS]:
        if not (header := HEADER.match(line)):
            break
        names.append(header[1].lower())
    # "From: Leeds" and "To: York" are a journey.
    is_mail = _ADDRESS.search(lines[place]) or {*SUBJECT, "sent"}.intersection(names)
    return len(names) if is_mail and len(names) > 1 else 0
