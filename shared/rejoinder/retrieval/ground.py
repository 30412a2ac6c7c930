"""Fills a reply in from this conversation's records, or finds that it would not be true here."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from functools import lru_cache
from typing import NamedTuple, Self

from rejoinder.api import MAX_CHARACTERS
from rejoinder.lazy import cached_property
from rejoinder.release.rules import Age, Expected, Rules, Schema, ValueSource
from rejoinder.retrieval.look_ups import InView
from rejoinder.retrieval.transcript import Transcript, spoken, style_of
from rejoinder.text.acts import does
from rejoinder.text.addressing import without_name, without_sentence
from rejoinder.text.agreement import in_agreement
from rejoinder.text.messages import Turns
from rejoinder.text.names import with_given_names
from rejoinder.text.placeholders import AGENT_NAME, fill_in, names_in
from rejoinder.text.records import (
    EACH,
    IS_ERROR,
    PLAIN_TEXT,
    TOO_LONG,
    Record,
    as_text,
    says_something,
)
from rejoinder.text.spans import words_of
from rejoinder.text.splitting import split_sentences
from rejoinder.text.states import FLAGS
from rejoinder.text.support import claims_in, claims_success, is_claim
from rejoinder.text.typed_values import DATE, TIME, Typed, shape_of
from rejoinder.text.value_formats import MOMENT, Style, is_sign_of, written

NO_VALUE = "it has no value for"

_SIGNED = re.compile(r"((?:\b[A-Z]{1,2})?[$£¤¥₠-₿]) ?\{|\} ?([$£¤¥₠-₿])(?!\{)")


class Grounded(NamedTuple):
    text: str
    missing: Sequence[str] = ()
    records: Sequence[Record] = ()  # those that it reports
    items: Sequence[Record] = ()  # those of them that are in a list, and whose values it states
    parts: Sequence["Grounded"] = ()  # where it is made of several replies

    @classmethod
    def joined(cls, text: str, parts: Sequence["Grounded"]) -> "Grounded":
        missing = dict.fromkeys(name for part in parts for name in part.missing)
        records = [record for part in parts for record in part.records]
        return cls(text, [*missing], records, parts=parts)

    @property
    def claims_action(self) -> bool:
        """Whether it says that something was done, and no result shows it."""
        parts = self.parts or [self]
        unshown = [part.text for part in parts if not part.records and claims_in(part.text)]
        return any("did" in claims_in(text) or claims_success(text) for text in unshown)


class RuledOut(NamedTuple):
    """Why a reply cannot be sent here."""

    cause: str
    record: Record | None = None


def choose(expected: Expected, in_view: Sequence[InView]) -> Record | RuledOut:
    """The record for a reply. It never falls back on one that is not under discussion."""
    first = None
    for result, age, record, next_place in in_view:
        if age > expected.age:
            continue
        if expected.is_next or expected.place is not None:
            place = next_place if expected.is_next else expected.place
            if place is None or place >= len(result):
                continue
            record = result.record(place)
        if (key := expected.mismatch(record)) is None:
            return record
        is_there = key in record.fields or key == record.tool
        cause = "it was never sent with this" if is_there else "it was never sent without"
        first = first or RuledOut(f"{cause} {key.rstrip('?.*')}", record)
    return first or RuledOut("it reports a look-up, and there is none to report")


class Grounds:
    """All that a reply may rest on. Nothing is read before some reply needs it."""

    def __init__(self, schema: Schema, turns: Turns, variables: Mapping[str, object]) -> None:
        self._schema, self._turns = schema, turns
        texts = {key: as_text(value) for key, value in variables.items() if value is not None}
        self._variables = with_given_names({key: text for key, text in texts.items() if text})
        self.has_results = any(turn.role == "tool" for turn in turns)
        self._typed_values: dict[tuple[str, ...], Typed | None] = {}

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript(self._schema, self._turns)

    @cached_property
    def in_view(self) -> Sequence[InView]:
        return self.transcript.in_view if self.has_results else ()

    def after_stating(self, items: Sequence[Record]) -> Self:
        """For the later sentences of a turn that has stated these items' values."""
        if not items:
            return self
        later = copy(self)
        later.in_view = [view.kept_to(items) for view in self.in_view]
        return later

    def after_saying(self, draft: str) -> Self:
        names_any = self.has_results and draft
        return self.after_stating(self.transcript.items_named_by(draft)) if names_any else self

    def with_fields_named(self, text: str) -> str:
        """A sentence of the draft, as the encoder reads it."""
        return self.transcript.with_fields_named(text, self.in_view) if self.has_results else text

    def ground(
        self, text: str, rules: Rules, needs_records: bool = True, is_answer: bool = False
    ) -> Grounded | RuledOut:
        """An answer that was asked for by a question needs no look-up, but must not defy one."""
        if not (self.has_results or rules.records or rules.mentions or "{" in text):
            return Grounded(text)
        reports_nothing = not (rules.records or _states_a_field(rules))
        if self.in_view and reports_nothing and self._defies(text, is_answer):
            return RuledOut("it was never sent after a look-up", self.in_view[0].record)
        records = self._records(text, rules, needs_records)
        if isinstance(records, RuledOut):
            return records
        if rules.mentions and not self._heard.issuperset(rules.mentions):
            return RuledOut("it names something that has not come up")
        if "{" not in text:
            return Grounded(text, (), [*records.values()])
        return self._filled(text, rules, records)

    def _records(self, text: str, rules: Rules, are_needed: bool) -> dict[int, Record] | RuledOut:
        """Those that it reports, by their places in its rules."""
        in_view = self.in_view
        records = {}
        for number, expected in enumerate(rules.records):
            # A goodbye mostly follows a look-up, but says nothing of it. Some apps send none.
            if not in_view and (expected.is_optional or _is_pleasantry(text)):
                continue
            found = choose(expected, in_view)
            if not isinstance(found, RuledOut):
                found = self._if_familiar(found, expected, text)
            if not isinstance(found, RuledOut):
                records[number] = found
            elif are_needed or (found.record and _is_about(expected, found.record)):
                return found
        if record := _by_fields_alone(rules, in_view):
            found = self._if_familiar(record, Expected(), text)
            if isinstance(found, RuledOut):
                return found
            records[len(rules.records)] = found
        return records

    def _defies(self, text: str, is_answer: bool) -> bool:
        """Whether a result that the reply knows nothing of could make it false."""
        if not is_answer:
            return is_claim(text)
        # An approved answer mostly states a rule, which no result changes.
        return "did" in claims_in(text) and claims_success(text)

    def _if_familiar(self, record: Record, expected: Expected, text: str) -> Record | RuledOut:
        """A new field that says something, such as `"lost": true`, may undo what the others say."""
        schema = self._schema
        known = schema.names if expected.familiar is None else schema.familiar[expected.familiar]
        # Format 2 does not say which fields its logs had.
        unknown = {IS_ERROR} if known is None else record.fields.keys() - known
        unknown.difference_update(expected.also_familiar, dict(expected.fields))
        if expected.is_optional and known and known.isdisjoint(record.fields):
            return RuledOut("it was never sent after such a result", record)
        if len(record.fields) > 1:  # lines of plain text have been read as fields too
            unknown.discard(PLAIN_TEXT)
        for key in sorted(unknown & record.fields.keys()):
            value = record.fields[key]
            if says_something(key, value) or (value == "false" and _denies(key, text)):
                return RuledOut(f"it was never sent with {key.rstrip('.*')}", record)
        return record

    def _may_be_a_page(self, record: Record, length: int) -> bool:
        """A greater number beside a list, in a field that the logs lack, may be the total."""
        unknown = record.fields.keys() - (self._schema.names or ())
        values = (record.fields[key] for key in unknown if EACH not in key)
        return any(value.isdecimal() and float(value) > length for value in values)

    def _filled(self, text: str, rules: Rules, records: dict[int, Record]) -> Grounded | RuledOut:
        values = {name: self._value(name, rules, records) for name in names_in(text)}
        for name in [name for name, value in values.items() if value is None and rules.is_learnt]:
            is_a_field = any(source.kind == "field" for source in rules.sources.get(name, ()))
            without = without_sentence if name == AGENT_NAME else without_name
            if not is_a_field and (shorter := without(text, f"{{{name}}}")) is not None:
                text = shorter
            elif name in rules.sources:  # any other was added by the owner, and stays as a blank
                return RuledOut(f"{NO_VALUE} {name}", records.get(0))
        for before, after in _SIGNED.findall(text):
            for record in records.values():
                style = style_of(record, rules.language)
                if style.currency and not is_sign_of(before or after, style):
                    return RuledOut(f"its amount is not in {style.currency}", record)
        if rules.is_learnt and rules.language == "en":
            text = in_agreement(text, values, self._schema.ordinary_words)
        filled, missing = fill_in(text, values.get)
        if len(filled) > MAX_CHARACTERS:
            return RuledOut("it would be too long")
        return Grounded(filled, missing, [*records.values()], _items_stated(rules, records))

    def _value(self, name: str, rules: Rules, records: dict[int, Record]) -> str | None:
        sources = rules.sources.get(name) or [ValueSource("variable", name)]
        given = [(name, sources[0].form), *(s[1:3] for s in sources if s.kind == "variable")]
        for key, form in given:
            if value := self._variables.get(key):
                return written(value, form, Style(rules.language)) or value
        for kind, key, form, number in sources:
            record = records.get(number) if kind == "field" else None
            if record and (value := record.fields.get(key)) and value not in (*FLAGS, TOO_LONG):
                if key.endswith(EACH) and self._may_be_a_page(record, int(value)):
                    return None
                value = written(value, form, style_of(record, rules.language))
                return None if value and self._is_corrected(value) else value
        keys = tuple(source.key for source in sources if source.kind == "typed")
        if keys and (typed := self._typed(keys)):
            return written(typed.text, sources[-1].form, Style(rules.language))
        return None

    def _typed(self, keys: tuple[str, ...]) -> Typed | None:
        if keys not in self._typed_values:
            cues = frozenset[str]().union(*(self._schema.cues.get(key, [key]) for key in keys))
            typed = self.transcript.typed(cues)
            self._typed_values[keys] = None if typed and self._is_overruled(typed) else typed
        return self._typed_values[keys]

    def _is_corrected(self, value: str) -> bool:
        """Whether the customer has asked for another time, date or amount since the look-up."""
        others = [each for each in self.transcript.typed_since_look_up() if each.text != value]
        return bool(others) and shape_of(value) in {each.shape for each in others}

    def _is_overruled(self, typed: Typed) -> bool:
        """Whether a look-up has just given a time or date of its own, which may be another."""
        fresh = (view.record for view in self.transcript.in_view if view.age == Age.UNANSWERED)
        values = (value for record in fresh for value in record.fields.values())
        gives_one = (shape_of(value) == typed.shape or MOMENT.fullmatch(value) for value in values)
        return typed.shape in (TIME, DATE) and any(gives_one)

    @cached_property
    def _heard(self) -> set[str]:
        return self.transcript.heard().union(*map(words_of, self._variables.values()))


