"""Finds the message in what was sent: without HTML, quoted history, signature or pleasantries.

Each part is known by its place and its shape. What might be a sentence of the body is kept.
"""

import re
from itertools import pairwise

from rejoinder.text.acts import does
from rejoinder.text.markup import html_to_text
from rejoinder.text.normalising import sentences
from rejoinder.text.quoting import own_lines

_LAST_LINES = 40  # a signature and its small print start within these
_LONGEST_LABEL = 100

_RULE = re.compile(r"[-_=*—~ ]{2,}")
# What mail programs add: how it was sent, and then the name of a product or a device.
_FOOTER = re.compile(
    r"[-_*(\[ ]*+(?:(?i:sent|envoyé|enviado|inviato|verzonden|verstuurd|skickat|gesendet)"
    r" (?i:from|via|with|using|on|by|de|depuis|desde|do|da|vanaf|från|von|mit) "
    r"(?:\w++ ){0,2}(?:i?[A-Z]|\w*(?:phone|pad|mobile|tablet|android|mail)\b)"
    r"|(?:Get|Download) \w++(?: \w++)? for (?:iOS|Android|Mac|Windows)"
    r"|Von meinem .* gesendet|发自我的|从我的.*发送|\w++から送信)"
)
# Small print speaks of the message itself, or of its recipient.
_SMALL_PRINT = re.compile(
    r"(?=.*\b(?:this|these) (?:e-?mail|message|communication|transmission))"
    r".*\b(?:confidential|privileged|intended|virus|printing|in error|disclos)"
    r"|.*\b(?:intended recipient|before printing|registered (?:office|in \w+ ))",
    re.I,
)
# A writer who speaks for themselves, or asks something, is still writing the body.
_OWN_WORDS = re.compile(r"\b(?:i|im|me|my|myself|p\.?s)\b|[?\uff1f]$|我", re.I)
_CLAUSE = re.compile(r"\b(?:you|your|it|is|are|was|has|will|not|we|they|he|she)\b", re.I)
_CONTACT = re.compile(r"\w@\w|www\.|https?:|\d[\d ().-]{6}\d")
_OPENING = re.compile(r"[\w.'/&-]+(?: [\w.'/&-]+){0,5}? ?(?:[,!:]+|\.?$)")
_NAME = re.compile(r"[-–—~ ]*+[^\W\d_]++(?:[ .,'’-]{1,2}[^\W\d_]++){0,4}\.?")


def clean(text: str) -> str:
    """One line of plain text comes back as it was. Only a text without words comes back empty."""
    body = body_of(text)
    return "\n".join(_without_pleasantries(body.split("\n"))) if "\n" in body else body


def body_of(text: str) -> str:
    """As `clean`, but with its pleasantries."""
    if text.isprintable() and "<" not in text and "&" not in text:
        return text
    text = html_to_text(text).strip()
    lines = [line.strip() for line in text.splitlines()]
    if len(lines) < 2:
        return text
    return "\n".join(filter(None, _without_signature(without_footers(own_lines(lines))))) or text


def is_courtesy(text: str) -> bool:
    return len(text) <= _LONGEST_LABEL and does("courtesy", text)


def after_salutation(line: str) -> str:
    """The line without an opening such as "Dear Ms Okafor,"."""
    opening = _OPENING.match(line[:_LONGEST_LABEL])
    return line[opening.end() :].lstrip() if opening and is_courtesy(opening[0]) else line


def without_footers(lines: list[str]) -> list[str]:
    """Small print is dropped from its first line to the end of its paragraph."""
    first = next((place for place, line in enumerate(lines) if line), 0)
    start = max(first + 1, len(lines) - _LAST_LINES)
    kept = lines[:start]
    for paragraph in "\n".join(lines[start:]).split("\n\n") if lines[start:] else ():
        own = [line for line in paragraph.split("\n") if not _is_footer(line)]
        flowing = " ".join(own)
        stands_apart = not (kept[-1] and own and own[0])
        if not (stands_apart and _SMALL_PRINT.match(flowing) and not _OWN_WORDS.search(flowing)):
            kept += own
        kept.append("")
    return kept


def _is_footer(line: str) -> bool:
    footer = _FOOTER.match(line) if len(line) <= _LONGEST_LABEL else None
    return bool(footer and not any(p.search(line, footer.end()) for p in (_OWN_WORDS, _CLAUSE)))


def _without_signature(lines: list[str]) -> list[str]:
    """From a sign-off or a name on, only sentences are kept, such as a postscript."""
    filled = [place for place, line in enumerate(lines) if line]
    # A greeting is followed by the body, whatever that looks like.
    greeted = bool(filled) and not after_salutation(lines[filled[0]])
    candidates = filled[greeted:][-_LAST_LINES:]
    for before, place in pairwise(candidates):
        if not lines[before].endswith(":") and _starts_signature(lines, place, greeted):
            return lines[:place] + [line for line in lines[place + 1 :] if _is_sentence(line)]
    return lines


def _starts_signature(lines: list[str], place: int, greeted: bool) -> bool:
    line, following = lines[place], [each for each in lines[place + 1 : place + 6] if each]
    if _RULE.fullmatch(line):
        return line == "--" or not following or _is_name(following[0])
    if len(line) > _LONGEST_LABEL:
        return False
    sign_off, _, name = line.rpartition(", ")
    if is_courtesy(sign_off) and _is_name(name):
        return True
    if following and (is_courtesy(line) or _is_sign_off(line)):
        return _is_name(following[0]) or (line.endswith(",") and len(following[0].split()) == 1)
    if not _is_name(line):
        return False
    is_block = not lines[place - 1] and bool(following) and not any(map(_is_sentence, following))
    is_last = not following and (line[0] in "-–—~" or (greeted and not lines[place - 1]))
    return is_block or is_last or any(map(_CONTACT.search, following[:2]))


def _is_sign_off(line: str) -> bool:
    """In any language, a few words and a comma."""
    return line.endswith(",") and len(line.split()) <= 3 and not _is_personal(line)


def _is_name(line: str) -> bool:
    is_capitalised = line.istitle() or all(word[0].isupper() for word in line.split())
    is_shouted = line.isupper() and len(line) > 4
    if len(line) > _LONGEST_LABEL or not is_capitalised or is_shouted:
        return False
    return bool(_NAME.fullmatch(line)) and not _is_personal(line)


def _is_personal(line: str) -> bool:
    return bool(_OWN_WORDS.search(line) or _CLAUSE.search(line))


def _is_sentence(line: str) -> bool:
    """As against a job title, an address or a telephone number, which are mostly capitalised."""
    if _CONTACT.search(line) and len(line) <= _LONGEST_LABEL:
        return bool(_OWN_WORDS.search(line))
    plain = [word for word in line.split() if word.islower()]
    is_ended = "。" in line or (line.endswith((".", "!")) and line.split()[-1] in plain)
    return is_ended or _is_personal(line) or len(plain) > max(1, len(line.split()) / 2)


def _without_pleasantries(lines: list[str]) -> list[str]:
    """Those at either end. A message that has nothing else keeps them."""
    lines = [line for line in (after_salutation(lines[0]), *lines[1:]) if line] or lines
    body = lines.copy()
    for end in (0, -1):
        for _ in range(min(len(body), _LAST_LINES)):
            said = sentences(body[end])
            count = len(said)
            while said and is_courtesy(said[end]):
                del said[end]
            if said:
                body[end] = " ".join(said) if len(said) < count else body[end]
                break
            del body[end]
    return body or lines
