"""Finds the details that each approved answer depends on, from its example questions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import pairwise
from typing import NamedTuple

from rejoinder.release.answer_conditions import NONE, AnswerConditions, Conditions
from rejoinder.text.details import Details, details_of, stance_of, terms_of
from rejoinder.text.languages import Languages
from rejoinder.text.normalising import normalise
from rejoinder.text.signatures import is_courtesy
from rejoinder.text.splitting import split_sentences
from rejoinder_build.corpus import Answer
from rejoinder_build.languages import languages_of_answer
from rejoinder_build.replies.rows import entry_of

_THANKS = re.compile(r"\b(?:thanks?|thx|cheers)\b|谢")
_MOST_COMPARED = 200  # each question is compared with this many near-identical ones on either side


class DetailedExample(NamedTuple):
    text: str
    words: list[str]
    details: Details
    names: frozenset[str]  # the words that are names, places, codes or numbers

    def frame(self) -> tuple[str, ...]:
        """What near-identical questions have in common."""
        return tuple(sorted(word for word in self.words if word not in self.names))


# An example of one answer, and an example of another that differs only in its names or word order.
Siblings = tuple[DetailedExample, DetailedExample]


def find_conditions(
    answers: Sequence[Answer], places: Set[str], languages: Languages
) -> AnswerConditions:
    examples = {}
    asked_in = {}
    for answer in answers:
        key = entry_of(answer).id
        asked_in[key] = languages_of_answer(answer, languages)
        if answer.examples:
            examples[key] = [_example(text, places) for text in answer.examples]
    siblings = _siblings(examples)
    by_id = {}
    for key, own in examples.items():
        conditions = _conditions(own, siblings[key], asked_in[key])
        if conditions != NONE:
            by_id[key] = conditions
    return AnswerConditions(by_id=by_id, places=sorted(places))


def _siblings(examples: Mapping[str, Sequence[DetailedExample]]) -> Mapping[str, list[Siblings]]:
    by_frame = defaultdict(list)
    for key, own in examples.items():
        for example in own:
            by_frame[example.frame()].append((key, example))
    siblings: defaultdict[str, list[Siblings]] = defaultdict(list)
    for alike in by_frame.values():
        for place, (key, example) in enumerate(alike):
            near = alike[max(0, place - _MOST_COMPARED) : place + _MOST_COMPARED]
            siblings[key] += [(example, other) for other_key, other in near if other_key != key]
    return siblings


def _example(text: str, places: Set[str]) -> DetailedExample:
    normalised = normalise(text)
    said = terms_of(normalised)
    details = details_of(normalised, places)
    names = {word for word in said if any(map(str.isdecimal, word))}
    for place in details.kinds.get("place", ()):
        names.update(place.split())
    names.update(_capitalised(text))
    return DetailedExample(normalised, said, details, frozenset(names.intersection(said)))


def _capitalised(text: str) -> Iterator[str]:
    for sentence in split_sentences(text):
        later = [word for word in sentence.split()[1:] if not re.match(r"I\b", word)]
        is_title_case = not any(word.islower() and len(word) > 1 for word in later)
        if is_title_case:
            continue
        for word in later:
            if not word.islower():
                yield from terms_of(normalise(word))


def _conditions(
    own: list[DetailedExample],
    siblings: list[Siblings],
    languages: list[str],
) -> Conditions:
    always = frozenset.intersection(*(example.details.terms for example in own))
    ever = frozenset().union(*(example.details.terms for example in own))
    required: set[str] = set()
    excluded: set[str] = set()
    for example, other in siblings:
        required |= (example.names - other.names) & always
        if example.names and example.names < other.names:
            excluded |= other.names - ever
        elif _is_swapped(example.words, other.words):
            excluded |= set(map(" ".join, pairwise(other.words))) - ever
    polite = sum(is_courtesy(each.text) or bool(_THANKS.search(each.text)) for each in own)
    stances = {stance_of(each.text) for each in own}
    return Conditions(
        required=sorted(required),
        excluded=sorted(excluded),
        values=_values(own),
        stances=sorted(stance for stance in stances if stance),
        is_for_courtesy=polite > len(own) / 2,
        languages=languages,
    )


def _is_swapped(one: list[str], other: list[str]) -> bool:
    """Whether they have the same words in another order, beyond two neighbours changing places."""
    if sorted(one) != sorted(other):
        return False
    moved = [place for place, word in enumerate(one) if word != other[place]]
    return len(moved) > 2 or (len(moved) == 2 and moved[1] - moved[0] > 1)


def _values(own: list[DetailedExample]) -> dict[str, list[str]]:
    """The examples' values of each kind, such as places, where most examples share one of them."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for example in own:
        for kind, values in example.details.kinds.items():
            counts[kind].update(values)
    return {
        kind: sorted(counts[kind])
        for kind in sorted(counts)
        if max(counts[kind].values()) > len(own) / 2
    }
