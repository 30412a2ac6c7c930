"""Fills a reply in from this conversation's records, or finds that it would not be true here.

A reply that reports a look-up is offered only after a record like those that it followed in the
logs. So no list of failure words is needed: a failed call is a result unlike those, in any
language. It lacks their fields, has another status, or has a new field such as `error`.
"""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from itertools import chain
from typing import NamedTuple, Self

from rejoinder.api import MAX_CHARACTERS
from rejoinder.lazy import Deferred, cached_property
from rejoinder.memos import memoised
from rejoinder.release.rules import Expected, Rules, Schema, ValueSource
from rejoinder.retrieval.look_ups import InView
from rejoinder.retrieval.transcript import Transcript, spoken, style_of
from rejoinder.retrieval.values import Records, Values
from rejoinder.text.acts import does
from rejoinder.text.addressing import without_name, without_sentence
from rejoinder.text.agreement import in_agreement
from rejoinder.text.messages import Turns
from rejoinder.text.placeholders import AGENT_NAME, fill_in, names_in, placeholder
from rejoinder.text.records import (
    EACH,
    IS_ERROR,
    PLAIN_TEXT,
    Record,
    says_something,
)
from rejoinder.text.spans import words_of
from rejoinder.text.splitting import split_sentences
from rejoinder.text.support import claims_in, claims_success, is_claim
from rejoinder.text.value_formats import is_sign_of

NO_VALUE = "it has no value for"

# A currency's sign before or after a placeholder.
_SIGNED = re.compile(r"((?:\b[A-Z]{1,2})?[$£¤¥₠-₿]) ?\{|\} ?([$£¤¥₠-₿])(?!\{)")


class Grounded(NamedTuple):
    text: str
    missing: Sequence[str] = ()
    records: Sequence[Record] = ()  # those that it reports
    items: Sequence[Record] = ()  # those of them that are in a list, and whose values it states
    parts: Sequence["Grounded"] = ()  # where it is made of several replies

    @classmethod
    def joined(cls, text: str, parts: Sequence["Grounded"]) -> "Grounded":
        missing: dict[str, None] = {}
        records: list[Record] = []
        for part in parts:
            missing |= dict.fromkeys(part.missing)
            records += part.records
        return cls(text, list(missing), records, parts=parts)

    @property
    def claims_action(self) -> bool:
        """Whether it says that something was done, and no result shows it."""
        for part in self.parts or [self]:
            claims = () if part.records else claims_in(part.text)
            if claims and ("did" in claims or claims_success(part.text)):
                return True
        return False


class RuledOut(NamedTuple):
    """Why a reply cannot be sent here."""

    cause: str
    record: Record | None = None


_NO_LOOK_UP = RuledOut("it reports a look-up, and there is none to report")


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
        key = expected.mismatch(record)
        if key is None:
            return record
        first = first or _mismatched(key, record)
    return first or _NO_LOOK_UP


def _mismatched(key: str, record: Record) -> RuledOut:
    is_there = key in record.fields or key == record.tool
    cause = "it was never sent with this" if is_there else "it was never sent without"
    return RuledOut(f"{cause} {key.rstrip('?.*')}", record)


