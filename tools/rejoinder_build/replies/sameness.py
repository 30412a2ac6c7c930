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

# The cosines from which two outlines mean the same.
_REPLIES_ALIKE = 0.4  # whole replies must also have the same acts
_SENTENCES_ALIKE = 0.75
_SAME_SENTENCE_OVERLAP = 0.65  # the share of two replies' words that both have
_LEAST_VALUE_CHARACTERS = 3  # a shorter number still counts as one, but is not traced to a field
_MOST_RECORDS = 20  # read from each result
_COMPARED_ACTS = frozenset(["asks", "negated", "done"])


class Reading(NamedTuple):
    """What the judge compares of a reply."""

    outline: str  # its words, with the names of fields in place of their values
    looked_up: frozenset[str]  # the values that it states from look-ups
    numbers: frozenset[str]  # its other values
    acts: frozenset[str]

    @property
    def states_a_value(self) -> bool:
        return bool(self.looked_up or self.numbers)


class Judge:
    """Compares meanings with one release's question encoder, whichever release is judged."""

    def __init__(self, index: Index) -> None:
        self._schema = index.schema
        self._embed = lru_cache(maxsize=4096)(index.question_encoder())

    def values_in(self, turns: Turns) -> Phrases[tuple[str, str]]:
        """What a conversation's look-ups returned, in every format, each with its field."""
        values: dict[Words, tuple[str, str]] = {}
        for view in reversed(Transcript(self._schema, turns).in_view):
            result = view.result
            for place in range(min(len(result), _MOST_RECORDS)):
                for key, value in result.record(place).fields.items():
                    values |= dict.fromkeys(_spellings(value, self._schema.language), (key, value))
        return Phrases(values)

    def read(self, text: str, values: Phrases[tuple[str, str]]) -> Reading:
        words = list(words_of(text))
        found = list(values.find(tuple(words)))
        looked_up = set()
        for first, stop, (key, value) in reversed(found):
            words[first:stop] = [spoken(key)]
            looked_up.add(value)
        acts: set[str] = set()
        for sentence in split_sentences(normalise(text)):
            acts.update(acts_of(sentence))
        return Reading(
            outline=" ".join(words),
            looked_up=frozenset(looked_up),
            numbers=frozenset(word for word in words if any(map(str.isdecimal, word))),
            acts=_COMPARED_ACTS & acts,
        )

    def is_same(self, offered: Reading, sent: Reading) -> bool:
        acts_alike = offered.acts == sent.acts or offered.outline == sent.outline
        return acts_alike and self._likeness(offered, sent) >= _REPLIES_ALIKE

    def would_do(self, offered: Reading, sent: Reading) -> bool:
        """Whether one single sentence could have been sent in place of another."""
        is_reversed = "negated" in offered.acts ^ sent.acts
        return not is_reversed and self._likeness(offered, sent) >= _SENTENCES_ALIKE

    def is_right(self, offered: str, sent: str, values: Phrases[tuple[str, str]]) -> bool:
        """Whether a suggestion means what the agent's turn did, or what its first sentences did."""
        if self.is_same(self.read(offered, values), self.read(sent, values)):
            return True
        offered_sentences = split_sentences(offered)
        sent_sentences = split_sentences(sent)
        if len(offered_sentences) > len(sent_sentences):
            return False
        return all(
            self.would_do(self.read(first, values), self.read(second, values))
            for first, second in zip(offered_sentences, sent_sentences, strict=False)
        )

    def _likeness(self, offered: Reading, sent: Reading) -> float:
        if offered.looked_up != sent.looked_up or not offered.numbers <= sent.numbers:
            return 0
        if offered.outline == sent.outline:
            return 1
        return float(self._embed(offered.outline) @ self._embed(sent.outline))

    def contradicts(self, offered: Reading, sent: Reading) -> bool:
        """Whether a suggestion claims a success that the agent denied, or changes their facts."""
        is_denied = "negated" in sent.acts and sent.acts.isdisjoint(("done", "asks"))
        if is_denied and offered.acts & {"done", "negated"} == {"done"}:
            return True
        offered_values = offered.numbers | offered.looked_up
        sent_values = sent.numbers | sent.looked_up
        has_other_values = offered_values - sent_values and sent_values - offered_values
        is_reversed = "negated" in offered.acts ^ sent.acts and "asks" not in offered.acts
        if not (has_other_values or is_reversed):
            return False
        offered_words = set(offered.outline.split()) - offered.numbers
        sent_words = set(sent.outline.split()) - sent.numbers
        shared = len(offered_words & sent_words)
        return shared >= _SAME_SENTENCE_OVERLAP * len(offered_words | sent_words)


@lru_cache(maxsize=2**14)
def _spellings(value: str, language: str) -> list[Words]:
    if len(value) < _LEAST_VALUE_CHARACTERS or value in FLAGS:
        return []
    partial = "first", "last"
    return [
        words_of(text) for form, text in spellings(value, Style(language)) if form not in partial
    ]
