"""Notes, of each assistant turn in the logs, what its conversation had established by then."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from rejoinder.release.rules import Fact, Origin
from rejoinder.retrieval.transcript import Transcript
from rejoinder.text.spans import Span, Words, find_values, names_and_numbers, tokens_of, words_of
from rejoinder.text.value_formats import FORMATS
from rejoinder_build.corpus import Conversation, Turn
from rejoinder_build.replies.privacy import MIN_CUSTOMERS, contact_detail
from rejoinder_build.vocabulary import frequent_words

_ORDINARY_WORDS = 3000
_SURELY_COPIED = 4  # words: a value this long is in a reply by no accident


class Slot(NamedTuple):
    """A value that a reply took from its conversation: its tokens, and where it may be from."""

    first: int
    stop: int
    origins: tuple[Origin, ...]
    is_typed: bool
    value: str


@dataclass(slots=True, eq=False)
class Use:
    """One assistant turn."""

    conversation: int
    position: int
    customer: int
    turn: Turn
    last_message: str
    last_reply: str | None
    words: Words
    slots: list[Slot]
    mentioned: frozenset[str]  # those of its words that a user, a tool or a variable had brought up
    names: frozenset[str]  # those that are names or numbers
    facts: frozenset[Fact]
    typed: dict[Origin, set[str]]  # only if it has a typed slot


def ordinary_words(
    conversations: Sequence[Conversation], language: str, public: Container[str]
) -> frozenset[str]:
    """Common words, but for those that the logs give a capital in the middle of a sentence."""
    capitals: Counter[str] = Counter()
    for text in {t.text for each in conversations for t in each.turns if t.role != "tool"}:
        tokens = tokens_of(text)
        for place, (word, start, _) in enumerate(tokens):
            if text[start].islower():
                capitals[word] -= 1
            elif place and text[tokens[place - 1].end : start].strip() in ("", ","):
                capitals[word] += 1
    common = {word for word in frequent_words(language, _ORDINARY_WORDS) if capitals[word] <= 0}
    return frozenset(
        common | {word for word, lead in capitals.items() if lead < 0 and word in public}
    )


def uses_in(
    conversations: Sequence[Conversation],
    customers: Sequence[int],
    ordinary: Container[str],
    with_slots: bool,
) -> list[Use]:
    shared_facts = cache(lambda fact: fact)  # there are millions, and few distinct ones
    uses = []
    for number, conversation in enumerate(conversations):
        transcript, replies = (
            Transcript(conversation.variables, ordinary),
            set(conversation.reply_positions()),
        )
        heard = {word for value in transcript.variables.values() for word in words_of(value)}
        facts: frozenset[Fact] = frozenset()
        last: dict[str, str] = {}
        for position, turn in enumerate(conversation.turns):
            words = words_of(turn.text)
            if position in replies:
                slots, names = (
                    _slots(turn.text, words, transcript, heard, ordinary)
                    if with_slots
                    else ([], _NONE)
                )
                typed = transcript.typed() if any(slot.is_typed for slot in slots) else {}
                mentioned = frozenset(heard.intersection(words)) if with_slots else _NONE
                before = last.get("user", ""), last.get("assistant")
                place = number, position, customers[number]
                uses.append(
                    Use(*place, turn, *before, words, slots, mentioned, names, facts, typed)
                )
            last[turn.role] = turn.text
            fields = transcript.add(turn.role, turn.text)
            if turn.role == "tool":
                heard.update(word for key in fields for word in transcript.known[key].words)
                facts = frozenset(map(shared_facts, _public_facts(transcript)))
            elif turn.role == "user":
                heard.update(words)
    _drop_fixed_words(uses)
    return uses


_NONE: frozenset[str] = frozenset()
_has_contact_detail = lru_cache(maxsize=2**16)(contact_detail)


def _public_facts(transcript: Transcript) -> Iterator[Fact]:
    for fact in transcript.facts():
        if fact.test == "exists" or not _has_contact_detail(transcript.known[fact.key].value):
            yield fact


def _slots(
    text: str, words: Words, transcript: Transcript, heard: set[str], ordinary: Container[str]
) -> tuple[list[Slot], frozenset[str]]:
    fields = {key: field.value for key, field in transcript.known.items()} | transcript.variables
    values: dict[Words, list[tuple[Origin, str]]] = {}
    for key, value in fields.items():
        for form, written, own in _forms(value):
            values.setdefault(own, []).append((Origin("field", key, form), written))
    tokens, slots = tokens_of(text), []
    for first, stop, found in find_values(words, values):
        exact = [(origin, written) for origin, written in found if written in text] or found
        slots.append(Slot(first, stop, tuple(origin for origin, _ in exact), False, exact[0][1]))

    runs: list[Span[str]] = [*names_and_numbers(text, tokens, ordinary)]
    for first, stop, _ in runs:
        is_free = all(stop <= slot.first or slot.stop <= first for slot in slots)
        if is_free and heard.issuperset(words[first:stop]):
            slots.append(
                Slot(first, stop, (), True, text[tokens[first].start : tokens[stop - 1].end])
            )
    names = frozenset(word for first, stop, _ in runs for word in words[first:stop])
    return sorted(slots), names


@lru_cache(maxsize=2**16)
def _forms(value: str) -> list[tuple[str, str, Words]]:
    written = ((form, write(value)) for form, write in FORMATS.items())
    return [(form, text, words_of(text)) for form, text in written if text]


def _drop_fixed_words(uses: Sequence[Use]) -> None:
    """The 5 of "within 5 days" is no slot, even in a conversation about five lamps.

    Such words are there just as well when no field has them. And a field that always gives the
    same words, as the "confirmed" of "your booking is confirmed", is a condition and not a value.
    """

    def setting(use: Use, first: int, stop: int) -> Words:
        return ("", *use.words, "")[first : stop + 2]

    def gap(use: Use, slot: Slot) -> tuple[object, ...]:
        before, *_, after = setting(use, slot.first, slot.stop)
        return before, after, slot.is_typed

    copied: Counter[Words] = Counter()
    for use in uses:
        for slot in use.slots:
            copied.update(setting(use, place, place + 1) for place in range(slot.first, slot.stop))
    said: Counter[Words] = Counter()
    for use in uses if copied else ():
        said.update(
            filter(
                copied.__contains__,
                zip(("", *use.words), use.words, (*use.words[1:], ""), strict=False),
            )
        )

    values: defaultdict[tuple[object, ...], Counter[Words]] = defaultdict(Counter)
    for use in uses:
        for slot in use.slots:
            for origin in slot.origins or [None]:
                values[origin, *gap(use, slot)][use.words[slot.first : slot.stop]] += 1

    def is_value(use: Use, slot: Slot) -> bool:
        opening = setting(use, slot.first, slot.first + 1)
        seen = max(
            (values[origin, *gap(use, slot)] for origin in slot.origins or [None]),
            key=Counter.total,
        )
        varies = len(seen) > 1 or seen.total() < MIN_CUSTOMERS
        return slot.stop - slot.first >= _SURELY_COPIED or (
            varies and 2 * copied[opening] > said[opening]
        )

    for use in uses:
        use.slots = [slot for slot in use.slots if is_value(use, slot)]
