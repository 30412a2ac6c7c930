"""Takes an agent's own name out of replies, so that a colleague is not offered it.

"*Marisol:* Of course." loses its prefix, "Hello, this is Marisol from support." loses its clause,
and "My name is Marisol." gets the placeholder `{agent_name}`. A colleague who is only mentioned, as
in "Sam will call you", stays. Signatures were removed earlier, in `tidying`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from rejoinder.text.normalising import word_set
from rejoinder.text.placeholders import AGENT_NAME, placeholder
from rejoinder_build.corpus import Conversation, FileSummary
from rejoinder_build.readers.screening.texts import SubstringSearch, count_replies
from rejoinder_build.readers.speakers import is_role_word

AGENT = placeholder(AGENT_NAME)

_WORD = r"[A-ZÀ-ÞĀ-ŽА-ЯЁІЄΑ-Ω][^\W\d_]{1,20}+(?:[-'’][^\W\d_]{2,20}+)?"
_NAME = rf"(?P<name>{_WORD}(?: {_WORD}| [A-Z]\.(?= [a-z]|,|:))?+)(?!['’]s|\w)"
_FROM = (
    r"(?:,? (?:from|with|at|of|in|vo[mn]|aus|del?|d[aiou]|van|из) "
    r"(?:(?!and |und |et |y |e )[\w&'’-]++ ?){1,5}+)"
)
# Only a name ever follows the phrases of _SURE. Other words may follow those of _LIKELY.
_SURE = (
    "my name is|my name's|you're chatting with|you are chatting with|you're speaking with"
    "|you are speaking with|you're speaking to|you are speaking to|you're talking to"
    "|you are talking to|mein name ist|ich heiße|ich heisse|sie sprechen mit|me llamo|mi nombre es"
    "|le atiende|te atiende|le habla|te habla|le saluda|te saluda|je m'appelle|mon nom est"
    "|meu nome é|me chamo|mi chiamo|il mio nome è|mijn naam is|u spreekt met|nazywam się"
    "|mam na imię|jag heter|меня зовут|мене звати|benim adım|nama saya"
)
_LIKELY = (
    "this is|it's|i am|i'm|hier ist|hier spricht|hier schreibt|ich bin|soy|je suis|c'est|ici"
    "|aqui é a|aqui é o|eu sou a|eu sou o|sou a|sou o|sono|ik ben|это"
)
_UNSPACED = "担当の|担当者の|サポートの|我是客服|我叫|상담원 "
_GREETING = (
    r"(?i:hi|hello|hey|welcome|good \w+|thank\w*|hallo|guten \w+|hola|buen[oa]s \w+|bonjour|bonsoir"
    r"|olá|oi|ciao|buongiorno|salve|здравствуйте|привет)\b"
)
_HAS_GREETED = re.compile(rf"\W*{_GREETING}")
_HERE = " (?:here|speaking|hier)"
_TEAM = r"(?: \([\w ]{1,30}\))"
_OPENS = r"(?:^|(?<=[.!?,\n-] )|(?<=\n)|(?<=Hi )|(?<=Hey )|(?<=Hello )|(?<=there ))"

# The places where a name can stand, within a reply and at its edges.
_INTRODUCTIONS = {
    "sure": rf"(?<!\w)(?i:{_SURE}) {_NAME}(?P<desk>{_FROM})?",
    "likely": rf"{_OPENS}(?i:{_LIKELY}) {_NAME}(?P<desk>{_FROM}| here| speaking| again)?"
    r"(?(desk)|(?=[.!,;\n]| ?$| [-–—]| (?:and|und|et|y|e|en) ))",
    "here": rf"{_OPENS}{_NAME}(?:{_FROM}(?:(?<=here)|(?<=here ))|{_HERE}(?P<desk>{_FROM})?)"
    r"(?=[.!,]| ?and |$)",
    "unspaced": rf"(?:{_UNSPACED})(?P<name>\w{{1,5}}?)(?=です|と申|でござ|[，,。！]|입니다)"
    r"|(?:^|(?<=[。、の]))(?P<other>[\u3400-\u9fff]{1,4})(?=と申します)",
}
_EDGES = {
    "heading": rf"(?:\*\*?|_){_NAME}{_TEAM}?(?::[*_]++|[*_]++:) *+\n\s*+",
    "prefix": rf"[*_\[(]{{0,2}}+(?:Agent )?{_NAME}(?:{_TEAM}| from \w++| says| wrote)?"
    r"(?:[*_\])]{0,2}+:[*_]{0,2}+|[\])]|\*++(?=\n)| [-–—>|])\s++(?=[^\W\d_a-z]|[¿¡])",
    "ending": rf"(?:(?<=[.!?]) ++|\n++)(?:(?:Thanks|Best|Cheers|Regards),? )?{_NAME}$",
}
# An apostrophe within a word may be straight or curly.
_PATTERNS = {
    kind: re.compile(re.sub(r"(?<=\w)'(?=\w)", "['’]", pattern))
    for kind, pattern in (_INTRODUCTIONS | _EDGES).items()
}
# A reply is only searched for introductions if it has one of these, which is quick to tell.
_HINTS = f"{_SURE}|{_LIKELY}|{_UNSPACED}| here|speaking| hier|申します|’s |’m |’re |’appelle|’est"
_FIRST_CHARACTERS = 200  # An introduction starts within these.
_LONGEST_MENTION = 60  # the characters that an introduction, or a name at the end, may take
_LONGEST_GREETING = 60
_LEAST_OPENED = 5  # A prefix that opens this many different replies is a name.
_NOT_NAMES = word_set(
    """note notes tip hint step steps important warning caution update reminder answer question
    example summary options option details status ps please sorry thanks yes no ok okay sure great
    good glad happy the a an our your customer not very so just here there hi hello hey it we
    everything nothing anything everyone anyone right same over hinweis achtung wichtig tipp nota
    aviso importante attention remarque monday tuesday wednesday thursday friday saturday sunday"""
)
_GOES_ON = re.compile(
    r"(?:,? ?(?:and|und|et|y|e|en|и) |, ?|[-–—] )(?=(?i:i|ich|je|how|what|wie|en qué|¿)\b)"
)
_COMMA = re.compile(", |,? ?and ")
_CLAUSE_END = re.compile(r" ?(?:[.!]++\s*+|\n\s*+|$)")


class _NameSlot(NamedTuple):
    """A place in a reply where a name may stand. Its kind is a key of _PATTERNS."""

    kind: str
    found: re.Match[str]

    @property
    def _group(self) -> str:
        return "name" if self.found["name"] else "other"

    @property
    def name(self) -> str:
        return self.found[self._group]

    @property
    def first_name(self) -> str:
        return self.name.split()[0]

    @property
    def frame(self) -> tuple[str, str]:
        """The reply's text before and after the name."""
        start, end = self.found.span(self._group)
        return self.found.string[:start], self.found.string[end:]


