"""What may reach a device: only wording that several customers were sent. See docs/privacy.md.

A sentence passes if five customers were sent each run of three words in it. Runs are counted after
values have become placeholders, without regard to letter case or punctuation.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise, product
from typing import TypeVar

from rejoinder.text.normalising import UNSPACED, normalise, words
from rejoinder.text.spans import Words
from rejoinder_build.corpus import Conversation

T = TypeVar("T")
Metadata = dict[str, str | list[str]]
Scope = tuple[str, str] | None  # a metadata key and its value, or None for the whole desk

MIN_CUSTOMERS = 5
RUN_WORDS = 3

_CHINESE_CHARACTER = re.compile("[\u3400-\u9fff]")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")


def customers_of(conversations: Sequence[Conversation]) -> list[int]:
    """A number for each conversation's customer.

    Where the file does not say who that is, each conversation has its own, but for copies and for
    the earlier snapshots of a conversation that went on.
    """
    letters = [_letters_of(conversation) for conversation in conversations]
    # Sorting puts a prefix straight before a text that extends it.
    whole = {text: text for text in letters}
    for longer, text in pairwise(sorted(whole, reverse=True)):
        if longer.startswith(text):
            whole[text] = whole[longer]
    numbers: dict[tuple[str | None, str], int] = {}
    customers = []
    for conversation, text in zip(conversations, letters, strict=True):
        identity = conversation.customer, "" if conversation.customer else whole[text]
        customers.append(numbers.setdefault(identity, len(numbers)))
    return customers


def _letters_of(conversation: Conversation) -> str:
    texts = list(conversation.variables.values())
    texts += [turn.text for turn in conversation.turns]
    return "".join(words(normalise(" ".join(texts))))


def shared_widely(said: Iterable[tuple[int, Iterable[T]]]) -> set[T]:
    """The items that enough customers have in common. `said` pairs a customer with some items."""
    customers: defaultdict[T, set[int]] = defaultdict(set)
    for customer, items in said:
        for item in items:
            own = customers[item]
            if len(own) < MIN_CUSTOMERS:
                own.add(customer)
    return {item for item, own in customers.items() if len(own) >= MIN_CUSTOMERS}


def runs_of(frame: Words) -> Iterator[Words]:
    """Each run of three words, where a sentence's start and end count as words."""
    padded = ("<", *frame, ">")
    sizes = [_size_in_words(word) for word in padded]
    stop = 0
    size = 0.0
    for first in range(len(padded)):
        while size < RUN_WORDS and stop < len(padded):
            size += sizes[stop]
            stop += 1
        if size >= RUN_WORDS or first == 0:  # a shorter sentence is one run
            yield padded[first:stop]
        size -= sizes[first]


def _size_in_words(word: str) -> float:
    """A run is six Chinese characters, or twelve of another unspaced script such as Thai."""
    if _CHINESE_CHARACTER.match(word):
        return 1 / 2
    if _UNSPACED_CHARACTER.match(word):
        return 1 / 4
    return 1


class CommonRuns:
    """The runs of words that enough customers were sent, in all and under each metadata value."""

    def __init__(
        self, sent: Iterable[tuple[int, Mapping[str, str], Words]], keys: set[str]
    ) -> None:
        def scoped_runs(metadata: Mapping[str, str], frame: Words) -> Iterator[tuple[Scope, Words]]:
            scopes: list[Scope] = [None]
            scopes += [(key, metadata.get(key, "")) for key in keys]
            return product(scopes, runs_of(frame))

        self._runs = shared_widely(
            (customer, scoped_runs(metadata, frame)) for customer, metadata, frame in sent
        )

    def has(self, frame: Words, scope: Scope = None) -> bool:
        return all((scope, run) in self._runs for run in runs_of(frame))


def shared_metadata(
    sent_under: Iterable[Mapping[str, str]], is_shared: Callable[[str, str], bool]
) -> Metadata | None:
    """Of the values that a reply was sent under, those whose customers may all be sent it.

    None if some key has no such value: one brand's wording must not reach another's customers.
    """
    sent_under = list(sent_under)
    metadata: Metadata = {}
    for key in sorted(set(chain.from_iterable(sent_under))):
        values = sorted({own.get(key, "") for own in sent_under})
        passing = [value for value in values if is_shared(key, value)]
        if not passing:
            return None
        named = [value for value in passing if value]
        if named:
            metadata[key] = named if len(named) > 1 else named[0]
    return metadata
