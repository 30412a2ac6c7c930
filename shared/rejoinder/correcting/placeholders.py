"""Proposes the placeholders of a reply that the owner wrote for one call."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from rejoinder.release.rules import ValueSource
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.transcript import Transcript, style_of
from rejoinder.text.addressing import without_name
from rejoinder.text.messages import Call
from rejoinder.text.placeholders import PLACEHOLDER, names_in
from rejoinder.text.records import Fields, as_text, placeholder_name
from rejoinder.text.spans import Phrases, Words, tokens_of, words_of
from rejoinder.text.spelling import RARE
from rejoinder.text.stated_values import Spelt, extent_of, values_among
from rejoinder.text.typed_values import Typed, shape_of
from rejoinder.text.value_formats import Style

Sources = dict[str, list[ValueSource]]  # by placeholder

_SMALL_NUMBER_DIGITS = 2
_COMMON_BITS = 11  # a word that is no more surprising than this could be in any reply
_CUSTOMERS_NAME = ValueSource("typed", "name")


class Value(NamedTuple):
    """A value that a reply has in common with its call."""

    text: str
    start: int
    end: int
    source: ValueSource
    is_ambiguous: bool  # a common word or a small number, which may be there by chance


class Template(NamedTuple):
    text: str
    sources: Mapping[str, Sequence[ValueSource]]


class Proposal(NamedTuple):
    text: str
    name: str
    is_used: bool


class CallValues:
    """All that one call has which a reply could repeat."""

    def __init__(self, index: Index, call: Call) -> None:
        self.schema = index.schema
        self._costs = index.messages.spelling.costs
        self.transcript = Transcript(self.schema, call.turns)
        self.view = next(iter(self.transcript.in_view), None)
        self.fields: Fields = self.view.record.fields if self.view else {}
        given = call.variables.items()
        self.variables = {key: as_text(value) for key, value in given if value is not None}

    def found_in(self, text: str) -> Iterator[Value]:
        """The call's values in a reply. Placeholders that the owner wrote are skipped."""
        tokens = tokens_of(PLACEHOLDER.sub(lambda match: " " * len(match[0]), text))
        words = tuple(token.word for token in tokens)
        for first, stop, (value, source) in Phrases(self._candidates(words)).find(words):
            start, end = extent_of(value, tokens[first:stop], text)
            as_name = f"{text[:start]}{{name}}{text[end:]}"
            addresses_customer = without_name(as_name, "{name}") is not None
            if source != _CUSTOMERS_NAME or addresses_customer:
                is_ambiguous = not addresses_customer and self._is_common(text[start:end])
                yield Value(text[start:end], start, end, source, is_ambiguous)

    def typed_names(self) -> set[str]:
        """The words of the names that the customer typed.

        Common words are left out, because the first word of any sentence has a capital too.
        """
        words: set[str] = set()
        for typed in self._typed_values():
            if "Aa" in typed.shape:
                words.update(words_of(typed.text))
        return {word for word in words if self._costs.get(word, RARE) > _COMMON_BITS}

    def _typed_values(self) -> Iterable[Typed]:
        return chain.from_iterable(self.transcript.typed_lately())

    def _candidates(self, reply: Words) -> dict[Words, tuple[str, ValueSource]]:
        """Each value that the reply may have, with its source, by its words.

        Where the words are the same, a variable wins over a field, and a field over a typed value.
        """
        candidates = {}
        for typed in self._typed_values():
            if source := self._source_of_typed(typed):
                candidates[words_of(typed.text)] = (typed.text, source)
        for spelt in reversed(self._fields_among(reply)):
            candidates[spelt.words] = (spelt.text, ValueSource("field", spelt.key, spelt.form))
        variables = values_among(set(reply), self.variables, Style(self.schema.language))
        for spelt in reversed(variables):
            candidates[spelt.words] = (spelt.text, ValueSource("variable", spelt.key, spelt.form))
        return candidates

    def _source_of_typed(self, typed: Typed) -> ValueSource | None:
        """Only a value that the logs show agents repeating has one, or the customer's name.

        Otherwise "Yes, we take PayPal" would become a yes to any name that a customer typed.
        """
        for key, cues in self.schema.cues.items():
            if self.transcript.typed(cues) == typed:
                return ValueSource("typed", key)
        return _CUSTOMERS_NAME if typed.shape.startswith("Aa") else None

    def _fields_among(self, reply: Words) -> list[Spelt]:
        if not self.view:
            return []
        fields = {key: value for key, value in self.fields.items() if not self._is_status(key)}
        return values_among(set(reply), fields, style_of(self.view.record, self.schema.language))

    def _is_status(self, key: str) -> bool:
        return key in self.schema.status_keys and not self.fields[key].isdecimal()

    def _is_common(self, value: str) -> bool:
        if value.isdecimal():
            return len(value) <= _SMALL_NUMBER_DIGITS
        if not value.isalpha():
            return False
        is_a_day = shape_of(value) is not None
        return is_a_day or value.islower() or value.lower() in self.schema.ordinary_words


def propose(
    values: CallValues, text: str, known: Template, choices: Mapping[str, bool]
) -> tuple[Template, list[Proposal]]:
    """`known` is the reply that this one replaces, and `choices` are the owner's, by value.

    Unless the owner chooses, a common word or a small number stays text. It does become a
    placeholder where the known reply has that placeholder after the same word.
    """
    sources = sources_of(values, text, known)
    proposals: list[Proposal] = []
    # Going backwards keeps the places of the values that are still to be replaced.
    for value in reversed(list(values.found_in(text))):
        name = _name_for(value.source, sources, values)
        is_sure = not value.is_ambiguous or _stands_as_in(known, text, value)
        is_used = choices.get(value.text, is_sure)
        proposals.insert(0, Proposal(value.text, name, is_used))
        if is_used:
            text = f"{text[: value.start]}{{{name}}}{text[value.end :]}"
            sources[name] = [value.source]
    return Template(text, sources), proposals


def sources_of(values: CallValues, text: str, known: Template) -> Sources:
    """The sources of the placeholders that a text has already."""
    sources = {}
    for name in names_in(text):
        sources[name] = list(known.sources.get(name, ())) or [_source_named(name, values)]
    return sources


def _source_named(name: str, values: CallValues) -> ValueSource:
    for key in values.fields:
        if placeholder_name(key) == name:
            return ValueSource("field", key)
    return ValueSource("variable", name)


def _stands_as_in(known: Template, text: str, value: Value) -> bool:
    """Whether the known reply has that value's placeholder after the same word."""
    wanted = value.source
    for name, sources in known.sources.items():
        if any(each.kind == wanted.kind and each.key == wanted.key for each in sources):
            before_placeholder, _, _ = known.text.partition(f"{{{name}}}")
            return _last_word(before_placeholder) == _last_word(text[: value.start])
    return False


def _last_word(text: str) -> str | None:
    words = words_of(text)
    return words[-1] if words else None


def _name_for(source: ValueSource, taken: Sources, values: CallValues) -> str:
    if source.kind == "field":
        name = placeholder_name(source.key)
        if name == "name" or name in values.variables:
            name = f"result.{name}"  # a variable of the same name would win over the field
    else:
        name, _, _ = source.key.partition(" ")
        if source.kind == "typed" and name != "name":
            name = f"typed_{name}"
    while name in taken and taken[name] != [source]:
        name += "_"
    return name
