"""Decides which of the names, numbers and dates that no field explains are values.

The customer typed such a value, or else the agent had it from a place that the logs do not show. A
name, number or date is fixed wording only if five customers were sent it in that place, and few
were sent any other. A person's first name never is, however common.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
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
from rejoinder_build.vocabulary import given_names

CUSTOMERS_NAME = ValueSource("variable", "name")
# A place in a sentence takes any value, and not just a few fixed ones, once it has had this many.
OPEN_VALUES = 4

_SELF_EXPLANATORY = TIME, DATE, AMOUNT  # the kinds whose role does not depend on the word before
# Shares of the times that a place or a setting was filled.
_ALWAYS = 0.98
_MOSTLY = 0.7
_SELDOM = 0.3
# A cue is kept if it nearly always led to the right value, and did so for several customers.
_LEAST_CUE_PRECISION = 0.9
_LEAST_CUE_CUSTOMERS = 2
# The characters around a name that are read, to see whether it addresses someone.
_CHARACTERS_BEFORE_NAME = 60
_CHARACTERS_AFTER_NAME = 9
_TWO_NAMES = "Aa Aa"  # the shape of a first name and a surname
_NUMBER = re.compile(r"\d+(?::\d\d)?")
_LINK = re.compile(r"(?:https?://|www\.)\S+")
_FRACTION = re.compile(r"(?i)half|quarter")  # the digits of "half past six" do not give its value


class _Suspect(NamedTuple):
    """Some words of a turn that may be a value."""

    text: TokenisedTurn
    slot: Slot
    # Its sentence's words, with "" for each suspect, and its own index among those.
    place: tuple[Words, int]

    @property
    def words(self) -> Words:
        return self.text.words[self.slot.first : self.slot.stop]

    @property
    def setting(self) -> tuple[str, str]:
        return self.text.setting(self.slot.first, self.slot.stop)


def add_typed_slots(
    texts: Sequence[TokenisedTurn], slots: Sequence[list[Slot]]
) -> dict[str, frozenset[str]]:
    """Adds to each turn's `slots`. Returns the cues that safely find a typed value, by its role."""
    suspects = [_suspects(text, own) for text, own in zip(texts, slots, strict=True)]
    fixed = _FixedWording(list(chain.from_iterable(suspects)))
    typed = []
    for own_slots, own_suspects in zip(slots, suspects, strict=True):
        addresses = _addresses(own_suspects)
        for suspect in own_suspects:
            slot = suspect.slot
            if slot.source.kind != "typed":
                continue
            is_person = _is_name(slot) and not given_names().isdisjoint(suspect.words)
            if not is_person and fixed.has(suspect):
                continue
            typed.append(suspect)
            if slot in addresses and not slot.is_explained:
                slot = slot._replace(source=CUSTOMERS_NAME, is_explained=True)
            own_slots.append(slot)
        own_slots.sort()
    return _cues(typed, texts)


def _addresses(suspects: Sequence[_Suspect]) -> list[Slot]:
    """The names by which a turn addresses someone. Several in one sentence are a list."""
    set_off = [each for each in suspects if _is_set_off(each.text, each.slot)]
    sentences = Counter(each.place[0] for each in set_off)
    return [each.slot for each in set_off if sentences[each.place[0]] == 1]


def _is_set_off(text: TokenisedTurn, slot: Slot) -> bool:
    if not _is_name(slot):
        return False
    before = text.use.turn.text[: slot.start][-_CHARACTERS_BEFORE_NAME:]
    after = text.use.turn.text[slot.end :][:_CHARACTERS_AFTER_NAME]
    return without_name(before + "{}" + after, "{}") is not None


def _is_name(slot: Slot) -> bool:
    return slot.source.key.startswith("name")


def _suspects(text: TokenisedTurn, field_slots: list[Slot]) -> list[_Suspect]:
    """All that may be a value in a turn, including the values that fields explain."""
    slots = sorted([*field_slots, *_typed_slots(text, field_slots)])
    if not slots:
        return []
    firsts = {slot.first for slot in slots}
    taken = _places_in(slots)
    starts = sentence_starts(text.use.turn.text)
    frames: defaultdict[int, list[str]] = defaultdict(list)  # by sentence
    positions = {}  # by a slot's first token: its sentence, and its index in that frame
    for place, token in enumerate(text.tokens):
        sentence = bisect_right(starts, token.start)
        if place in firsts:
            positions[place] = sentence, len(frames[sentence])
            frames[sentence].append("")
        elif place not in taken:
            frames[sentence].append(token.word)
    frozen = {sentence: tuple(frame) for sentence, frame in frames.items()}
    suspects = []
    for slot in slots:
        sentence, index = positions[slot.first]
        suspects.append(_Suspect(text, slot, (frozen[sentence], index)))
    return suspects


def _places_in(slots: Sequence[Slot]) -> set[int]:
    places: set[int] = set()
    for slot in slots:
        places.update(range(slot.first, slot.stop))
    return places