def _denies(false_key: str, text: str) -> bool:
    """As `"refunded": false` denies a reply which says that something was done."""
    return does("done", spoken(false_key)) and "did" in claims_in(text)


def _states_a_field(rules: Rules) -> bool:
    return any(source.kind == "field" for own in rules.sources.values() for source in own)


def _items_stated(rules: Rules, records: Mapping[int, Record]) -> list[Record]:
    sources = (source for own in rules.sources.values() for source in own)
    stated = {s.record for s in sources if s.kind == "field" and f"{EACH}." in s.key}
    return [record for number, record in records.items() if number in stated]


def _by_fields_alone(rules: Rules, in_view: Sequence[InView]) -> Record | None:
    """For values whose record has no conditions, the newest that has any of their fields."""
    sources = (source for own in rules.sources.values() for source in own)
    keys = [s.key for s in sources if s.kind == "field" and s.record == len(rules.records)]
    records = (view.record for view in in_view)
    return next((record for record in records if not record.fields.keys().isdisjoint(keys)), None)


@lru_cache(maxsize=1024)
def _is_pleasantry(text: str) -> bool:
    is_courtesy = all(does("courtesy", sentence) for sentence in split_sentences(text))
    return "{" not in text and is_courtesy and not claims_in(text)


def _is_about(expected: Expected, record: Record) -> bool:
    return record.tool in expected.tools or any(key in record.fields for key, _ in expected.fields)
