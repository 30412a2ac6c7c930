"""The small words that turn a request round, which sentence vectors all but ignore.

Every function takes normalised text. The words are English, with the commonest Chinese ones.
"""

import re
from typing import Literal

from rejoinder.text.normalising import word_set, words

Stance = Literal["negates", "rejects", "stops", "rejects stopping"]

_NOT = r"(?:not|no|never|cannot|\w+n't|(?:do|does|did|is|was|has|have|ca|wo|could|would)nt)"
_NEGATION = re.compile(rf"\b{_NOT}\b|[不没别]")
_REJECTION = re.compile(
    r"\b(?:(?:do ?n'?t|did ?n'?t|not|no longer|never)(?: \w+ly| even)?"
    r" (?:want|need|wish|ask for|asking|interested|looking (?:for|to))"
    r"|would ?n'?t (?:like|want)|rather not|no need|(?:decided|prefer) not)\b"
    # An order, as against a statement that lacks its "I".
    r"|(?:^|^no |please |just )(?:do ?n'?t|do not)"
    r" (?!(?:i|you|we|they|know|have|see|get|think|like|forget|remember|recogni.e|understand)\b)"
    r"|不要|不想|不需要|不用"
)
_SWITCH = r"(?:turn|switch|toggle)\w*(?: \S+){0,4}? "
_ON = re.compile(
    rf"\b(?:(?:re-?)?(?:enabl|activat|subscrib)(?:e|ing)|opt(?:ing)?[ -]in|{_SWITCH}on)\b|开启|打开"
)
_OFF = re.compile(
    rf"\b(?:(?:disabl|deactivat|unsubscrib)(?:e|ing)|stop(?:ping)?|cancel(?:l?ing)?"
    rf"|opt(?:ing)?[ -]out|{_SWITCH}off)\b|关闭|取消"
)
_RIDDANCE = re.compile(r"\b(?:delete|remove|close|return|refund|send (?:\S+ )?back)\b")
_TRIED = re.compile(
    r"\b(?:already|still|tried|useless|unhelpful|same (?:problem|error))\b|还是|已经"
)
_FAILED = re.compile(r"\b(?:already|tried|(?:did|does|wo|ca)(?:n'?t| not))\b")
_POINTS_BACK = re.compile(
    r"\b(?:it|its|that|this|they|them|those|these|one)\b|^(?:and|what about|how about) |[它这那呢]"
)
# Grammar, and the things that can be asked of anything: its price, its time and how it works.
_OF_ANYTHING = word_set(
    """it its that this they them those these one and but so ok okay also then about what how when
    where which who is are s was be do does did can could will would i we you me my the a an any
    there for of to in on with much many long soon often quickly cost costs price charge fee free
    extra last lasts valid expire expires take takes arrive work works include includes cover
    covers get find use usually normally exactly please"""
)


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def rejects(text: str) -> bool:
    """As "I don't want a refund" does, and "I didn't get my refund" does not."""
    return bool(_REJECTION.search(text))


def switch_of(text: str) -> Literal["on", "off"] | None:
    """Which way the text wants something switched. "Turn off sound on my phone" is "off"."""
    return "off" if _OFF.search(text) else "on" if _ON.search(text) else None


def stance_of(text: str) -> Stance | None:
    stops = _OFF.search(text) or _RIDDANCE.search(text)
    if rejects(text):
        return "rejects stopping" if stops else "rejects"
    return "stops" if stops else "negates" if is_negated(text) else None


def reports_failure(text: str) -> bool:
    """Whether, as a reply to advice, it says that the advice was no use."""
    return is_negated(text) or bool(_TRIED.search(text))


def asks_after_failure(question: str) -> bool:
    """As "I tried that, what now?" does. "Isn't it free?" only asks again."""
    return bool(_FAILED.search(question))


def lacks_subject(text: str) -> bool:
    """As "how much does it cost?" does, and "is it real leather?" does not."""
    return _OF_ANYTHING.issuperset(words(text))


def points_back(text: str) -> bool:
    """Whether it may lean on an earlier turn for its subject."""
    return bool(_POINTS_BACK.search(text))
