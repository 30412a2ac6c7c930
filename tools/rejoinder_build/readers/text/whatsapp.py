"""A WhatsApp chat, as Android or iOS exports it in any language."""

import re
from collections.abc import Iterator
from sys import intern

from rejoinder_build.corpus import Conversation, FileLine, LoggedTurn
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.speakers import Speakers, as_customer
from rejoinder_build.readers.tabular.times import dates_of

_Entry = tuple[list[str], bool, FileLine, str]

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
_MEDIA_ENDINGS = (">", ")", "omitted")  # to rule most lines out at once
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
    turns, days, customer = [], [], None
    for lines, is_notice, source, day in _entries(file):
        said = _SAID.match(lines[0])
        if not said:
            file.summary.drop("WhatsApp's notices", source, lines[0])
            continue
        lines[0] = lines[0][said.end() :].strip()
        text = "\n".join(lines).strip()
        text = _EDITED.sub("", text) if text.endswith(">") else text
        is_media = lines[0].endswith(_MEDIA_ENDINGS) and _MEDIA.fullmatch(lines[0])
        if is_notice or is_media or not text or _NOTICE.fullmatch(lines[0]):
            file.summary.drop("media, calls and deleted messages", source, text)
        elif role := speakers.role(name := " ".join(said[1].split()), source):
            turns.append(LoggedTurn(role, text, source))
            days.append(day)
            customer = customer or (as_customer(name) if role == "user" else None)
        else:
            file.summary.drop(f"{name} messages", source, text)
    speakers.require_clear_roles()
    yield Conversation(turns, customer=customer, times=dates_of(days))


def _opening(file: InputFile) -> re.Pattern[str] | None:
    """How this file starts each message. Another phone's way may be pasted inside one."""
    lines = [_MARKS.sub("", line).strip() for line in file.first_lines(5)]
    for line in lines:
        for opening in _OPENINGS:
            if opening.match(line):
                return opening
    return None


def _is_whatsapps_own(marked: str) -> bool:
    said = marked.partition(": ")[2]
    is_captioned = marked.startswith(_LEFT_TO_RIGHT) and _LEFT_TO_RIGHT in said
    return said.startswith(_LEFT_TO_RIGHT) or is_captioned


def _entries(file: InputFile) -> Iterator[_Entry]:
    """Each entry's lines after its time, whether it is WhatsApp's own, its place and its day."""
    opening = _opening(file)
    entry: _Entry | None = None
    for number, marked in enumerate(file.raw_lines(), 1):
        line = (marked if marked.isascii() else _MARKS.sub("", marked)).rstrip()
        if opening and (stamp := opening.match(stamped := line.lstrip())):
            if entry:
                yield entry
            is_notice = _LEFT_TO_RIGHT in marked and _is_whatsapps_own(marked)
            entry = (
                [stamped[stamp.end() :]],
                is_notice,
                FileLine(file.name, number),
                intern(stamp[1] or stamp[2]),
            )
        elif entry:
            entry[0].append(line)
        elif line:
            file.summary.drop("lines above the first message", FileLine(file.name, number), line)
    if entry:
        yield entry
