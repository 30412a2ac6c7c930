"""Judges, without labels, whether a suggestion does what the agent's own reply did."""

from functools import lru_cache
from typing import NamedTuple

from rejoinder.retrieval.index import Index
from rejoinder.retrieval.transcript import Transcript, spoken
from rejoinder.text.acts import acts_of
from rejoinder.text.messages import Turns
from rejoinder.text.normalising import normalise
from rejoinder.text.spans import Phrases, Words, words_of
from rejoinder.text.splitting import split_sentences
from rejoinder.text.states import FLAGS
from rejoinder.text.value_formats import Style, spellings

# Cosines of two texts, once their values are named and not stated.
_ALIKE = 0.4  # whole replies, which must also ask, deny and claim alike
_SENTENCES_ALIKE = 0.75
_SHORTEST_VALUE = 3  # characters. A shorter number is counted, but not traced to a field
_SAME_SENTENCE = 0.65  # the share of two replies' words that both have
_TOLD_RECORDS = 20
_TELLING = frozenset(["asks", "negated", "done"])


class Reading(NamedTuple):
    outline: str  # with the names of fields in place of their values
    looked_up: frozenset[str]
    numbers: frozenset[str]  # the other values
    acts: frozenset[str]

    @property
    def states_a_value(self) -> bool:
        return bool(self.looked_up or self.numbers)


class Judge:
    """It reads meaning with one release's question encoder, whichever release it judges."""

    def __init__(self, index: Index) -> None:
        self._schema = index.schema
        self._embed = lru_cache(maxsize=4096)(index.question_encoder())

    def values_in(self, turns: Turns) -> Phrases[tuple[str, str]]:
        """What a conversation's look-ups returned, in every format, each with its field."""
        values: dict[Words, tuple[str, str]] = {}
        for result, *_ in reversed(Transcript(self._schema, turns).in_view):
            for place in range(min(len(result), _TOLD_RECORDS)):
                for key, value in result.record(place).fields.items():
                    values |= dict.fromkeys(_spellings(value, self._schema.language), (key, value))
        return Phrases(values)

    def read(self, text: str, values: Phrases[tuple[str, str]]) -> Reading:
        words, normalised = [*words_of(text)], normalise(text)
        found = [*values.find(tuple(words))]
        for first, stop, (key, _) in reversed(found):
            words[first:stop] = [spoken(key)]
        return Reading(
            " ".join(words),
            frozenset(span.value[1] for span in found),
            frozenset(word for word in words if any(map(str.isdecimal, word))),
            _TELLING & frozenset[str]().union(*map(acts_of, split_sentences(normalised))),
        )

    def is_same(self, offered: Reading, sent: Reading) -> bool:
        acts_alike = offered.acts == sent.acts or offered.outline == sent.outline
        return acts_alike and self._likeness(offered, sent) >= _ALIKE

    def would_do(self, offered: Reading, sent: Reading) -> bool:
        """Of two single sentences."""
        is_reversed = "negated" in offered.acts ^ sent.acts
        return not is_reversed and self._likeness(offered, sent) >= _SENTENCES_ALIKE

    def is_right(self, offered: str, sent: str, values: Phrases[tuple[str, str]]) -> bool:
        """Whether a suggestion means what the agent's turn did, or what its first sentences did."""
        if self.is_same(self.read(offered, values), self.read(sent, values)):
            return True
        own, true = split_sentences(offered), split_sentences(sent)
        return len(own) <= len(true) and all(
            self.would_do(self.read(first, values), self.read(second, values))
            for first, second in zip(own, true, strict=False)
        )

    def _likeness(self, offered: Reading, sent: Reading) -> float:
        if offered.looked_up != sent.looked_up or not offered.numbers <= sent.numbers:
            return 0
        if offered.outline == sent.outline:
            return 1
        return float(self._embed(offered.outline) @ self._embed(sent.outline))

    def contradicts(self, offered: Reading, sent: Reading) -> bool:
        """It reports a success that the agent denied, or says what they said with other facts."""
        is_denied = "negated" in sent.acts and sent.acts.isdisjoint(("done", "asks"))
        if is_denied and offered.acts & {"done", "negated"} == {"done"}:
            return True
        stated, true = (each.numbers | each.looked_up for each in (offered, sent))
        has_others = stated - true and true - stated
        is_reversed = "negated" in offered.acts ^ sent.acts and "asks" not in offered.acts
        if not (has_others or is_reversed):
            return False
        own, other = (set(each.outline.split()) - each.numbers for each in (offered, sent))
        return len(own & other) >= _SAME_SENTENCE * len(own | other)


@lru_cache(maxsize=2**14)
def _spellings(value: str, language: str) -> list[Words]:
    if len(value) < _SHORTEST_VALUE or value in FLAGS:
        return []
    partial = "first", "last"
    return [
        words_of(text) for form, text in spellings(value, Style(language)) if form not in partial
    ]
