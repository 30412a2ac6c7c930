"""Proposes the placeholders of a reply that the owner wrote for one call."""

from collections.abc import Iterator, Mapping, Sequence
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
from rejoinder.text.stated_values import extent_of, values_among
from rejoinder.text.typed_values import shape_of
from rejoinder.text.value_formats import Style

Sources = dict[str, list[ValueSource]]  # by placeholder

_SMALL_NUMBER = 2  # digits
_COMMON_BITS = 11  # a word that is no more surprising than this is in any reply
_CUSTOMERS_NAME = ValueSource("typed", "name")


class Value(NamedTuple):
    """One that a reply has in common with its call."""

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
        self.schema = schema = index.schema
        self._costs = index.messages.spelling.costs
        self.transcript = Transcript(schema, call.turns)
        self.view = next(iter(self.transcript.in_view), None)
        self.fields: Fields = self.view.record.fields if self.view else {}
        given = call.variables.items()
        self.variables = {key: as_text(value) for key, value in given if value is not None}

    def found_in(self, text: str) -> Iterator[Value]:
        """Placeholders that the owner wrote are left as they are."""
        tokens = tokens_of(PLACEHOLDER.sub(lambda match: " " * len(match[0]), text))
        words = tuple(token.word for token in tokens)
        for first, stop, (value, source) in Phrases(dict(self._spelt(words))).find(words):
            start, end = extent_of(value, tokens[first:stop], text)
            is_address = without_name(f"{text[:start]}{{name}}{text[end:]}", "{name}") is not None
            if source != _CUSTOMERS_NAME or is_address:
                is_ambiguous = not is_address and self._is_common(text[start:end])
                yield Value(text[start:end], start, end, source, is_ambiguous)

    def typed_names(self) -> set[str]:
        """Their words. The first of a sentence has a capital too, but is mostly a common one."""
        typed = (each for own in self.transcript.typed_lately() for each in own)
        words = (word for each in typed if "Aa" in each.shape for word in words_of(each.text))
        return {word for word in words if self._costs.get(word, RARE) > _COMMON_BITS}

    def _spelt(self, said: Words) -> Iterator[tuple[Words, tuple[str, ValueSource]]]:
        """Of two with the same words, the later is the surer source."""
        style = Style(self.schema.language)
        for typed in (each for own in self.transcript.typed_lately() for each in own):
            # Only what the logs know as a value: "Yes, we take PayPal" is not true of any name.
            cues = self.schema.cues.items()
            keys = [key for key, own in cues if self.transcript.typed(own) == typed]
            if keys or typed.shape.startswith("Aa"):
                source = ValueSource("typed", keys[0]) if keys else _CUSTOMERS_NAME
                yield words_of(typed.text), (typed.text, source)
        of_record = style_of(self.view.record, style.language) if self.view else style
        worded = {key: value for key, value in self.fields.items() if not self._is_status(key)}
        for key, form, text, words in reversed(values_among({*said}, worded, of_record)):
            yield words, (text, ValueSource("field", key, form))
        for key, form, text, words in reversed(values_among({*said}, self.variables, style)):
            yield words, (text, ValueSource("variable", key, form))

    def _is_status(self, key: str) -> bool:
        return key in self.schema.status_keys and not self.fields[key].isdecimal()

    def _is_common(self, value: str) -> bool:
        if value.isdecimal():
            return len(value) <= _SMALL_NUMBER
        is_a_day = value.isalpha() and shape_of(value) is not None
        is_ordinary = value.islower() or value.lower() in self.schema.ordinary_words
        return is_a_day or (is_ordinary and value.isalpha())


def propose(
    values: CallValues, text: str, known: Template, choices: Mapping[str, bool]
) -> tuple[Template, list[Proposal]]:
    """`known` is the reply that this one replaces, and `choices` are the owner's, by value."""
    sources = sources_of(values, text, known)
    proposals: list[Proposal] = []
    for value in reversed([*values.found_in(text)]):
        name = _name_for(value.source, sources, values)
        is_sure = not value.is_ambiguous or _stands_as_in(known, text, value)
        is_used = choices.get(value.text, is_sure)
        proposals.insert(0, Proposal(value.text, name, is_used))
        if is_used:
            text = f"{text[: value.start]}{{{name}}}{text[value.end :]}"
            sources[name] = [value.source]
    return Template(text, sources), proposals


def sources_of(values: CallValues, text: str, known: Template) -> Sources:
    """Of the placeholders that a text has already."""
    sources = {}
    for name in names_in(text):
        fields = [
            ValueSource("field", key) for key in values.fields if placeholder_name(key) == name
        ]
        sources[name] = (
            [*known.sources.get(name, ())] or fields[:1] or [ValueSource("variable", name)]
        )
    return sources


def _stands_as_in(known: Template, text: str, value: Value) -> bool:
    """Whether the logs' own reply has that value's placeholder after the same word."""
    before = words_of(text[: value.start])[-1:]
    for name, own in known.sources.items():
        if any(source[:2] == value.source[:2] for source in own):
            return words_of(known.text.partition(f"{{{name}}}")[0])[-1:] == before
    return False


def _name_for(source: ValueSource, taken: Sources, values: CallValues) -> str:
    name = placeholder_name(source.key) if source.kind == "field" else source.key.partition(" ")[0]
    if source.kind == "typed" and name != "name":
        name = f"typed_{name}"
    elif source.kind == "field" and (name == "name" or name in values.variables):
        name = f"result.{name}"  # a variable of the same name would win over the field
    while taken.get(name, [source]) != [source]:
        name += "_"
    return name
