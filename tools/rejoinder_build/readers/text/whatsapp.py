"""A WhatsApp chat, as Android or iOS exports it in any language."""

import re
from collections.abc import Iterator

from rejoinder_build.corpus import Conversation, Source, Turn
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.speakers import Speakers, as_customer

_LEFT_TO_RIGHT = "\u200e"  # iOS puts it before what WhatsApp wrote itself
_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_DATE = r"\d{1,4}[./-] ?\d{1,2}[./-] ?\d{1,4}"
_CLOCK = r"\d{1,2}[:.h]\d\d(?:[:.]\d\d)?"
_FILLER = r"[^\d:\[\]]{0,20}?"  # such as "klo", "p. m." or "上午"
_STAMP = rf"(?:{_DATE}{_FILLER}{_CLOCK}|{_CLOCK}{_FILLER}{_DATE}){_FILLER}"
_OPENINGS = (re.compile(rf"\[{_STAMP}\] ?"), re.compile(rf"{_STAMP}\s[-–]\s"))
# A line of WhatsApp's own has no name, but may quote a group's subject that has a colon.
_SAID = re.compile(r'(?:~\s)?([^:"“”]{1,100}):(?:\s|$)')
_ATTACHED = "jpe?g|png|webp|gif|mp[34]|opus|ogg|m4a|aac|pdf|docx?|xlsx?|pptx?|txt|csv|zip|vcf|apk"
_NOT_TEXT = re.compile(
    rf"<[^<>]++>|.{{1,100}}\.(?:{_ATTACHED}) \([^()\d]{{4,40}}\)"
    r"|.*<[^<>:]{1,20}: [^<>]*\.\w{2,5}>"
    r"|(?:.* )?(?:image|video|audio|sticker|GIF|document|Contact card) omitted"
    r"|(?:This message was deleted|You deleted this message|Missed \w+ call"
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
    turns, customer = [], None
    for lines, is_notice, source in _entries(file):
        said = _SAID.match(lines[0])
        if not said:
            file.summary.dropped["WhatsApp's notices"] += 1
            continue
        lines[0] = lines[0][said.end() :].strip()
        text = _EDITED.sub("", "\n".join(lines).strip())
        if is_notice or not text or _NOT_TEXT.fullmatch(lines[0]):
            file.summary.dropped["media, calls and deleted messages"] += 1
        elif role := speakers.role(name := " ".join(said[1].split()), source):
            turns.append(Turn(role, text, source))
            customer = customer or (as_customer(name) if role == "user" else None)
    speakers.require_clear_roles()
    yield Conversation(turns, customer=customer)


def _opening(file: InputFile) -> re.Pattern[str] | None:
    """How this file starts each message. Another phone's way may be pasted inside one."""
    lines = [_MARKS.sub("", line).strip() for line in file.first_lines(5)]
    for line in lines:
        for opening in _OPENINGS:
            if opening.match(line):
                return opening
    return None


def _entries(file: InputFile) -> Iterator[tuple[list[str], bool, Source]]:
    """Each entry's lines after its time, and whether it is marked as WhatsApp's own."""
    opening = _opening(file)
    entry: tuple[list[str], bool, Source] | None = None
    for number, marked in enumerate(file.raw_lines(), 1):
        line = _MARKS.sub("", marked).rstrip()
        if opening and (stamp := opening.match(line.lstrip())):
            if entry:
                yield entry
            said = marked.partition(": ")[2]
            is_captioned = marked.startswith(_LEFT_TO_RIGHT) and _LEFT_TO_RIGHT in said
            is_notice = said.startswith(_LEFT_TO_RIGHT) or is_captioned
            entry = [line.lstrip()[stamp.end() :]], is_notice, Source(file.name, number)
        elif entry:
            entry[0].append(line)
        elif line:
            file.summary.dropped["lines above the first message"] += 1
    if entry:
        yield entry
