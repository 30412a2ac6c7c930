"""The owner's reply to one call as a template, with the conditions under which it stays true."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from rejoinder.release.rules import NO_RULES, Expected, Rules, Source
from rejoinder.retrieval.call import Outcome
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.transcript import Transcript, style_of
from rejoinder.text import states
from rejoinder.text.addressing import without_name
from rejoinder.text.messages import Call
from rejoinder.text.placeholders import PLACEHOLDER, names_in
from rejoinder.text.records import ARGUMENTS, AS_ASKED, EACH, Record, as_text, placeholder_name
from rejoinder.text.spans import Phrases, Words, tokens_of, words_of
from rejoinder.text.spelling import RARE
from rejoinder.text.value_formats import Style, spellings

_SHORTEST_VALUE = 3  # characters. The 3 of "Allow 3 days" may equal a field by chance
_EVERYDAY_BITS = 11  # a word that is no more surprising than this is in any reply


def rules_replaced(outcome: Outcome) -> Rules:
    return next((each.reply.rules for each in outcome.suggestions), NO_RULES)


class Templater:
    def __init__(self, index: Index, call: Call, known: Rules = NO_RULES) -> None:
        """`known` are the rules of the reply that was picked, or else of the one it replaces."""
        self._schema, self._costs, self._known = index.schema, index.messages.spelling.costs, known
        self._transcript = Transcript(index.schema, call.turns)
        self._view = next(iter(self._transcript.in_view), None)
        self._fields = self._view.record.fields if self._view else {}
        self._follows_look_up = call.turns[-1].role == "tool"
        given = call.variables.items()
        self._variables = {key: as_text(value) for key, value in given if value is not None}

    def written(self, text: str) -> tuple[str, Rules]:
        """Of a reply that the owner typed: this conversation's values become placeholders."""
        sources = {name: self._source_named(name) for name in names_in(text)}
        values = dict(self._values())
        # Placeholders that the owner wrote are left as they are.
        tokens = tokens_of(PLACEHOLDER.sub(lambda match: " " * len(match[0]), text))
        found = Phrases(values).find(tuple(token.word for token in tokens))
        for first, stop, (value, source) in [*found][::-1]:
            start, end = tokens[first].start, tokens[stop - 1].end
            at = text.find(value, max(start - 2, 0), end + 2)  # with its own sign or full stop
            start, end = (at, at + len(value)) if at >= 0 else (start, end)
            name = self._name_for(source, sources)
            marked = f"{text[:start]}{{{name}}}{text[end:]}"
            if name != "name" or source.kind != "typed" or without_name(marked, "{name}"):
                text, sources[name] = marked, [source]
        return text, self._rules(text, sources)

    def picked(self, text: str) -> Rules:
        """Of a reply that is there already, whose wording stays."""
        return self._rules(text, {name: self._source_named(name) for name in names_in(text)})

    def _source_named(self, name: str) -> list[Source]:
        fields = [Source("field", key) for key in self._fields if placeholder_name(key) == name]
        return [*self._known.sources.get(name, ())] or fields[:1] or [Source("variable", name)]

    def _values(self) -> Iterator[tuple[Words, tuple[str, Source]]]:
        """Of two with the same words, the later is the surer source."""
        schema, style = self._schema, Style(self._schema.language)
        for typed in (each for own in self._transcript.typed_lately() for each in own):
            # Only what the logs know as a value: "Yes, we take PayPal" is not true of any name.
            keys = [
                key for key, cues in schema.cues.items() if self._transcript.typed(cues) == typed
            ]
            if keys or typed.shape.startswith("Aa"):
                yield words_of(typed.text), (typed.text, Source("typed", (keys or ["name"])[0]))
        stated = {source.key for own in self._known.sources.values() for source in own}
        own = style_of(self._view.record, schema.language) if self._view else style
        for key, value in reversed(self._fields.items()):
            if key in stated or (len(value) >= _SHORTEST_VALUE and not self._is_status(key)):
                for form, text in [*spellings(value, own)][::-1]:
                    yield words_of(text), (text, Source("field", key, form))
        for key, value in self._variables.items():
            for form, text in [*spellings(value, style)][::-1] if value[1:] else ():
                yield words_of(text), (text, Source("variable", key, form))

    def _name_for(self, source: Source, taken: Mapping[str, list[Source]]) -> str:
        kind, key, *_ = source
        name = placeholder_name(key) if kind == "field" else key.partition(" ")[0]
        if kind == "typed" and name != "name":
            name = f"typed_{name}"
        elif kind == "field" and (name == "name" or name in self._variables):
            name = f"result.{name}"  # a variable of the same name would win over the field
        while taken.get(name, [source]) != [source]:
            name += "_"
        return name

    def _rules(self, text: str, sources: Mapping[str, list[Source]]) -> Rules:
        stated = {s.key for own in sources.values() for s in own if s.kind == "field"}
        said = {*words_of(PLACEHOLDER.sub(" ", text))}
        rules = Rules(
            sources,
            mentions=tuple(sorted(said.intersection(self._particulars()))),
            language=self._schema.language,
            is_learnt=bool(stated) or any(own[0].kind == "typed" for own in sources.values()),
        )
        if not (self._view and (stated or self._follows_look_up)):
            return rules
        record = self._view.record
        tools = (record.tool,) if record.tool else ()
        expected = Expected(self._view.age, tools, (*self._conditions(record, stated, said),))
        has_second = any(source.record for own in sources.values() for source in own)
        records = (expected, *self._known.records[1 : 1 + has_second])
        return replace(rules, records=records)

    def _conditions(
        self, record: Record, stated: set[str], said: set[str]
    ) -> Iterator[tuple[str, tuple[str, ...]]]:
        """One example cannot show which fields matter, so all that could must be as they were."""
        for key, value in record.fields.items():
            sort, wording = states.sort_of(value), states.wording_of(value)
            if key.startswith(f"{ARGUMENTS}.") and key not in stated:
                continue
            if key not in stated and (self._is_status(key) or wording in said):
                yield key, (wording,)
            elif key.endswith(EACH) and value not in ("0", "1"):
                yield key, (states.SEVERAL,)
            elif sort != states.TEXT or key in stated:
                yield key, (sort,)

    def _is_status(self, key: str) -> bool:
        value, schema = self._fields[key], self._schema
        if value in states.FLAGS or key.endswith(AS_ASKED):
            return True
        if key.endswith(EACH) or (schema.names and key in schema.names - schema.status_keys):
            return False
        is_plain = not value.istitle() and all(w in self._costs for w in words_of(value)[:4])
        is_words = states.sort_of(value) == states.TEXT and not words_of(value)[3:]
        return key in schema.status_keys or (is_plain and is_words)

    def _particulars(self) -> Iterator[str]:
        """Words that the reply may have from this conversation, and that another must have too."""
        typed = (each.text for own in self._transcript.typed_lately() for each in own)
        looked_up = (value for key, value in self._fields.items() if not self._is_status(key))
        heard = self._transcript.heard()
        for word in (word for text in (*typed, *looked_up) for word in words_of(text)):
            if word in heard and self._costs.get(word, RARE) > _EVERYDAY_BITS:
                yield word
