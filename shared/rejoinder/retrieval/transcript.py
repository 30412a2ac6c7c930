"""What a conversation has established: the values of its look-ups, and what its customer typed.

A build walks through its logs with this very class, so what it learns holds on an edge.
"""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from rejoinder.release.rules import Fact, Origin
from rejoinder.text.cleaning import clean
from rejoinder.text.spans import Words, find_values, names_and_numbers, tokens_of, words_of
from rejoinder.text.tool_results import Fields, as_text, fields_of
from rejoinder.text.value_formats import FORMATS

# Each bounds the work that a long conversation can cause.
_KNOWN_FIELDS = 400
_TYPED_TURNS = 12
_READ_CHARACTERS = 2000
_RESULT_WORDS = 30
_TESTED_WORDS = 30

_WORD_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])|[._-]")


class Field(NamedTuple):
    value: str
    words: Words
    result: int  # a later result has a higher number


class Transcript:
    def __init__(self, variables: Mapping[str, object], ordinary: Container[str] = ()) -> None:
        texts = {key: as_text(value) for key, value in variables.items() if value is not None}
        self.variables = {key: text for key, text in texts.items() if text}
        self.known: dict[str, Field] = {}
        self.turns: list[tuple[str, str]] = []
        self._ordinary = ordinary
        self._result = 0
        self._typed: dict[Origin, set[str]] | None = None
        self._heard: set[str] | None = None

    def add(self, role: str, text: str) -> Fields:
        """Returns the fields of a tool's result."""
        fields = fields_of(text) if role == "tool" else {}
        # The results of parallel calls count as one.
        self._result += role == "tool" and (not self.turns or self.turns[-1][0] != "tool")
        lists = {key.rpartition(".0")[0] for key in fields if ".0" in key}
        for key in list(self.known) if lists else ():
            if key in fields or any(key.startswith(f"{name}.") for name in lists):
                del self.known[key]  # a shorter list must not inherit a longer one's tail
        for key, value in fields.items():
            self.known.pop(key, None)
            self.known[key] = Field(value, words_of(value), self._result)
        for key in list(self.known)[:-_KNOWN_FIELDS] if fields else ():
            del self.known[key]
        self.turns.append((role, text))
        self._typed = self._heard = None
        return fields

    def read(self, role: str, text: str, status_keys: Container[str]) -> str:
        """`add` a turn, and return it as the encoder reads it: with names in place of values."""
        fields = self.add(role, text)
        if role == "tool":
            return _summary(fields, status_keys)
        values = {
            field.words: key
            for key, field in self.known.items()
            if key not in status_keys and len(field.value) > 2
        }
        if not values or len(text) > _READ_CHARACTERS:
            return text
        tokens = tokens_of(text)
        for first, stop, key in reversed(find_values(tuple(t.word for t in tokens), values)):
            text = text[: tokens[first].start] + spoken(key) + text[tokens[stop - 1].end :]
        return text

    def value(self, origins: Sequence[Origin]) -> str | None:
        """A variable if there is one, or else the newest field, or else what was typed."""
        fields = [origin for origin in origins if origin.kind == "field"]
        for _, key, form in fields:
            if key in self.variables:
                return FORMATS[form](self.variables[key]) or self.variables[key]
        if known := [origin for origin in fields if origin.key in self.known]:
            _, key, form = max(known, key=lambda origin: self.known[origin.key].result)
            return FORMATS[form](self.known[key].value)
        typed = {v for o in origins if o.kind == "typed" for v in self.typed().get(o, ())}
        return typed.pop() if len(typed) == 1 else None  # of two candidates, neither is safe

    def typed(self) -> dict[Origin, set[str]]:
        """The names and numbers in the user's turns, under each cue that leads to them."""
        if self._typed is None:
            self._typed, before = {}, ""
            for role, text in self.turns[-2 * _TYPED_TURNS :]:
                for origin, value in self._typed_in(text, before) if role == "user" else ():
                    self._typed.setdefault(origin, set()).add(value)
                before = text[-100:] if role == "assistant" else before
        return self._typed

    def _typed_in(self, text: str, question: str) -> Iterator[tuple[Origin, str]]:
        tokens = tokens_of(text := clean(text)[:_READ_CHARACTERS])
        for first, stop, shape in names_and_numbers(text, tokens, self._ordinary):
            value = text[tokens[first].start : tokens[stop - 1].end]
            before = [token.word for token in tokens[max(first - 2, 0) : first]]
            cues = {" ".join(before), *before[-1:]} - {""}
            if "9" in shape:  # a number's shape can be cue enough
                cues.add("")
            if question and ("9" in shape or stop - first == len(tokens)):
                cues.add("? " + " ".join(words_of(question)[-3:]))
            for cue in sorted(cues):
                yield Origin("typed", cue, shape), value
                if shape == "Aa Aa":
                    yield Origin("typed", cue, "Aa _"), value.split()[0]
                    yield Origin("typed", cue, "_ Aa"), value.split()[1]

    def holds(self, fact: Fact) -> bool:
        scope, key, test, words = fact
        if scope == "mentioned":
            return self.mentions(words)
        field = self.known.get(key)
        if key in self.variables:
            said = words_of(self.variables[key])
        elif field and (scope == "known" or field.result == self._result):
            said = field.words
        else:
            return False
        if test == "exists":
            return True
        return words == _masked(said) if test == "is" else f" {words} " in f" {_masked(said)} "

    def facts(self) -> Iterator[Fact]:
        """All that `holds` of the tools' results."""
        for key, field in self.known.items():
            masked = _masked(field.words)
            parts = masked.split()
            # Prose varies from one result to the next, so its words and pairs are facts too.
            phrases = [*parts, *map(" ".join, pairwise(parts))]
            for scope in ("known", "latest") if field.result == self._result else ("known",):
                yield Fact(scope, key, "exists")
                yield Fact(scope, key, "is", masked)
                for phrase in phrases if len(parts) > 1 else ():
                    yield Fact(scope, key, "has", phrase)

    def mentions(self, word: str) -> bool:
        """Whether the user, a tool or a variable has brought this word up."""
        if self._heard is None:
            said = [text for role, text in self.turns[-2 * _TYPED_TURNS :] if role == "user"]
            texts = [*said, *self.variables.values()]
            self._heard = {word for text in texts for word in words_of(text[:_READ_CHARACTERS])}
            self._heard.update(*(field.words for field in self.known.values()))
        return word in self._heard


def spoken(key: str) -> str:
    """`order.trackingNumber` as words, which a tokenizer knows."""
    return _WORD_BREAK.sub(" ", key).lower()


def _masked(words: Words) -> str:
    """A number within prose is a detail of one conversation. One that stands alone is a code."""
    if len(words) == 1:
        return words[0]
    return " ".join("#" if any(map(str.isdecimal, w)) else w for w in words[:_TESTED_WORDS])


def _summary(fields: Fields, status_keys: Container[str]) -> str:
    """Status values, and then the other fields' names. The mark tells it from a person's turn."""
    statuses = [f"{spoken(key)} {value}" for key, value in fields.items() if key in status_keys]
    others = dict.fromkeys(
        spoken(key.partition(".")[0]) for key in fields if key not in status_keys
    )
    return " ".join(["§", *" ".join([*statuses, *others]).split()[:_RESULT_WORDS]])
