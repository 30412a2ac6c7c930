"""Keeps a corrected conversation's private values from the devices that get its correction."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from rejoinder.correcting.placeholders import CallValues
from rejoinder.correcting.traffic import Traffic
from rejoinder.release.rules import Expected, Rules
from rejoinder.text import states
from rejoinder.text.contact_details import contact_detail
from rejoinder.text.details import MOST_PLAIN_DIGITS
from rejoinder.text.messages import Call
from rejoinder.text.placeholders import PLACEHOLDER
from rejoinder.text.spans import tokens_of, words_of
from rejoinder.text.spelling import RARE
from rejoinder.text.typed_values import extent, values_in

_LONGEST_YEAR = 4  # digits


class Screen:
    """Of one corrected call. `confirmed` are the values that the owner has let devices have."""

    def __init__(self, traffic: Traffic, call: Call, confirmed: Collection[str] = ()) -> None:
        self._call = call
        self._values = CallValues(traffic.built, call)
        self._schema = traffic.built.schema
        self._costs = traffic.built.messages.spelling.costs
        self._public = traffic.public_words.union(*map(words_of, confirmed))

    def details_in(self, reply: str) -> list[str]:
        """The customer's own details that a reply repeats."""
        values = self._values.found_in(reply)
        looked_up = [value.text for value in values if not value.is_ambiguous]
        said = words_of(PLACEHOLDER.sub(" ", reply))
        typed = (text for text in self._typed_details() if _has_run(said, words_of(text)))
        found = dict.fromkeys([*looked_up, *typed])
        return [text for text in found if not self._public.issuperset(words_of(text))]

    def is_private(self, key: str, state: str, reply: str) -> bool:
        """Whether a condition's value must stay on the server."""
        is_quantity = state.isdecimal() and len(state) <= MOST_PLAIN_DIGITS
        if state in states.SORTS or state in states.FLAGS or is_quantity:
            return False
        # Whatever is new in such a field is a state of the desk's own system.
        if _name_of(key) in map(_name_of, self._schema.status_keys):
            return False
        return not self._public.union(words_of(reply)).issuperset(words_of(state))

    def screened(self, rules: Rules, reply: str) -> Rules:
        """A private value gives way to its sort. Not even a hash of it is left."""
        new_keys = tuple(
            key for key in self._values.fields if key not in (self._schema.names or ())
        )

        def screen(expected: Expected) -> Expected:
            fields = []
            for key, own in expected.fields:
                shown = (states.sort_of(s) if self.is_private(key, s, reply) else s for s in own)
                fields.append((key, tuple(shown)))
            return replace(expected, fields=tuple(fields), also_familiar=new_keys)

        mentions = tuple(word for word in rules.mentions if word in words_of(reply))
        return replace(rules, records=tuple(map(screen, rules.records)), mentions=mentions)

    def _typed_details(self) -> Iterator[str]:
        schema = self._schema
        for text in (turn.text for turn in self._call.turns if turn.role == "user"):
            yield from (part.strip("<>()[],.;:!?") for part in text.split() if contact_detail(part))
            tokens = tokens_of(text)
            for span in values_in(text, tokens, schema.ordinary_words, schema.known):
                start, end = extent(text, tokens, span)
                own = [text[token.start : token.end] for token in tokens[span.first : span.stop]]
                if span.value.count("9") > _LONGEST_YEAR:
                    yield text[start:end]
                elif "Aa" in span.value:
                    is_full_name = len(own) > 1 and span.first > 0
                    rare = [word for word in own if self._costs.get(word.lower(), RARE) == RARE]
                    yield from own if is_full_name and (rare or schema.ordinary_words) else rare


def _has_run(words: tuple[str, ...], run: tuple[str, ...]) -> bool:
    return f" {' '.join(run)} " in f" {' '.join(words)} "


def _name_of(key: str) -> str:
    return key.rpartition(".")[2].lower()
