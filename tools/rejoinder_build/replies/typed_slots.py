"""Decides, of the names, numbers and dates that no field explains, which are values.

The customer typed such a value, or else the agent had it from a place that logs don't show.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from rejoinder.release.rules import ValueSource
from rejoinder.text.addressing import without_name
from rejoinder.text.spans import Span, Words, words_of
from rejoinder.text.splitting import sentence_starts
from rejoinder.text.typed_values import (
    AMOUNT,
    DATE,
    LINKING_VERBS,
    SPELT_NUMBERS,
    TIME,
    Typed,
    extent,
    kind_of,
    shape_of,
)
from rejoinder_build.replies.field_slots import Slot, TokenisedTurn
from rejoinder_build.replies.privacy import shared_widely

CUSTOMERS_NAME = ValueSource("variable", "name")
# A place in a sentence takes any value, and not just a few fixed ones, once it has had this many.
OPEN_VALUES = 4

_SHAPED = TIME, DATE, AMOUNT
_ALWAYS, _MOSTLY, _SELDOM = 0.98, 0.7, 0.3
_CUE_PRECISION, _CUE_CUSTOMERS = 0.9, 2
_NUMBER = re.compile(r"\d+(?::\d\d)?")
_LINK = re.compile(r"(?:https?://|www\.)\S+")
_ROUNDABOUT = re.compile(r"(?i)half|quarter")


class _Suspect(NamedTuple):
    text: TokenisedTurn
    slot: Slot
    place: tuple[Words, int]  # its sentence without any values, and which of them it is

    @property
    def words(self) -> Words:
        return self.text.words[self.slot.first : self.slot.stop]

    @property
    def setting(self) -> tuple[str, str]:
        return self.text.setting(self.slot.first, self.slot.stop)


def add_typed_slots(
    texts: Sequence[TokenisedTurn], slots: Sequence[list[Slot]], people: Container[str]
) -> dict[str, frozenset[str]]:
    """Adds to `slots`, and returns the cues that safely find each sort of typed value."""
    suspects = [[*_suspects(text, own)] for text, own in zip(texts, slots, strict=True)]
    fixed = _FixedWording([each for own in suspects for each in own])
    typed = []
    for own, found in zip(slots, suspects, strict=True):
        addresses = _addresses(found)
        for each in found:
            if each.slot.source.kind != "typed":
                continue
            is_person = _is_name(each.slot) and any(word in people for word in each.words)
            if is_person or not fixed.has(each):
                typed.append(each)
                own.append(
                    each.slot._replace(source=CUSTOMERS_NAME, is_explained=True)
                    if each.slot in addresses and not each.slot.is_explained
                    else each.slot
                )
        own.sort()
    return _cues(typed, texts)


def _addresses(suspects: Sequence[_Suspect]) -> list[Slot]:
    """The names by which a turn addresses someone. Several in one sentence are a list."""
    set_off = [each for each in suspects if _is_set_off(each.text, each.slot)]
    sentences = Counter(each.place[0] for each in set_off)
    return [each.slot for each in set_off if sentences[each.place[0]] == 1]


def _is_set_off(text: TokenisedTurn, slot: Slot) -> bool:
    written = text.use.turn.text
    around = (
        f"{written[max(slot.start - 60, 0) : slot.start]}{{}}{written[slot.end : slot.end + 9]}"
    )
    return _is_name(slot) and without_name(around, "{}") is not None


def _is_name(slot: Slot) -> bool:
    return slot.source.key.startswith("name")


def _suspects(text: TokenisedTurn, slots: list[Slot]) -> Iterator[_Suspect]:
    """All that may be a value, the fields' too."""
    taken = {place for slot in slots for place in range(slot.first, slot.stop)}
    free = (span for span in text.shaped if taken.isdisjoint(range(span.first, span.stop)))
    typed = (_typed_slot(text, span) for span in free)
    # But for "a table for one", that word is hardly ever a number.
    found = [s for s in typed if text.words[s.first] != "one" or s.source.key == "number for"]
    # A link is one piece of wording, unless part of it is a value that the customer gave.
    links = [range(*link.span()) for link in _LINK.finditer(text.use.turn.text)]
    found = [s for s in found if s.is_explained or not any(s.start in link for link in links)]
    if not (found := sorted([*slots, *found])):
        return
    starts = sentence_starts(text.use.turn.text)
    frames: defaultdict[int, list[str]] = defaultdict(list)
    numbers, firsts = {}, {slot.first for slot in found}
    taken.update(place for slot in found for place in range(slot.first, slot.stop))
    for place, token in enumerate(text.tokens):
        frame = frames[bisect_right(starts, token.start)]
        if place in firsts:
            numbers[place] = frame, len(frame)
            frame.append("")
        elif place not in taken:
            frame.append(token.word)
    settled = {id(frame): tuple(frame) for frame in frames.values()}
    for slot in found:
        frame, number = numbers[slot.first]
        yield _Suspect(text, slot, (settled[id(frame)], number))


