"""What may reach a device: only wording that several customers were sent. See docs/privacy.md."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from rejoinder.text.normalising import normalise, words
from rejoinder_build.corpus import Conversation

MIN_CUSTOMERS = 5

_SHAPES = {
    "e-mail address": re.compile(
        r"\w@\w|\w ?(@|[(\[]at[)\]]) ?[\w-]+ ?([.。]|[(\[]?dot[)\]]?) ?[a-z]{2}"
        r"|\w at [\w-]+ dot [a-z]{2}"
    ),
    "card number": re.compile(r"\d([ .-]{0,3}\d){12}|[*x•]{4}[ -]?\d{4}"),
    "phone number": re.compile(r"\d([ ./()‐-―-]{0,3}\d){6}|\b1-8\d\d-[a-z\d-]{7}"),
}
# Runs of digits that would otherwise pass for phone numbers.
_DATE_OR_HOURS = re.compile(
    r"(?<![\d./-])((19|20)\d\d[./-][01]?\d[./-][0-3]?\d|[0-3]?\d[./-][0-3]?\d[./-](19|20)\d\d"
    r"|[0-2]?\d[.:][0-5]\d ?[-–] ?[0-2]?\d[.:][0-5]\d)(?![ ./-]?\d)"
)
_SPELT_DIGIT = re.compile(
    r"\b(?:zero|oh|one|two|three|four|five|six|seven|eight|nine)\b,?|[〇零一幺二三四五六七八九]"
)


def contact_detail(text: str) -> str | None:
    """The kind of contact or card detail that this has. No frequency makes one safe."""
    in_digits = _DATE_OR_HOURS.sub("date", _SPELT_DIGIT.sub("0", normalise(text)))
    return next((shape for shape, pattern in _SHAPES.items() if pattern.search(in_digits)), None)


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


def shared_widely(said: Iterable[tuple[int, Iterable[str]]]) -> set[str]:
    """Of what each customer's conversations had, the items that enough customers have in common."""
    customers: defaultdict[str, set[int]] = defaultdict(set)
    for customer, items in said:
        for item in items:
            if len(own := customers[item]) < MIN_CUSTOMERS:
                own.add(customer)
    return {item for item, own in customers.items() if len(own) >= MIN_CUSTOMERS}


def shared_metadata(
    uses: Sequence[tuple[int, dict[str, str]]], least: int
) -> dict[str, str | list[str]] | None:
    """The metadata values under each of which `least` customers were sent a reply.

    None if some key has no such value: one brand's wording must not reach another's customers.
    """
    metadata: dict[str, str | list[str]] = {}
    for key in sorted({key for _, own in uses for key in own}):
        customers: defaultdict[str, set[int]] = defaultdict(set)
        for customer, own in uses:
            customers[own.get(key, "")].add(customer)
        passing = sorted(value for value, each in customers.items() if len(each) >= least)
        if not passing:
            return None
        if values := [value for value in passing if value]:
            metadata[key] = values if values[1:] else values[0]
    return metadata if len({customer for customer, _ in uses}) >= least else None