def _typed_slots(text: TokenisedTurn, field_slots: Sequence[Slot]) -> Iterator[Slot]:
    taken = _places_in(field_slots)
    links = [range(link.start(), link.end()) for link in _LINK.finditer(text.use.turn.text)]
    for span in text.shaped:
        if not taken.isdisjoint(range(span.first, span.stop)):
            continue
        slot = _typed_slot(text, span)
        # The word "one" is hardly ever a number, except as in "a table for one".
        if text.words[slot.first] == "one" and slot.source.key != "number for":
            continue
        # A link is fixed wording, but for any part of it that the customer gave.
        if slot.is_explained or not any(slot.start in link for link in links):
            yield slot


def _typed_slot(text: TokenisedTurn, span: Span[str]) -> Slot:
    kind = kind_of(span.value)
    start, end = extent(text.use.turn.text, text.tokens, span)
    # A time needs no context, while the word before tells "for 2" from "order 2".
    word_before, _ = text.setting(span.first, span.stop)
    role = kind if kind in _SELF_EXPLANATORY else f"{kind} {word_before}"
    value = text.use.turn.text[start:end]
    for typed in chain.from_iterable(text.use.typed):
        if (form := _form(value, kind, typed)) is not None:
            return Slot(span.first, span.stop, start, end, ValueSource("typed", role, form))
    return Slot(span.first, span.stop, start, end, ValueSource("typed", role), is_explained=False)


def _form(value: str, kind: str, typed: Typed) -> str | None:
    """The format in which a value repeats what was typed, if it does."""
    own = words_of(SPELT_NUMBERS.get(value.lower(), value))
    other = words_of(typed.text)
    if own == other:
        return ""
    if kind == typed.shape and _digits(value) and _digits(value) == _digits(typed.text):
        return ""
    if typed.shape == _TWO_NAMES and own == other[:1]:
        return "first"
    if typed.shape == _TWO_NAMES and own == other[1:]:
        return "last"
    return None


def _digits(value: str) -> list[str]:
    """The numbers in a value, written so that those of equal values are equal."""
    if _FRACTION.search(value):
        return []
    plain = " ".join(SPELT_NUMBERS.get(word, word) for word in words_of(value.replace(",", "")))
    numbers: list[str] = _NUMBER.findall(plain.replace(":00", ""))
    if shape_of(value) == TIME:
        return [_on_twelve_hour_clock(time) for time in numbers]
    return numbers


def _on_twelve_hour_clock(time: str) -> str:
    hour, colon, minutes = time.partition(":")
    return f"{int(hour) % 12}{colon}{minutes}"


class _FixedWording:
    """Tells the 5 of "within 5 days" from the 5 of "a table for 5"."""

    def __init__(self, suspects: Sequence[_Suspect]) -> None:
        self._fillings: defaultdict[object, Counter[Words]] = defaultdict(Counter)
        self._explained: Counter[object] = Counter()
        for each in suspects:
            for context in (each.place, each.setting):
                self._fillings[context][each.words] += 1
                if each.slot.is_explained:
                    self._explained[context] += 1
        self._common = shared_widely(
            (each.text.use.customer, [(each.place, each.words), (each.setting, each.words)])
            for each in suspects
        )

    def has(self, suspect: _Suspect) -> bool:
        """Judges by the whole sentence where that is common, and else by the neighbouring words."""
        words = suspect.words
        if (suspect.place, words) in self._common:
            fillings = self._fillings[suspect.place]
            most = _MOSTLY * fillings.total()
            is_settled = len(fillings) < OPEN_VALUES or fillings[words] >= most
            follows_customer = len(fillings) > 1 and self._explained[suspect.place] >= most
            return is_settled and not follows_customer
        fillings = self._fillings[suspect.setting]
        # "How can I help you today?" never has another day, while "at 7 pm today" sometimes does.
        share = _ALWAYS if suspect.slot.source.key in (TIME, DATE) else _MOSTLY
        return (
            (suspect.setting, words) in self._common
            and fillings[words] >= share * fillings.total()
            and self._explained[suspect.setting] < _SELDOM * fillings.total()
        )


def _cues(slots: Sequence[_Suspect], texts: Sequence[TokenisedTurn]) -> dict[str, frozenset[str]]:
    """By role, the cues in customers' messages that led to the value that the agent repeated."""
    said = []
    for text in texts:
        if text.use.typed:
            said += [(text.use.customer, typed.cues) for typed in text.use.typed[0]]
    public = shared_widely(said)
    right: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    fired: Counter[tuple[str, str]] = Counter()
    for text, slot, _ in slots:
        role = slot.source.key
        value = text.use.turn.text[slot.start : slot.end]
        latest: dict[str, Typed] = {}
        for typed in chain.from_iterable(reversed(text.use.typed)):
            latest |= dict.fromkeys(typed.cues, typed)
        for cue, typed in latest.items():
            if _form(value, role, typed) is not None:
                right[role, cue].append(text.use.customer)
            elif role == typed.shape and not (_digits(value) and _digits(typed.text)):
                continue  # they cannot be compared, as with "tomorrow" and "2 March"
            fired[role, cue] += 1
    cues = defaultdict(set)
    for (role, cue), customers in right.items():
        is_precise = len(customers) >= _LEAST_CUE_PRECISION * fired[role, cue]
        is_telling = cue in public and cue.partition("|")[2] not in LINKING_VERBS
        if is_precise and is_telling and len(set(customers)) >= _LEAST_CUE_CUSTOMERS:
            cues[role].add(cue)
    return {role: frozenset(own) for role, own in cues.items()}
