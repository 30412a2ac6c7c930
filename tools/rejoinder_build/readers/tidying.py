"""Takes off a logged reply what belongs to one sending of it, and leaves its wording alone.

A reply is offered to be sent as it is, so this cuts less than `clean` does from a user's message.
"""

import re
from collections import Counter
from dataclasses import replace

from rejoinder.text.cleaning import html_to_text, without_footers
from rejoinder.text.courtesy import is_courtesy
from rejoinder.text.quoting import own_lines
from rejoinder_build.corpus import Conversation

_HANDLES = re.compile(r"\.?(?:@\w[\w.]*+(?:[,:]?\s++|$))++")
_REASONING = re.compile(r"(?ms)^<(think|thinking|reasoning|tool_call)>.*?(?:</\1>|\Z)")
_LINK = re.compile(r"""<a\s[^<>]{0,500}?href=["'](https?://[^"'<>]++)[^<>]*+>([^<>]++)</a>""", re.I)

_CAPITAL = r"[^\W\d_a-z]"
_NAME = rf"{_CAPITAL}[\w'’.-]{{0,20}}+(?: {_CAPITAL}[\w'’.-]{{0,20}}+){{0,2}}"
_FIRST_NAME = r"[A-ZÀ-Þ][^\W\d_]{0,14}+(?: [A-Z]\.?)?"
_INITIALS = re.compile(
    rf"(?:\s\^ ?{_FIRST_NAME}|(?<=[.!?]) ?\^[A-Za-z]{{2,3}}|\s[*/~][A-Z]{{2,3}}"
    # A dash also joins the parts of a sentence, so it must follow the end of one, or a link.
    r"|(?:(?<=[.!?)\U0001f300-\U0001faff])|(?P<before>https?://\S++))"
    rf"(?: ?[-–—~]| [*/]) ?{_FIRST_NAME}"
    rf"|(?<=[.!?]) (?:(?:Best|Kind|Warm) (?:[Rr]egards|wishes)|Regards|Sincerely), {_NAME})"
    r"\.?(?P<after>(?: https?://\S++| \(?\d/\d\)?){0,2})$"
)
_SIGNED = re.compile(rf"(?:[-–—~^]++ ?)?{_NAME}(?:(?:,| from| at| [|@-]) [^.!?]{{1,50}})?")
_SIGN_OFF = re.compile(r"(?:[^\W\d_]++ ?){1,4},")
_DESK = re.compile(r"\w@\w|\b(?:Support|Team|Customer|Helpdesk|Agent|Manager)\b")
_CONTACT = re.compile(r"\w@\w|www\.|https?:|\d[\d ().-]{6}\d")
_LAST_CHARACTERS = 200
_SIGNATURE_LINES = 8
_LONGEST_SIGNATURE_LINE = 80


def tidy_conversation(conversation: Conversation, dropped: Counter[str]) -> Conversation:
    """Users' turns lose only their handles: the build cleans them as the edge does."""
    turns = []
    for turn in conversation.turns:
        text = turn.text
        if turn.role == "assistant" or not conversation.has_roles:
            text = tidy_reply(text)
        elif turn.role == "user":
            text = _without_handles(text)
        if text == turn.text:
            turns.append(turn)
        elif text:
            turns.append(turn._replace(text=text))
        else:
            dropped["messages with no words of their own"] += 1
    return replace(conversation, turns=turns)


def tidy_reply(text: str) -> str:
    if "<" in text:
        text = _REASONING.sub("", text).strip()
    if "```" in text:  # Tags and `>` in a block of code are what the reply says.
        return _without_handles(text)
    text = html_to_text(_LINK.sub(_with_address, text) if "<" in text else text)
    text = _without_handles(text.strip())
    if "\n" in text:
        text = _own_text(text)
    end = _INITIALS.search(text, max(1, len(text) - _LAST_CHARACTERS))
    if not end:
        return text
    return f"{text[: end.start()]}{end['before'] or ''}{end['after']}".strip()


def _with_address(link: re.Match[str]) -> str:
    """`Click here` cannot be sent without the address."""
    return link[0] if link[2].strip() in link[1] and "." in link[2] else f"{link[0]} ({link[1]})"


def _without_handles(text: str) -> str:
    handles = _HANDLES.match(text)
    return text[handles.end() :] if handles else text


def _own_text(text: str) -> str:
    written = text.splitlines()
    lines = [line.strip() for line in written]
    own = _without_signature("\n".join(without_footers(own_lines(lines))).strip().split("\n"))
    if own == lines:
        return text
    indented = dict(zip(lines, written, strict=True))
    return "\n".join(line and indented.get(line, line) for line in own).strip()


def _without_signature(lines: list[str]) -> list[str]:
    """The first line is never part of it, nor is what a colon leads up to."""
    filled = [place for place, line in enumerate(lines) if line]
    for number in range(max(1, len(filled) - _SIGNATURE_LINES), len(filled)):
        before, line, *below = (lines[place] for place in filled[number - 1 :])
        is_apart = not lines[filled[number] - 1] or (number > 1 and is_courtesy(before))
        is_signed = not before.endswith(":") and _is_signature(before, line, below, is_apart)
        if is_signed or line == "--":
            return lines[: filled[number - 1] + 1]
    return lines


def _is_signature(before: str, line: str, below: list[str], is_apart: bool) -> bool:
    """Whether it starts at `line`, which `is_apart` from the body by a gap or by thanks."""
    if not all(map(_is_label, below)) or len(line) > _LONGEST_SIGNATURE_LINE:
        return False
    is_closed = is_courtesy(line) and not line.endswith((".", "!", "?"))
    if is_closed or _SIGN_OFF.fullmatch(line):
        if not below:
            return is_closed and line.endswith(",")
        return bool(_SIGNED.fullmatch(below[0].removeprefix("The ")))
    sign_off, _, name = line.partition(", ")
    if is_courtesy(sign_off) and not line.endswith((".", "!")):
        return bool(_SIGNED.fullmatch(name))
    if not _SIGNED.fullmatch(line) or line.endswith("."):
        return False
    if line[0] in "-–—~^":  # Unless it is an item of a list.
        return not any(other[0] == line[0] for other in (before, *below))
    if below:
        return any(map(_DESK.search, (line, *below)))
    return is_apart and line.istitle() and not before.endswith(",")


def _is_label(line: str) -> bool:
    """A name, a job title, an address or a way to get in touch, as against a sentence."""
    if len(line) > _LONGEST_SIGNATURE_LINE or line.endswith("?"):
        return False
    words = line.split()
    return bool(_CONTACT.search(line)) or sum(map(str.islower, words)) <= max(1, len(words) / 2)
