"""Finds the value of a placeholder: in a variable, in a record, or in what the customer typed."""

from collections.abc import Callable, Mapping, Sequence

from rejoinder.release.rules import Age, Rules, Schema, ValueSource
from rejoinder.retrieval.transcript import Transcript, style_of
from rejoinder.text.names import with_given_names
from rejoinder.text.records import EACH, TOO_LONG, Record, as_text
from rejoinder.text.states import FLAGS
from rejoinder.text.typed_values import DATE, TIME, Typed, shape_of
from rejoinder.text.value_formats import MOMENT, Style, written

Records = Mapping[int, Record]  # those that a reply reports, by their places in its rules


class Values:
    def __init__(
        self, schema: Schema, variables: Mapping[str, object], transcript: Callable[[], Transcript]
    ) -> None:
        self._schema = schema
        self._transcript = transcript
        self.variables = _as_texts(variables)
        self._typed_by_keys: dict[tuple[str, ...], Typed | None] = {}

    def of(self, name: str, rules: Rules, records: Records) -> str | None:
        """As the reply would write it. None if it has no value that is sure to be right."""
        sources = rules.sources.get(name) or [ValueSource("variable", name)]
        if value := self._from_variables(name, sources, rules.language):
            return value
        for source in sources:
            record = records.get(source.record) if source.kind == "field" else None
            if record and record.fields.get(source.key, "") not in ("", *FLAGS, TOO_LONG):
                return self._from_field(source, record, rules.language)
        keys = tuple(source.key for source in sources if source.kind == "typed")
        if keys and (typed := self._typed(keys)):
            return written(typed.text, sources[-1].form, Style(rules.language))
        return None

    def _from_variables(
        self, name: str, sources: Sequence[ValueSource], language: str
    ) -> str | None:
        """A variable of the placeholder's own name comes first."""
        if not self.variables:
            return None
        own = ValueSource("variable", name, sources[0].form)
        for source in (own, *sources):
            if source.kind == "variable" and (value := self.variables.get(source.key)):
                return written(value, source.form, Style(language)) or value
        return None

    def _from_field(self, source: ValueSource, record: Record, language: str) -> str | None:
        stored = record.fields[source.key]
        if source.key.endswith(EACH) and self._may_be_a_page(record, int(stored)):
            return None
        value = written(stored, source.form, style_of(record, language))
        return None if value and self._is_corrected(value) else value

    def _may_be_a_page(self, record: Record, length: int) -> bool:
        """A greater number beside a list, in a field that the logs lack, may be the total."""
        unknown = record.fields.keys() - (self._schema.names or ())
        values = (record.fields[key] for key in unknown if EACH not in key)
        return any(value.isdecimal() and float(value) > length for value in values)

    def _is_corrected(self, value: str) -> bool:
        """Whether the customer has asked for another time, date or amount since the look-up."""
        since = self._transcript().typed_since_look_up()
        shapes = {typed.shape for typed in since if typed.text != value}
        return bool(shapes) and shape_of(value) in shapes

    def _typed(self, keys: tuple[str, ...]) -> Typed | None:
        if keys not in self._typed_by_keys:
            cues = frozenset[str]().union(*(self._schema.cues.get(key, [key]) for key in keys))
            typed = self._transcript().typed(cues)
            self._typed_by_keys[keys] = None if typed and self._is_overruled(typed) else typed
        return self._typed_by_keys[keys]

    def _is_overruled(self, typed: Typed) -> bool:
        """Whether a look-up has just given a time or date of its own, which may be another."""
        if typed.shape not in (TIME, DATE):
            return False
        fresh = [view.record for view in self._transcript().in_view if view.age == Age.UNANSWERED]
        for record in fresh:
            for value in record.fields.values():
                if shape_of(value) == typed.shape or MOMENT.fullmatch(value):
                    return True
        return False


def _as_texts(variables: Mapping[str, object]) -> dict[str, str]:
    texts = {}
    for key, value in variables.items():
        if value is not None and (text := as_text(value)):
            texts[key] = text
    return with_given_names(texts)
