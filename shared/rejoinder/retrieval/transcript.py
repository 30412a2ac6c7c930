"""What a conversation has established: its look-ups, and what its customer typed.

A build walks through its logs with this very class, so what it learns holds on an edge.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise

from rejoinder.checkpoints import with_checkpoints
from rejoinder.release.rules import Age, Schema
from rejoinder.retrieval.look_ups import InView, LookUps
from rejoinder.text.cleaning import clean
from rejoinder.text.messages import Turn
from rejoinder.text.records import AS_ASKED, EACH, Fields, Record, Result, as_text
from rejoinder.text.spans import Phrases, Words, tokens_of, words_of
from rejoinder.text.states import FLAGS
from rejoinder.text.typed_values import Typed, latest_typed, typed_in
from rejoinder.text.value_formats import Style, written

# Each bounds the work that a long conversation can cause.
_RECENT_TURNS = 24
_READ_CHARACTERS = 2000
_RESULT_WORDS = 30

_SHORTEST_NUMBER = 4  # characters

_NEGATIONS, _NEGATED_WORDS = frozenset(["not", "t", "never", "without"]), 3

_WORD_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])|[._-]")
_CURRENCY_KEY = re.compile(r"(?i)currency(?:_?code)?$")


class Transcript:
    def __init__(self, schema: Schema, turns: Iterable[Turn] = ()) -> None:
        self._schema = schema
        self.turns: list[Turn] = []
        # Not a method: a cycle would keep all of a request's results until the collector ran.
        self.spellings = partial(_spellings, schema)
        self._look_ups = LookUps(self.spellings, schema.names)
        self._views: list[tuple[InView, ...]] = []  # after each turn
        self._results: dict[int, Result] = {}
        self._typed: dict[int, list[Typed]] = {}
        self._heard: dict[int, Words] = {}
        for turn in with_checkpoints(turns):
            self.add(turn)

    @property
    def in_view(self) -> tuple[InView, ...]:
        return self._views[-1] if self._views else ()

    def items_named_by(self, text: str) -> list[Record]:
        return self._look_ups.items_named_by(words_of(text[-_READ_CHARACTERS:]))

    def add(self, turn: Turn) -> None:
        place = len(self.turns)
        self.turns.append(turn)
        if turn.role == "tool":
            self._results[place] = result = Result(turn, self._schema.list_views)
            if len(result) == 1 and self._schema.asked_keys:
                result.shared |= self._as_asked(result.record(0).fields)
            asked = (n for n in self._recent() if self.turns[n].role == "user")
            self._look_ups.add(result, next(map(self._words, asked), ()), self._withdrawn())
        elif self._look_ups and turn.role == "user":
            self._look_ups.hear_customer(self._words(place))
        elif self._look_ups:
            self._look_ups.hear_assistant(self._words(place))
        self._views.append(self._look_ups.in_view())

    def as_read(self, place: int, text: str) -> str:
        """A turn as the encoder reads it: with the names of fields in place of their values."""
        if place in self._results:
            result = self._results[place]
            shown = (view.record for view in self._views[place] if view.result is result)
            return _summary(next(shown, None) or result.record(0), self._schema)
        return self.with_fields_named(text, self._views[place])

    def with_fields_named(self, text: str, in_view: Sequence[InView]) -> str:
        if not in_view or len(text) > _READ_CHARACTERS:
            return text
        tokens, pieces, end = tokens_of(text), list[str](), 0
        words = tuple(token.word for token in tokens)
        keys = {
            _value_words(value): key
            for view in reversed(in_view)
            for key, own in view.record.fields.items()
            if key not in self._schema.status_keys and not key.endswith(AS_ASKED)
            for value in self.spellings(key, own)
            if len(value) > 2
        }
        said = set(words)
        present = {value: key for value, key in keys.items() if said.issuperset(value)}
        for first, stop, key in Phrases(present).find(words):
            pieces += text[end : tokens[first].start], spoken(key)
            end = tokens[stop - 1].end
        return "".join([*pieces, text[end:]])

    def typed(self, cues: frozenset[str]) -> Typed | None:
        typed = latest_typed(self.typed_lately(), cues, self._schema.all_cues)
        return None if typed and self._withdrawn().intersection(words_of(typed.text)) else typed

    def _withdrawn(self) -> set[str]:
        """The numbers that the customer has corrected, as in "58231, not 58213"."""
        withdrawn = set[str]()
        for place in reversed(self._recent()):
            if self.turns[place].role == "user":
                for before, word in pairwise(("", *self._words(place))):
                    if (
                        before in _NEGATIONS
                        and len(word) >= _SHORTEST_NUMBER
                        and not word.isalpha()
                    ):
                        withdrawn.add(word)
                    else:
                        withdrawn.discard(word)
        return withdrawn

    def typed_lately(self) -> Iterator[list[Typed]]:
        """Those of each message, newest first, back to a look-up that has been dealt with."""
        is_answered = False
        for place in self._recent():
            role = self.turns[place].role
            if role == "tool" and is_answered:
                return
            is_answered |= role == "assistant"
            if role == "user":
                yield self._typed_at(place)

    def typed_since_look_up(self) -> Iterator[Typed]:
        if self.in_view and self.in_view[0].age > Age.UNANSWERED:
            yield from (each for values in self.typed_lately() for each in values)

    def heard(self) -> set[str]:
        """The words that the customer or a look-up has brought up."""
        said = (_affirmed(self._words(n)) for n in self._recent() if self.turns[n].role == "user")
        records = [view.record for view in self.in_view]
        values = (_value_words(value) for record in records for value in record.fields.values())
        return set[str]().union(*said, *values)

    def _typed_at(self, place: int) -> list[Typed]:
        if place not in self._typed:
            earlier = reversed(self.turns[max(place - _RECENT_TURNS, 0) : place])
            question = next((turn.text for turn in earlier if turn.role == "assistant"), "")
            text, schema = clean(self.turns[place].text)[:_READ_CHARACTERS], self._schema
            self._typed[place] = [*typed_in(text, question, schema.ordinary_words, schema.known)]
        return self._typed[place]

    def _as_asked(self, fields: Fields) -> Fields:
        keys = self._schema.asked_keys.intersection(fields)
        spoken_turns = (n for n in self._recent() if self.turns[n].role != "tool")
        said = f" {' '.join(' '.join(self._words(n)) for n in spoken_turns)} " if keys else ""
        return {
            key + AS_ASKED: as_text(
                any(f" {' '.join(words_of(v))} " in said for v in self.spellings(key, fields[key]))
            )
            for key in sorted(keys)
        }

    def _words(self, place: int) -> Words:
        if place not in self._heard:
            turn = self.turns[place]
            text = clean(turn.text) if turn.role == "user" else turn.text
            self._heard[place] = words_of(text[:_READ_CHARACTERS])
        return self._heard[place]

    def _recent(self) -> range:
        return range(len(self.turns))[: -_RECENT_TURNS - 1 : -1]


def _spellings(schema: Schema, key: str, value: str) -> Iterator[str]:
    yield value
    for form in schema.forms.get(key, ()):
        if text := written(value, form, Style(schema.language)):
            yield text


def style_of(record: Record, language: str) -> Style:
    codes = (value for key, value in record.fields.items() if _is_currency(key))
    return Style(language, next(codes, "").upper())


@lru_cache(maxsize=1024)
def spoken(key: str) -> str:
    """`order.trackingNumber` as words, which a tokenizer knows."""
    name = "count" if key.endswith(EACH) else key.rpartition(f"{EACH}.")[2]
    return _WORD_BREAK.sub(" ", name).lower()


def flags_named(record: Record, text: str) -> Iterator[tuple[str, str]]:
    """As `pets_allowed` and `furnished` are by "no pets, and it is unfurnished"."""
    for key, value in record.fields.items():
        is_flag = value in FLAGS and not key.endswith(AS_ASKED)
        if is_flag and any(len(word) > 3 and word in text for word in spoken(key).split()):
            yield key, value


_is_currency = lru_cache(maxsize=1024)(_CURRENCY_KEY.search)
_value_words = lru_cache(maxsize=1024)(words_of)


def _affirmed(words: Words) -> Iterator[str]:
    """Without the "shared" of "not a shared ride"."""
    for place, word in enumerate(words):
        if _NEGATIONS.isdisjoint(words[max(place - _NEGATED_WORDS, 0) : place]):
            yield word


def _summary(record: Record, schema: Schema) -> str:
    """The tool, statuses, and then the other fields' names. The mark tells it from speech."""
    names, parts, others = schema.names, ["§"], dict[str, None]()
    if names and record.tool in names:
        parts.append(spoken(record.tool))
    for key, value in record.fields.items():
        if key.endswith(AS_ASKED):
            parts[1:1] = ["other", spoken(key[:-1])] if value == "false" else []
        elif key in schema.status_keys:
            shown = ("none", "one", "some")[min(int(value), 2)] if key.endswith(EACH) else value
            parts.append(f"{spoken(key)} {shown}")
        elif value and not key.endswith(EACH) and (names is None or key in names):
            others[spoken(key.partition(".")[0] if names is None else key)] = None
    return " ".join(" ".join([*parts, *others]).split()[: 1 + _RESULT_WORDS])