def remove_agent_names(logs: Sequence[Conversation], summaries: Mapping[str, FileSummary]) -> None:
    replies = set(count_replies(logs))
    hinted = SubstringSearch(replies).having(_HINTS.split("|"))
    slots_by_reply = {}
    for reply in replies:
        if slots := _slots_in(reply, may_introduce=reply in hinted):
            slots_by_reply[reply] = slots
    if not slots_by_reply:
        return
    authors = set(chain.from_iterable(summary.agents for summary in summaries.values()))
    judge = _NameJudge(replies, list(chain.from_iterable(slots_by_reply.values())), authors)
    for conversation in logs:
        revised = {}
        for position in conversation.reply_positions():
            turn = conversation.turns[position]
            slots = slots_by_reply.get(turn.text, [])
            # A reply can have a prefix, an introduction and a signature.
            while slot := judge.first_with_agent(slots, conversation, position):
                text = _without(slot)
                revised[position] = text
                slots = _slots_in(text, may_introduce=True) if text else []
            if position in revised:
                summaries[turn.source.file].drop("agents' names", turn.source, turn.text)
        conversation.revise(revised)


def _slots_in(text: str, may_introduce: bool) -> list[_NameSlot]:
    slots = []
    if text[0] in "*_" and (heading := _PATTERNS["heading"].match(text)):
        slots.append(_NameSlot("heading", heading))
    if prefix := _PATTERNS["prefix"].match(text):
        slots.append(_NameSlot("prefix", prefix))
    if may_introduce:
        slots += _introductions_in(text)
    last_part = max(0, len(text) - _LONGEST_MENTION)
    if text[-1].isalpha() and (ending := _PATTERNS["ending"].search(text, last_part)):
        slots.append(_NameSlot("ending", ending))
    return [slot for slot in slots if _could_be_a_name(slot)]


def _introductions_in(text: str) -> Iterator[_NameSlot]:
    for kind in _INTRODUCTIONS:
        for found in _PATTERNS[kind].finditer(text, 0, _FIRST_CHARACTERS + _LONGEST_MENTION):
            if found.start() < _FIRST_CHARACTERS:
                yield _NameSlot(kind, found)


def _could_be_a_name(slot: _NameSlot) -> bool:
    return slot.first_name.lower() not in _NOT_NAMES and not is_role_word(slot.name)


