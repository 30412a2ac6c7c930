"""The exact words that tell near-identical questions apart: codes, numbers, places and order."""

import re
from collections.abc import Set
from itertools import pairwise
from typing import Literal, NamedTuple

from rejoinder.text.acts import acts_of
from rejoinder.text.normalising import word_set, words

Stance = Literal["negates", "rejects", "stops", "rejects stopping"]

MOST_PLAIN_DIGITS = 3  # a number with more is an id or a code, and not a quantity

_SWITCH = r"(?:turn|switch|toggle)\w*(?: \S+){0,4}? "
_ON = re.compile(
    rf"\b(?:(?:re-?)?(?:enabl|activat|subscrib)(?:e|ing)|opt(?:ing)?[ -]in|{_SWITCH}on)\b|开启|打开"
)
_OFF = re.compile(
    rf"\b(?:(?:disabl|deactivat|unsubscrib)(?:e|ing)|stop(?:ping)?|cancel(?:l?ing)?"
    rf"|opt(?:ing)?[ -]out|{_SWITCH}off)\b|关闭|取消"
)
_RIDDANCE = re.compile(r"\b(?:delete|remove|close|return|refund|send (?:\S+ )?back)\b")
# "K-200" and "e 41" are codes, while "a 5" and "it's 5" are not.
_PARTED_CODE = re.compile(r"(?<![\w'])(?:([a-z]{1,3})-|([b-hj-z]) )(?=\d)")
_DETERMINERS = word_set("a an the my our your his her their")
_SAME_AS = {"into": "to", "onto": "to"}


class Details(NamedTuple):
    terms: frozenset[str]  # words, and pairs of neighbouring words
    # The values that it gives to each kind of detail, such as {"code": {"e41"}}.
    kinds: dict[str, set[str]]

    def after(self, earlier: "Details") -> "Details":
        """A follow-up keeps the earlier question's details, unless it has others of their kind."""
        replaced: set[str] = set()
        for kind in self.kinds:
            replaced.update(earlier.kinds.get(kind, ()))
        return Details(self.terms | (earlier.terms - replaced), earlier.kinds | self.kinds)


def terms_of(normalised: str) -> list[str]:
    said = words(_PARTED_CODE.sub(r"\1\2", normalised))
    return [_SAME_AS.get(word, word) for word in said if word not in _DETERMINERS]


def details_of(normalised: str, places: Set[str]) -> Details:
    said = terms_of(normalised)
    pairs = map(" ".join, pairwise(said))
    terms = frozenset([*said, *pairs])
    kinds: dict[str, set[str]] = {}
    for before, word in pairwise(["", *said]):
        if word.isdecimal():
            kinds.setdefault(f"number after {before}", set()).add(word)
        elif word[0].isalpha() and not word.isalpha():
            kinds.setdefault("code", set()).add(word)
    if named := terms & places:
        kinds["place"] = set(named)
    if _OFF.search(normalised):  # first, as "Turn off sound on my phone" matches both
        kinds["switch"] = {"off"}
    elif _ON.search(normalised):
        kinds["switch"] = {"on"}
    return Details(terms, kinds)


def particulars_of(normalised: str, places: Set[str]) -> dict[str, set[str]]:
    """Its details by kind, with all numbers as one kind. An id identifies, and is left out."""
    particulars: dict[str, set[str]] = {}
    for kind, values in details_of(normalised, places).kinds.items():
        for value in values:
            if sum(map(str.isdecimal, value)) <= MOST_PLAIN_DIGITS:
                particulars.setdefault(kind.partition(" ")[0], set()).add(value)
    return particulars


def stance_of(normalised: str) -> Stance | None:
    acts = acts_of(normalised)
    stops = _OFF.search(normalised) or _RIDDANCE.search(normalised)
    if "refuses" in acts:
        return "rejects stopping" if stops else "rejects"
    if stops:
        return "stops"
    return "negates" if "negated" in acts else None
