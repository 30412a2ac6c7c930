"""What a conversation has established: its look-ups, and what its customer typed.

A build walks through its logs with this very class, so what it learns holds on an edge.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, pairwise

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

# In characters. Shorter ones turn up in a text by chance.
_SHORTEST_NUMBER = 4
_SHORTEST_VALUE = 3
_SHORTEST_FLAG_WORD = 4

_NEGATIONS = frozenset(["not", "t", "never", "without"])  # the "t" is that of "don't"
_NEGATED_WORDS = 3  # after a negation

_RESULT_MARK = "§"  # tells the encoder that a turn is a result, and not speech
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
            self._add_result(place)
        elif turn.role == "assistant":
            # Its words can only pick an item of a list, and finding them takes time.
            self._look_ups.hear_assistant(self._words(place) if self._look_ups.has_lists() else ())
        elif self._look_ups:
            self._look_ups.hear_customer(self._words(place))
        self._views.append(self._look_ups.in_view())

    def _add_result(self, place: int) -> None:
        result = Result(self.turns[place], self._schema.list_views)
        self._results[place] = result
        if len(result) == 1 and self._schema.asked_keys:
            result.shared |= self._as_asked(result.record(0).fields)
        messages = self._recent_messages()
        request = messages[0] if messages else ()
        self._look_ups.add(result, request, _withdrawn(messages))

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
        words = words_of(text)
        keys = self._keys_by_value(in_view, set(words))
        if not keys:
            return text
        tokens = tokens_of(text)
        pieces: list[str] = []
        end = 0
        for first, stop, key in Phrases(keys).find(words):
            pieces += text[end : tokens[first].start], spoken(key)
            end = tokens[stop - 1].end
        return "".join([*pieces, text[end:]])

    def _keys_by_value(self, in_view: Sequence[InView], said: set[str]) -> dict[Words, str]:
        """The key of each value whose words were all said. A newer record's key wins."""
        keys = {}
        for view in reversed(in_view):
            for key, value in view.record.fields.items():
                if key in self._schema.status_keys or key.endswith(AS_ASKED):
                    continue
                for spelling in self.spellings(key, value):
                    words = _value_words(spelling)
                    if len(spelling) >= _SHORTEST_VALUE and said.issuperset(words):
                        keys[words] = key
        return keys

    def typed(self, cues: frozenset[str]) -> Typed | None:
        """The latest value with one of these cues, unless the customer has corrected it."""
        typed = latest_typed(self.typed_lately(), cues, self._schema.all_cues)
        if typed and _withdrawn(self._recent_messages()).intersection(words_of(typed.text)):
            return None
        return typed

    def typed_lately(self) -> Iterator[list[Typed]]:
        """The values in each message, newest first, back to a look-up that was answered."""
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
            yield from chain.from_iterable(self.typed_lately())

    def heard(self) -> set[str]:
        """The words that the customer or a look-up has brought up."""
        heard: set[str] = set()
        for words in self._recent_messages():
            heard.update(_affirmed(words))
        for view in self.in_view:
            for value in view.record.fields.values():
                heard.update(_value_words(value))
        return heard

    def _typed_at(self, place: int) -> list[Typed]:
        if place not in self._typed:
            earlier = reversed(self.turns[max(place - _RECENT_TURNS, 0) : place])
            question = next((turn.text for turn in earlier if turn.role == "assistant"), "")
            text = clean(self.turns[place].text)[:_READ_CHARACTERS]
            values = typed_in(text, question, self._schema.ordinary_words, self._schema.known)
            self._typed[place] = list(values)
        return self._typed[place]

    def _as_asked(self, fields: Fields) -> Fields:
        """For each field that mostly repeats the request, a flag that says whether it does."""
        keys = self._schema.asked_keys.intersection(fields)
        if not keys:
            return {}
        places = [place for place in self._recent() if self.turns[place].role != "tool"]
        said = _spaced(" ".join(self._words(place)) for place in places)
        flags = {}
        for key in sorted(keys):
            spellings = self.spellings(key, fields[key])
            was_said = any(_spaced(_value_words(spelling)) in said for spelling in spellings)
            flags[key + AS_ASKED] = as_text(was_said)
        return flags

    def _recent_messages(self) -> list[Words]:
        """The words of the customer's recent messages, newest first."""
        return [self._words(place) for place in self._recent() if self.turns[place].role == "user"]

    def _words(self, place: int) -> Words:
        if place not in self._heard:
            turn = self.turns[place]
            text = clean(turn.text) if turn.role == "user" else turn.text
            self._heard[place] = words_of(text[:_READ_CHARACTERS])
        return self._heard[place]

    def _recent(self) -> range:
        """The places of the recent turns, newest first."""
        return range(len(self.turns))[-_RECENT_TURNS:][::-1]


def _spaced(words: Iterable[str]) -> str:
    return f" {' '.join(words)} "


def _withdrawn(messages: Sequence[Words]) -> set[str]:
    """The numbers that the customer has corrected, as in "58231, not 58213"."""
    withdrawn: set[str] = set()
    for words in reversed(messages):
        if not withdrawn and _NEGATIONS.isdisjoint(words):
            continue
        for before, word in pairwise(("", *words)):
            is_number = len(word) >= _SHORTEST_NUMBER and not word.isalpha()
            if is_number and before in _NEGATIONS:
                withdrawn.add(word)
            else:
                withdrawn.discard(word)
    return withdrawn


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
    """The flags that a text names, as "no pets" names `pets_allowed`, with their values."""
    for key, value in record.fields.items():
        is_flag = value in FLAGS and not key.endswith(AS_ASKED)
        if is_flag and names_flag(text, key):
            yield key, value


def names_flag(text: str, key: str) -> bool:
    return any(len(word) >= _SHORTEST_FLAG_WORD and word in text for word in spoken(key).split())


_is_currency = lru_cache(maxsize=1024)(_CURRENCY_KEY.search)
_value_words = lru_cache(maxsize=1024)(words_of)


def _affirmed(words: Words) -> Iterator[str]:
    """The words that no negation precedes, and so not the "shared" of "not a shared ride"."""
    for place, word in enumerate(words):
        if _NEGATIONS.isdisjoint(words[max(place - _NEGATED_WORDS, 0) : place]):
            yield word


def _summary(record: Record, schema: Schema) -> str:
    """A result as the encoder reads it: its tool, its statuses and its other fields' names."""
    names = schema.names
    parts = [spoken(record.tool)] if names and record.tool in names else []
    others = []
    for key, value in record.fields.items():
        is_count = key.endswith(EACH)
        if key.endswith(AS_ASKED):
            if value == "false":
                parts.insert(0, f"other {spoken(key.removesuffix(AS_ASKED))}")
        elif key in schema.status_keys:
            shown = ("none", "one", "some")[min(int(value), 2)] if is_count else value
            parts.append(f"{spoken(key)} {shown}")
        elif not value or is_count:
            continue
        elif names is None:
            others.append(spoken(key.partition(".")[0]))
        elif key in names:
            others.append(spoken(key))
    words = " ".join([*parts, *dict.fromkeys(others)]).split()
    return " ".join([_RESULT_MARK, *words[:_RESULT_WORDS]])
