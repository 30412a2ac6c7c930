"""Finds where a customer or an agent signed a message, by place and shape, in any language."""

import re
from itertools import pairwise

LAST_LINES = 40  # a signature and its small print start within these
LONGEST_LABEL = 100

_SIGNATURE_LINES = 6

_RULE = re.compile(r"[-_=*—~ ]{2,}")
_DASHES = "-–—~^"
# A writer who speaks for themselves, or asks something, is still writing the body.
OWN_WORDS = re.compile(r"\b(?:i(?!\.)|im|me|my|myself|p\.?s)\b|[?\uff1f]$|我", re.I)
_CLAUSE = re.compile(r"\b(?:you|your|it|is|are|was|has|will|not|we|they|he|she)\b", re.I)
CONTACT = re.compile(r"\w@\w|www\.|https?:|\d[\d ().-]{6}\d")
_NAME = re.compile(r"[\W_]*+[^\W\d_]++(?:[ .,'’-]{1,2}[^\W\d_]++){0,4}(?:\.|[\W\d]*\d[\W_]*+)?")
_OPENING = re.compile(r"[\w.'/&-]+(?: [\w.'/&-]+){0,5}? ?(?:[,!:]+|\.?$)")


def signature_start(lines: list[str]) -> int:
    """The place of a signature's first line among stripped lines, or their count if none."""
    filled = [place for place, line in enumerate(lines) if line]
    # A greeting is followed by the body, whatever that looks like.
    greeted = bool(filled) and not after_salutation(lines[filled[0]])
    if greeted:
        del filled[0]
    for before, place in pairwise(filled[-LAST_LINES:]):
        if not lines[before].endswith(":") and _starts_signature(lines, before, place, greeted):
            return place
    return len(lines)


def is_courtesy(text: str) -> bool:
    from rejoinder.text.acts import does  # and so numpy, which `--help` can do without

    return len(text) <= LONGEST_LABEL and does("courtesy", text)


def after_salutation(line: str) -> str:
    """The line without an opening such as "Dear Ms Okafor,"."""
    opening = _OPENING.match(line[:LONGEST_LABEL])
    return line[opening.end() :].lstrip() if opening and is_courtesy(opening[0]) else line


def is_personal(line: str) -> bool:
    return bool(OWN_WORDS.search(line) or _CLAUSE.search(line))


def is_sentence(line: str) -> bool:
    """Whether a line is prose. A job title or an address is mostly capitalised."""
    if CONTACT.search(line) and len(line) <= LONGEST_LABEL:
        return bool(OWN_WORDS.search(line))
    plain = [word for word in line.split() if word.islower()]
    is_ended = "。" in line or (line.endswith((".", "!")) and line.split()[-1] in plain)
    return is_ended or is_personal(line) or len(plain) > max(1, len(line.split()) / 2)


def _starts_signature(lines: list[str], before: int, place: int, greeted: bool) -> bool:
    """`before` is the place of the last line above that is not empty."""
    line = lines[place]
    below = [later for later in lines[place + 1 : place + _SIGNATURE_LINES] if later]
    if _RULE.fullmatch(line):
        return line == "--" or not below or _is_name(below[0])
    if len(line) > LONGEST_LABEL:
        return False
    sign_off, _, name = line.partition(", ")
    if is_courtesy(sign_off) and _is_name(name):
        return True
    is_sign_off = line.endswith(",") and len(line.split()) <= 3 and not is_personal(line)
    if below and (is_sign_off or (is_courtesy(line) and line[-1] not in ".!")):
        return not is_sentence(below[0]) and (is_sign_off or _is_name(below[0]))
    if not _is_name(line):
        return False
    if line[0] in _DASHES:  # unless it is an item of a list
        return not any(other[0] == line[0] for other in (lines[before], *below))
    is_apart = before < place - 1 or is_courtesy(lines[before])
    if not below:
        return is_apart and bool(greeted or is_courtesy(lines[before]) or CONTACT.search(line))
    is_block = is_apart and " " in line + below[0] and not any(map(is_sentence, below))
    return is_block or any(map(CONTACT.search, below[:2]))


def _is_name(line: str) -> bool:
    """It may have a symbol before it, and a telephone number after it."""
    is_capitalised = not any(word.islower() and len(word) > 3 for word in line.split())
    if not (is_capitalised and line != line.lower()) or (line.isupper() and len(line) > 4):
        return False
    has_number = any(map(str.isdecimal, line))
    is_named = _NAME.fullmatch(line[:LONGEST_LABEL]) and (CONTACT.search(line) or not has_number)
    return bool(is_named) and not is_personal(line)