def _typed_slot(text: TokenisedTurn, span: Span[str]) -> Slot:
    kind, (start, end) = kind_of(span.value), extent(text.use.turn.text, text.tokens, span)
    # A time is a time, while "for 2" and "order 2" are different things.
    role = kind if kind in _SHAPED else f"{kind} {text.setting(span.first, span.stop)[0]}"
    value = text.use.turn.text[start:end]
    for typed in (each for message in text.use.typed for each in message):
        if (form := _form(value, kind, typed)) is not None:
            return Slot(span.first, span.stop, start, end, ValueSource("typed", role, form))
    return Slot(span.first, span.stop, start, end, ValueSource("typed", role), is_explained=False)


def _form(value: str, kind: str, typed: Typed) -> str | None:
    """The format in which a value repeats what was typed, if it does."""
    own, other = words_of(SPELT_NUMBERS.get(value.lower(), value)), words_of(typed.text)
    if own == other or (
        kind == typed.shape and _digits(value) and _digits(value) == _digits(typed.text)
    ):
        return ""
    if typed.shape == "Aa Aa" and own in (other[:1], other[1:]):
        return "first" if own == other[:1] else "last"
    return None


def _digits(value: str) -> list[str]:
    plain = " ".join(SPELT_NUMBERS.get(word, word) for word in words_of(value.replace(",", "")))
    numbers = [] if _ROUNDABOUT.search(value) else _NUMBER.findall(plain.replace(":00", ""))
    if shape_of(value) == TIME:  # 18:15 is 6:15 pm
        numbers = [re.sub(r"^\d+", lambda hour: str(int(hour[0]) % 12), each) for each in numbers]
    return numbers


class _FixedWording:
    """Tells the 5 of "within 5 days" from the 5 of "a table for 5"."""

    def __init__(self, suspects: Sequence[_Suspect]) -> None:
        self._fillings: defaultdict[object, Counter[Words]] = defaultdict(Counter)
        self._explained: Counter[object] = Counter()
        for each in suspects:
            for context in (each.place, each.setting):
                self._fillings[context][each.words] += 1
                self._explained[context] += each.slot.is_explained
        self._common = shared_widely(
            (each.text.use.customer, [(each.place, each.words), (each.setting, each.words)])
            for each in suspects
        )

    def has(self, suspect: _Suspect) -> bool:
        place, setting, words = suspect.place, suspect.setting, suspect.words
        if (place, words) in self._common:
            fillings = self._fillings[place]
            is_settled = (
                len(fillings) < OPEN_VALUES or fillings[words] >= _MOSTLY * fillings.total()
            )
            is_echo = len(fillings) > 1 and self._explained[place] >= _MOSTLY * fillings.total()
            return is_settled and not is_echo
        fillings = self._fillings[setting]
        # "How can I help you today?" never has another day, while "at 7 pm today" sometimes does.
        share = _ALWAYS if suspect.slot.source.key in (TIME, DATE) else _MOSTLY
        return (
            (setting, words) in self._common
            and fillings[words] >= share * fillings.total()
            and self._explained[setting] < _SELDOM * fillings.total()
        )


def _cues(slots: Sequence[_Suspect], texts: Sequence[TokenisedTurn]) -> dict[str, frozenset[str]]:
    """Those that led to a slot's value for several customers, and seldom to anything else."""
    public = shared_widely(
        (text.use.customer, (cue for each in message for cue in each.cues))
        for text in texts
        for message in text.use.typed[:1]
    )
    right: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    fired: Counter[tuple[str, str]] = Counter()
    for text, slot, _ in slots:
        role, value = slot.source.key, text.use.turn.text[slot.start : slot.end]
        latest = {c: t for message in reversed(text.use.typed) for t in message for c in t.cues}
        for cue, typed in latest.items():
            if _form(value, role, typed) is not None:
                right[role, cue].append(text.use.customer)
            elif role == typed.shape and not (_digits(value) and _digits(typed.text)):
                continue  # "tomorrow" may well be the 2nd of March
            fired[role, cue] += 1
    cues = defaultdict(set)
    for (role, cue), customers in right.items():
        is_precise = len(customers) >= _CUE_PRECISION * fired[role, cue]
        is_telling = cue in public and cue.partition("|")[2] not in LINKING_VERBS
        if is_precise and is_telling and len(set(customers)) >= _CUE_CUSTOMERS:
            cues[role].add(cue)
    return {role: frozenset(own) for role, own in cues.items()}