class _NameJudge:
    """Tells "This is Ada" from "This is Italian", and "Ada:" from "Price:".

    A word counts as a name if a file lists it as an author, if it follows words such as "my name
    is", if other names stand in the same place of the same reply, or if it opens many replies. A
    bot's or a brand's name in an introduction is treated in the same way.
    """

    def __init__(self, replies: set[str], slots: list[_NameSlot], authors: set[str]) -> None:
        self._replies = replies
        self._replies_opened = Counter(slot.name for slot in slots if slot.kind == "prefix")
        self._names_by_frame: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._known = {name.split()[0] for name in authors if name.strip()}
        for slot in slots:
            self._names_by_frame[slot.frame].add(slot.first_name)
            if self._is_plainly_a_name(slot):
                self._known.add(slot.first_name)

    def first_with_agent(
        self, slots: list[_NameSlot], conversation: Conversation, position: int
    ) -> _NameSlot | None:
        for slot in slots:
            if self._is_agent(slot, conversation, position):
                return slot
        return None

    def _is_agent(self, slot: _NameSlot, conversation: Conversation, position: int) -> bool:
        if slot.name in conversation.variables.values():
            return False  # The build makes a placeholder of it, under the variable's own name.
        is_known = slot.first_name in self._known
        if self._is_plainly_a_name(slot) or (is_known and slot.kind != "ending"):
            return True
        heard = conversation.heard_before(position)
        if any(slot.name.lower() in turn.text.lower() for turn in heard):
            return False  # It is the customer's own name, or the thing that they asked about.
        in_its_place = self._names_by_frame[slot.frame]
        if not self._known.isdisjoint(in_its_place):
            return True
        is_habit = slot.kind == "prefix" and self._replies_opened[slot.name] >= _LEAST_OPENED
        return (is_habit or len(in_its_place) > 1) and not self._is_word(slot)

    def _is_plainly_a_name(self, slot: _NameSlot) -> bool:
        found = slot.found
        text = found.string
        if slot.kind in ("sure", "unspaced"):
            return True
        if slot.kind == "heading":
            has_more_headings = ":*" in text[found.end() :]
            return not has_more_headings and not self._is_word(slot)
        if slot.kind not in ("likely", "here"):
            return False
        has_greeted = bool(_HAS_GREETED.match(text)) and found.start() < _LONGEST_GREETING
        has_desk = slot.kind == "here" or bool(found["desk"])
        if has_greeted and has_desk:  # This holds even for Mark and Grace, which are words too.
            return True
        opens_as_introduction = found.start() == 0 and (has_desk or _is_first_person(found[0]))
        return (has_greeted or opens_as_introduction) and not self._is_word(slot)

    def _is_word(self, slot: _NameSlot) -> bool:
        """Whether it is an abbreviation, or a word that some reply has in lower case."""
        return slot.name.isupper() or slot.first_name.lower() in self._words

    @cached_property
    def _words(self) -> set[str]:
        # Splitting only at spaces keeps addresses whole, in which names are in lower case too.
        words = chain.from_iterable(reply.split() for reply in self._replies)
        return {word.strip(".,!?:") for word in words}


def _is_first_person(introduction: str) -> bool:
    return introduction.lower().startswith(("i am", "i'm", "i’m", "soy", "je suis", "ik ben"))


def _without(slot: _NameSlot) -> str:
    """The reply without the name's prefix or clause or, failing that, with a placeholder.

    Removing is preferred, because the rest can then be offered to an app that gives no name.
    """
    before = slot.found.string[: slot.found.start()]
    after = slot.found.string[slot.found.end() :]
    if slot.kind in _EDGES:
        return f"{before}{after}".strip()
    is_second_clause = before.endswith((" and ", " und ", " et ", " y "))
    if slot.kind == "unspaced" or is_second_clause:
        return AGENT.join(slot.frame)

    if end := _CLAUSE_END.match(after):
        opening = before.rstrip(" ,-")
        if opening[-1:].isalnum():  # "Hello, this is Ada." becomes "Hello."
            full_stop = end[0].lstrip(" ") or "."
            return f"{opening}{full_stop}{after[end.end() :]}".strip()
        return AGENT.join(slot.frame)

    joint_pattern = _COMMA if slot.kind == "here" else _GOES_ON
    if joint := joint_pattern.match(after):  # "I am Ada and I can help." becomes "I can help."
        rest = after[joint.end() :]
        starts_sentence = not before.strip() or before.rstrip().endswith((".", "!", "?"))
        if starts_sentence:
            rest = rest[:1].upper() + rest[1:]
        return before + rest
    return AGENT.join(slot.frame)
