"""How a customer says no to the assistant's last turn. Every function takes normalised text."""

import re
from typing import Literal

from rejoinder.text.normalising import words
from rejoinder.text.stance import rejects, reports_failure

# "No, thanks" and "I don't want that" decline. "That didn't help" complains.
Objection = Literal["declines", "complains"]

_NO = re.compile(r"^\W*(?:no|nope|nah|not (?:now|really))\b")
_REJECTED = re.compile(
    r"\b(?:\w*n't|dont|not|no|never)\b([^,.;!?]*?)(?=[,.;!?]| but | just | i |$)"
)
_STEM = 5
_EMPTY = frozenset(
    ["want", "need", "wish", "like", "that", "this", "your", "them", "have", "more", "thank"]
)


def objection_in(text: str) -> Objection | None:
    if _rejects(text):
        return "declines"
    no = _NO.match(text)
    if reports_failure(text[no.end() :] if no else text):
        return "complains"
    return "declines" if no else None


def rejected_stems(text: str) -> set[str]:
    """The "refun" of "I don't want a refund"."""
    if not _rejects(text):
        return set()
    return stems_of(" ".join(_REJECTED.findall(text))) - _EMPTY


def _rejects(text: str) -> bool:
    rest = _NO.sub("", text).lstrip(" ,.!")
    return rejects(text) or (rest != text and rejects(rest))


def stems_of(text: str) -> set[str]:
    return {word[:_STEM] for word in words(text) if len(word) > 3}