class Grounds:
    """All that a reply may rest on. Nothing is read before some reply needs it."""

    def __init__(self, schema: Schema, turns: Turns, variables: Mapping[str, object]) -> None:
        self._schema = schema
        self._transcript = Deferred(Transcript, schema, turns)
        self._values = Values(schema, variables, self._transcript)
        self.has_results = "tool" in [turn.role for turn in turns]

    @property
    def transcript(self) -> Transcript:
        return self._transcript()

    @cached_property
    def in_view(self) -> Sequence[InView]:
        return self.transcript.in_view if self.has_results else ()

    def after_stating(self, items: Sequence[Record]) -> Self:
        """The grounds for the later sentences of a turn that has stated these items' values."""
        if not items:
            return self
        later = copy(self)
        later.in_view = [view.kept_to(items) for view in self.in_view]
        return later

    def after_saying(self, draft: str) -> Self:
        if not (self.has_results and draft):
            return self
        return self.after_stating(self.transcript.items_named_by(draft))

    def with_fields_named(self, text: str) -> str:
        """A sentence of the draft, as the encoder reads it."""
        return self.transcript.with_fields_named(text, self.in_view) if self.has_results else text

    def ground(
        self, text: str, rules: Rules, needs_records: bool = True, is_answer: bool = False
    ) -> Grounded | RuledOut:
        """An answer that was asked for by a question needs no look-up, but must not defy one."""
        if not (self.has_results or rules.records or rules.mentions or "{" in text):
            return Grounded(text)
        reports_a_record = rules.records or _field_sources(rules)
        if self.in_view and not reports_a_record and _could_be_undone(text, is_answer):
            return RuledOut("it was never sent after a look-up", self.in_view[0].record)
        records = self._records(text, rules, needs_records)
        if isinstance(records, RuledOut):
            return records
        if rules.mentions and not self._heard.issuperset(rules.mentions):
            return RuledOut("it names something that has not come up")
        if "{" not in text:
            return Grounded(text, (), list(records.values()))
        return self._filled(text, rules, records)

    def _records(self, text: str, rules: Rules, are_needed: bool) -> Records | RuledOut:
        """The records that a reply reports, if the conversation has ones like those it needs."""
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

    def _if_familiar(self, record: Record, expected: Expected, text: str) -> Record | RuledOut:
        """A new field that says something, such as `"lost": true`, may undo what the others say."""
        schema = self._schema
        known = schema.names if expected.familiar is None else schema.familiar[expected.familiar]
        # A schema that lists no names knows every field, and so only an error is unfamiliar.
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

    def _filled(self, text: str, rules: Rules, records: Records) -> Grounded | RuledOut:
        values = {name: self._values.of(name, rules, records) for name in names_in(text)}
        for name, value in values.items():
            if value is None and rules.is_learnt:
                shorter = _without(name, text, rules)
                if shorter is not None:
                    text = shorter
                elif name in rules.sources:  # any other was added by the owner, and stays a blank
                    return RuledOut(f"{NO_VALUE} {name}", records.get(0))
        if ruled_out := _wrong_currency(text, records, rules.language):
            return ruled_out
        if rules.is_learnt and rules.language == "en":
            text = in_agreement(text, values, self._schema.ordinary_words)
        filled, missing = fill_in(text, values.get)
        if len(filled) > MAX_CHARACTERS:
            return RuledOut("it would be too long")
        return Grounded(filled, missing, list(records.values()), _items_stated(rules, records))

    @cached_property
    def _heard(self) -> set[str]:
        heard = self.transcript.heard()
        for value in self._values.variables.values():
            heard.update(words_of(value))
        return heard


def _could_be_undone(text: str, is_answer: bool) -> bool:
    """Whether a result that the reply knows nothing of could make it false."""
    if not is_answer:
        return is_claim(text)
    # An approved answer mostly states a rule, which no result changes.
    return "did" in claims_in(text) and claims_success(text)


def _without(name: str, text: str, rules: Rules) -> str | None:
    """The text without a person's name that the request lacks. A field is never left out."""
    if any(source.kind == "field" for source in rules.sources.get(name, ())):
        return None
    without = without_sentence if name == AGENT_NAME else without_name
    return without(text, placeholder(name))


def _wrong_currency(text: str, records: Records, language: str) -> RuledOut | None:
    for before, after in _SIGNED.findall(text) if records else ():
        for record in records.values():
            style = style_of(record, language)
            if style.currency and not is_sign_of(before or after, style):
                return RuledOut(f"its amount is not in {style.currency}", record)
    return None


def _denies(false_key: str, text: str) -> bool:
    """Whether a flag such as `"refunded": false` denies that the reply's action was done."""
    return does("done", spoken(false_key)) and "did" in claims_in(text)


def _field_sources(rules: Rules) -> list[ValueSource]:
    sources = chain.from_iterable(rules.sources.values())
    return [source for source in sources if source.kind == "field"]


def _items_stated(rules: Rules, records: Records) -> list[Record]:
    if not records:
        return []
    stated = {source.record for source in _field_sources(rules) if f"{EACH}." in source.key}
    return [record for number, record in records.items() if number in stated]


def _by_fields_alone(rules: Rules, in_view: Sequence[InView]) -> Record | None:
    """For values whose record has no conditions, the newest that has any of their fields."""
    if not (in_view and rules.sources):
        return None
    keys = [source.key for source in _field_sources(rules) if source.record == len(rules.records)]
    for view in in_view:
        if not view.record.fields.keys().isdisjoint(keys):
            return view.record
    return None


@memoised(1024)
def _is_pleasantry(text: str) -> bool:
    is_courtesy = all(does("courtesy", sentence) for sentence in split_sentences(text))
    return "{" not in text and is_courtesy and not claims_in(text)


def _is_about(expected: Expected, record: Record) -> bool:
    return record.tool in expected.tools or any(key in record.fields for key, _ in expected.fields)
