"""What the logs taught about a reply: where its values come from, and when it may be offered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal, NamedTuple

from pydantic import JsonValue, TypeAdapter
from pydantic_core import from_json, to_json

from rejoinder import zstd
from rejoinder.lazy import cached_property
from rejoinder.older.rules import SCHEMA_OF_FORMAT_1, upgraded_rules, upgraded_schema
from rejoinder.text.acts import Objection
from rejoinder.text.records import ListView, Record
from rejoinder.text.spans import Phrases, words_of
from rejoinder.text.states import is_in
from rejoinder.text.support import Support


class ValueSource(NamedTuple):
    """Where a placeholder's value is found. A variable of the placeholder's name comes first."""

    kind: Literal["variable", "field", "typed"]
    key: str  # the variable's name, the field's path, or a name in `Schema.cues` or else one cue
    form: str = ""  # the name of a format
    record: int = 0  # for a field, the number of the record in `Rules.records` that has it


class Age(IntEnum):
    """How far the conversation has moved on since a look-up."""

    UNANSWERED = 0  # the conversation has not moved on since
    LATEST = 1
    EARLIER = 2


@dataclass(frozen=True, slots=True)
class Expected:
    """A record like those that a reply was sent with."""

    age: Age = Age.LATEST  # the greatest age that the look-up may have
    tools: tuple[str, ...] = ()
    # Each is a field, and the states of which it must be in one. See text/states.py.
    fields: tuple[tuple[str, tuple[str, ...]], ...] = ()
    # In a list, the record is the next one that has not come up, and not the one under discussion.
    is_next: bool = False
    place: int | None = None  # in a list, the record is the one at this place
    # The place in `Schema.familiar` of the fields that it was sent with. None stands for all.
    familiar: int | None = None
    also_familiar: tuple[str, ...] = ()  # the fields of a corrected call that the logs lack
    is_optional: bool = False  # the reply was also sent where there had been no look-up

    def mismatch(self, record: Record) -> str | None:
        """What rules a record out: a field's key, or the tool's name."""
        if record.tool and self.tools and record.tool not in self.tools:
            return record.tool
        values = record.fields
        for key, states in self.fields:
            if not is_in(values.get(key, ""), states):
                return key
        return None


@dataclass(frozen=True, slots=True)
class Rules:
    # For each placeholder, the sources to try.
    sources: Mapping[str, Sequence[ValueSource]] = field(default_factory=dict)
    records: tuple[Expected, ...] = ()  # none, unless it reports a look-up
    mentions: tuple[str, ...] = ()  # words that the conversation must have brought up
    language: str = "en"  # of its dates and numbers
    # A template that was learnt from logs is offered only when every placeholder has a value.
    is_learnt: bool = False
    repeats: bool = False  # the logs have it twice in a row
    # The kinds of objection that it was never the reply to.
    never_after: tuple[Objection, ...] = ()
    # It always goes on from the same reply, so it makes no sense as a conversation's first.
    is_follow_up: bool = False
    # For a live change, the only countries, numbers or codes that a message may name, by kind.
    particulars: Mapping[str, Sequence[str]] = field(default_factory=dict)
    needs: tuple[Support, ...] = ()  # what held when agents sent it
    # If it needs a yes, the questions that the yes may answer, each as its words.
    questions: tuple[str, ...] = ()

    def has_only_particulars(self) -> bool:
        return bool(self.particulars) and self == Rules(particulars=self.particulars)

    def to_json(self) -> JsonValue:
        stored: JsonValue = _RULES.dump_python(self, mode="json", exclude_defaults=True)
        return stored


NO_RULES = Rules()
_RULES = TypeAdapter(Rules)


def read_rules(stored: Any, text: str) -> Rules:
    """Reads the rules of the reply with this text from their JSON value."""
    return _RULES.validate_python(upgraded_rules(stored, text))


@dataclass(frozen=True)
class Schema:
    """What the logs taught about reading any conversation."""

    reads_results: bool = True  # the encoder was trained with tool results among the turns
    # Fields whose values decide between replies. The encoder reads those values.
    status_keys: frozenset[str] = frozenset()
    # The tools and the other fields that it knows by name. None stands for every outer field.
    names: frozenset[str] | None = None
    familiar: Sequence[frozenset[str]] = ()  # sets of fields, which many replies share
    list_views: Mapping[str, ListView] = field(default_factory=dict)  # by path
    # Fields that mostly repeat what was asked for, so that it matters when they do not.
    asked_keys: frozenset[str] = frozenset()
    # The formats in which agents write each field.
    forms: Mapping[str, Sequence[str]] = field(default_factory=dict)
    language: str = "en"
    ordinary_words: frozenset[str] = frozenset()  # these are no names, even with a capital
    # Values that look-ups often return. They count as values even without a capital.
    known_values: frozenset[str] = frozenset()
    cues: Mapping[str, frozenset[str]] = field(default_factory=dict)  # for each typed value
    # The rules of approved answers, by id, for when they are found by a question.
    rules: Mapping[str, Sequence[Rules]] = field(default_factory=dict)

    @cached_property
    def known(self) -> Phrases[str]:
        return Phrases({words_of(value): value for value in self.known_values})

    @cached_property
    def all_cues(self) -> frozenset[str]:
        return frozenset[str]().union(*self.cues.values())

    def to_blob(self) -> bytes:
        stored = _SCHEMA.dump_python(self, exclude_defaults=True)
        return zstd.compress(to_json(_in_order(stored)))


_SCHEMA = TypeAdapter(Schema)


def read_schema(blob: bytes | None) -> Schema:
    stored = SCHEMA_OF_FORMAT_1 if blob is None else from_json(zstd.decompress(blob))
    return _SCHEMA.validate_python(upgraded_schema(stored))


def _in_order(value: object) -> object:
    """Sorts sets and keys, so that a build can be repeated byte for byte."""
    if isinstance(value, dict):
        return {key: _in_order(each) for key, each in sorted(value.items())}
    if isinstance(value, list | tuple):
        return [_in_order(each) for each in value]
    if isinstance(value, frozenset | set):
        return sorted(value)
    return value
