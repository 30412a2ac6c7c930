"""What may reach a device: only wording that several customers were sent. See docs/privacy.md."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

from rejoinder.text.normalising import UNSPACED, normalise, words
from rejoinder.text.spans import Words
from rejoinder_build.corpus import Conversation

T = TypeVar("T")
Metadata = dict[str, str | list[str]]

MIN_CUSTOMERS = 5
RUN_WORDS = 3

_HAN, _UNSPACED = re.compile("[\u3400-\u9fff]"), re.compile(f"[{UNSPACED}]")


def customers_of(conversations: Sequence[Conversation]) -> list[int]:
    """A number for each conversation's customer.

    Where the file does not say who that is, each conversation has its own, but for copies and for
    the earlier snapshots of a conversation that went on.
    """
    letters = [
        "".join(words(normalise(" ".join([*c.variables.values(), *(t.text for t in c.turns)]))))
        for c in conversations
    ]
    # Sorting puts a prefix straight before a text that extends it.
    whole = {text: text for text in letters}
    for longer, text in pairwise(sorted(whole, reverse=True)):
        if longer.startswith(text):
            whole[text] = whole[longer]
    numbers: dict[tuple[str | None, str], int] = {}
    return [
        numbers.setdefault((c.customer, "" if c.customer else whole[text]), len(numbers))
        for c, text in zip(conversations, letters, strict=True)
    ]


def shared_widely(said: Iterable[tuple[int, Iterable[T]]]) -> set[T]:
    """Of what each customer's conversations had, the items that enough customers have in common."""
    customers: defaultdict[T, set[int]] = defaultdict(set)
    for customer, items in said:
        for item in items:
            if len(own := customers[item]) < MIN_CUSTOMERS:
                own.add(customer)
    return {item for item, own in customers.items() if len(own) >= MIN_CUSTOMERS}


def runs_of(frame: Words) -> Iterator[Words]:
    """Each run of three words, where a sentence's start and end count as words.

    A Chinese character counts for half a word, and one of another unspaced script for a quarter.
    """
    padded = ("<", *frame, ">")
    sizes = [0.5 if _HAN.match(w) else 0.25 if _UNSPACED.match(w) else 1 for w in padded]
    stop, size = 0, 0.0
    for first in range(len(padded)):
        while size < RUN_WORDS and stop < len(padded):
            size, stop = size + sizes[stop], stop + 1
        if size >= RUN_WORDS or not first:
            yield padded[first:stop]
        size -= sizes[first]


class CommonRuns:
    """The runs of words that enough customers were sent, in all and under each metadata value."""

    def __init__(
        self, sent: Iterable[tuple[int, Mapping[str, str], Words]], keys: set[str]
    ) -> None:
        self._runs = shared_widely(
            (customer, [(scope, run) for run in runs_of(frame) for scope in scopes])
            for customer, own, frame in sent
            for scopes in [[None, *((key, own.get(key, "")) for key in keys)]]
        )

    def has(self, frame: Words, scope: tuple[str, str] | None = None) -> bool:
        return all((scope, run) in self._runs for run in runs_of(frame))


def shared_metadata(
    sent_under: Iterable[Mapping[str, str]], is_shared: Callable[[str, str], bool]
) -> Metadata | None:
    """Of the values that a reply was sent under, those whose customers may all be sent it.

    None if some key has no such value: one brand's wording must not reach another's customers.
    """
    sent_under, metadata = list(sent_under), Metadata()
    for key in sorted({key for own in sent_under for key in own}):
        passing = sorted(v for v in {own.get(key, "") for own in sent_under} if is_shared(key, v))
        if not passing:
            return None
        if values := [value for value in passing if value]:
            metadata[key] = values if values[1:] else values[0]
    return metadata
