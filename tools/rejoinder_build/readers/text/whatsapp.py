"""Reads a WhatsApp chat as one conversation, as Android or iOS exports it in any language.

Notices, calls, deleted messages, and media with their captions are dropped. Android marks a deleted
message only by its wording, which is known in English, German, Spanish, French and Portuguese.
"""

import re
from collections.abc import Iterator
from sys import intern
from typing import NamedTuple

from rejoinder_build.corpus import Conversation, FileLine, LoggedTurn
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.speakers import Speakers, first_customer
from rejoinder_build.readers.tabular.times import dates_of


class _ChatEntry(NamedTuple):
    lines: list[str]  # The first one starts after the time.
    is_notice: bool  # whether iOS marks it as written by WhatsApp itself
    source: FileLine
    day: str


_LINES_JUDGED = 5
_LEFT_TO_RIGHT = "\u200e"  # iOS puts it before what WhatsApp wrote itself
_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_DATE = r"\d{1,4}[./-] ?\d{1,2}[./-] ?\d{1,4}"
_CLOCK = r"\d{1,2}[:.h]\d\d(?:[:.]\d\d)?"
_FILLER = r"[^\d:\[\]]{0,20}?"  # such as "klo", "p. m." or "上午"
_STAMP = rf"(?:({_DATE}){_FILLER}{_CLOCK}|{_CLOCK}{_FILLER}({_DATE})){_FILLER}"
_OPENINGS = (re.compile(rf"\[{_STAMP}\] ?"), re.compile(rf"{_STAMP}\s[-–]\s"))
# A line of WhatsApp's own has no name, but may quote a group's subject that has a colon.
_SAID = re.compile(r'(?:~\s)?([^:"“”]{1,100}):(?:\s|$)')
_ATTACHED = "jpe?g|png|webp|gif|mp[34]|opus|ogg|m4a|aac|pdf|docx?|xlsx?|pptx?|txt|csv|zip|vcf|apk"
_MEDIA_ENDINGS = (">", ")", "omitted")  # They rule most lines out before the pattern runs.
_MEDIA = re.compile(
    rf"<[^<>]++>|.{{1,100}}\.(?:{_ATTACHED}) \([^()\d]{{4,40}}\)"
    r"|.*<[^<>:]{1,20}: [^<>]*\.\w{2,5}>"
    r"|(?:.* )?(?:image|video|audio|sticker|GIF|document|Contact card) omitted"
)
_NOTICE = re.compile(
    r"(?:This message was deleted|You deleted this message|Missed \w+ call"
    r"|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht|Se eliminó este mensaje"
    r"|Eliminaste este mensaje|Ce message a été supprimé|Vous avez supprimé ce message"
    r"|Mensagem apagada|Você apagou esta mensagem|Waiting for this message.*"
    r"|Messages and calls are end-to-end encrypted.*|live location shared)\.?"
    r"|null|POLL:|\w+: https://maps\.google\.com/\S+"
)
_EDITED = re.compile(r" <[^<>@/ ]++ [^<>@/]{3,40}>$")


def is_whatsapp(file: InputFile) -> bool:
    return _opening(file) is not None


def read_whatsapp(file: InputFile, names: Names) -> Iterator[Conversation]:
    file.summary.kind = "WhatsApp chat"
    speakers = Speakers(names, file.summary)
    turns = []
    days = []
    customer = None
    for entry in _entries(file):
        said = _SAID.match(entry.lines[0])
        if not said:
            file.summary.drop("WhatsApp's notices", entry.source, entry.lines[0])
            continue
        first_line = entry.lines[0][said.end() :].strip()
        text = "\n".join([first_line, *entry.lines[1:]]).strip()
        if text.endswith(">"):
            text = _EDITED.sub("", text)
        if entry.is_notice or not text or _is_media_or_notice(first_line):
            file.summary.drop("media, calls and deleted messages", entry.source, text)
            continue
        name = " ".join(said[1].split())
        role = speakers.role(name, entry.source)
        if role is None:
            file.summary.drop(f"{name} messages", entry.source, text)
            continue
        turns.append(LoggedTurn(role, text, entry.source))
        days.append(entry.day)
        if role == "user" and not customer:
            customer = first_customer([name])
    speakers.require_clear_roles()
    yield Conversation(turns, customer=customer, times=dates_of(days))


def _is_media_or_notice(line: str) -> bool:
    is_media = line.endswith(_MEDIA_ENDINGS) and _MEDIA.fullmatch(line)
    return bool(is_media or _NOTICE.fullmatch(line))


def _opening(file: InputFile) -> re.Pattern[str] | None:
    """The one pattern that starts this file's messages. The other may be pasted inside them."""
    for marked in file.first_lines(_LINES_JUDGED):
        line = _MARKS.sub("", marked).strip()
        for opening in _OPENINGS:
            if opening.match(line):
                return opening
    return None


def _is_marked_as_notice(marked: str) -> bool:
    if _LEFT_TO_RIGHT not in marked:
        return False
    said = marked.partition(": ")[2]
    is_captioned = marked.startswith(_LEFT_TO_RIGHT) and _LEFT_TO_RIGHT in said
    return said.startswith(_LEFT_TO_RIGHT) or is_captioned


def _entries(file: InputFile) -> Iterator[_ChatEntry]:
    opening = _opening(file)
    entry: _ChatEntry | None = None
    for number, marked in enumerate(file.raw_lines(), 1):
        unmarked = marked if marked.isascii() else _MARKS.sub("", marked)
        line = unmarked.rstrip()
        stamp = opening and opening.match(line.lstrip())
        if stamp:
            if entry:
                yield entry
            after_stamp = stamp.string[stamp.end() :]
            source = FileLine(file.name, number)
            day = intern(stamp[1] or stamp[2])  # A day's many messages then share one string.
            entry = _ChatEntry([after_stamp], _is_marked_as_notice(marked), source, day)
        elif entry:
            entry.lines.append(line)
        elif line:
            file.summary.drop("lines above the first message", FileLine(file.name, number), line)
    if entry:
        yield entry
