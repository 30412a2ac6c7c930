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

_DIGITS_OF_A_YEAR = 4  # a longer number identifies something


class Screen:
    """Tells the private values of one corrected call from the public ones.

    A value is public if the desk's traffic has all of its words, or if it is among `confirmed`, the
    values that the owner has let devices have.
    """

    def __init__(self, traffic: Traffic, call: Call, confirmed: Collection[str] = ()) -> None:
        self._call = call
        self._values = CallValues(traffic.built, call)
        self._schema = traffic.built.schema
        self._costs = traffic.built.messages.spelling.costs
        self._public = set(traffic.public_words)
        for value in confirmed:
            self._public.update(words_of(value))

    def details_in(self, reply: str) -> list[str]:
        """The customer's own details that a reply repeats."""
        found = [value.text for value in self._values.found_in(reply) if not value.is_ambiguous]
        said = words_of(PLACEHOLDER.sub(" ", reply))
        found += [text for text in self._typed_details() if _has_run(said, words_of(text))]
        distinct = dict.fromkeys(found)
        return [text for text in distinct if not self._public.issuperset(words_of(text))]

    def is_private(self, key: str, state: str, reply: str) -> bool:
        """Whether a condition's value must stay on the server."""
        is_quantity = state.isdecimal() and len(state) <= MOST_PLAIN_DIGITS
        if state in states.SORTS or state in states.FLAGS or is_quantity:
            return False
        # Any value of a status field, even a new one, is a state of the desk's own system.
        if _name_of(key) in {_name_of(status) for status in self._schema.status_keys}:
            return False
        return not self._public.union(words_of(reply)).issuperset(words_of(state))

    def screened(self, rules: Rules, reply: str) -> Rules:
        """Replaces each private value by its sort, such as "any text". Not even a hash is left."""
        records = tuple(self._screened_record(expected, reply) for expected in rules.records)
        mentions = tuple(word for word in rules.mentions if word in words_of(reply))
        return replace(rules, records=records, mentions=mentions)

    def _screened_record(self, expected: Expected, reply: str) -> Expected:
        fields = []
        for key, allowed in expected.fields:
            shown = tuple(self._screened_state(key, state, reply) for state in allowed)
            fields.append((key, shown))
        known_keys = self._schema.names or ()
        new_keys = tuple(key for key in self._values.fields if key not in known_keys)
        return replace(expected, fields=tuple(fields), also_familiar=new_keys)

    def _screened_state(self, key: str, state: str, reply: str) -> str:
        return states.sort_of(state) if self.is_private(key, state, reply) else state

    def _typed_details(self) -> Iterator[str]:
        """The contact details, long numbers and names in the customer's messages."""
        for turn in self._call.turns:
            if turn.role == "user":
                yield from _contact_details(turn.text)
                yield from self._numbers_and_names(turn.text)

    def _numbers_and_names(self, text: str) -> Iterator[str]:
        tokens = tokens_of(text)
        for span in values_in(text, tokens, self._schema.ordinary_words, self._schema.known):
            shape = span.value
            if shape.count("9") > _DIGITS_OF_A_YEAR:
                start, end = extent(text, tokens, span)
                yield text[start:end]
            elif "Aa" in shape:
                words = [text[token.start : token.end] for token in tokens[span.first : span.stop]]
                yield from self._private_words_of_name(words, starts_text=span.first == 0)

    def _private_words_of_name(self, words: list[str], starts_text: bool) -> list[str]:
        """All the words of a full name, and otherwise only the rare ones.

        Where the logs gave no list of ordinary words, a full name needs a rare word to count.
        """
        rare = [word for word in words if self._costs.get(word.lower(), RARE) == RARE]
        is_full_name = len(words) > 1 and not starts_text
        return words if is_full_name and (rare or self._schema.ordinary_words) else rare


def _contact_details(text: str) -> list[str]:
    return [part.strip("<>()[],.;:!?") for part in text.split() if contact_detail(part)]


def _has_run(words: tuple[str, ...], run: tuple[str, ...]) -> bool:
    return f" {' '.join(run)} " in f" {' '.join(words)} "


def _name_of(key: str) -> str:
    return key.rpartition(".")[2].lower()
