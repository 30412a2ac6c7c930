"""Finds the desk's own names, such as its brand and its products.

They have a capital, as a customer's name has, but they do not vary with the conversation.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from rejoinder.text.spans import Words, names_and_numbers, tokens_of, words_of
from rejoinder.text.typed_values import kind_of
from rejoinder_build.corpus import Conversation
from rejoinder_build.replies.privacy import MIN_CUSTOMERS, shared_widely
from rejoinder_build.vocabulary import given_names

# A desk's name owns several settings, in that few other names stand there, and it is mostly
# written in those.
_OWNED_SHARE = 0.7
_LEAST_OWNED_SETTINGS = 4
# A brand can also be a first name. It is taken for a brand if this share of customers were sent it.
_BRAND_SHARE = 0.2

Setting = tuple[str, str]  # the words on either side of a name


class _Name(NamedTuple):
    """One place where an agent wrote a name."""

    words: Words
    setting: Setting
    customer: int
    is_unprompted: bool  # neither the customer nor a look-up had brought it up


def desk_names(
    conversations: Sequence[Conversation], customers: Sequence[int], ordinary: Container[str]
) -> set[str]:
    """The words that agents write unprompted, in several settings where few other names stand."""
    names: list[_Name] = []
    for conversation, customer in zip(conversations, customers, strict=True):
        names += _names_in(conversation, customer, ordinary)
    unprompted = shared_widely((name.customer, name.words) for name in names if name.is_unprompted)
    customers_told: defaultdict[str, set[int]] = defaultdict(set)
    for name in names:
        for word in name.words:
            customers_told[word].add(name.customer)
    brand_customers = _BRAND_SHARE * len(set(customers))
    found = set()
    for word in _unvarying(names) & unprompted:
        if word not in given_names() or len(customers_told[word]) >= brand_customers:
            found.add(word)
    return found


def _unvarying(names: Sequence[_Name]) -> set[str]:
    totals = Counter(name.setting for name in names)
    counts: defaultdict[str, Counter[Setting]] = defaultdict(Counter)
    for name in names:
        # A rare setting has too few uses to show whether other names can stand in it.
        if totals[name.setting] >= MIN_CUSTOMERS:
            for word in set(name.words):
                counts[word][name.setting] += 1
    found = set()
    for word, by_setting in counts.items():
        in_owned_settings = []
        for setting, count in by_setting.items():
            if count >= _OWNED_SHARE * totals[setting]:
                in_owned_settings.append(count)
        is_mostly_there = sum(in_owned_settings) >= _OWNED_SHARE * by_setting.total()
        if is_mostly_there and len(in_owned_settings) >= _LEAST_OWNED_SETTINGS:
            found.add(word)
    return found


def _names_in(
    conversation: Conversation, customer: int, ordinary: Container[str]
) -> Iterator[_Name]:
    heard = set(words_of(" ".join(conversation.variables.values())))
    for turn in conversation.turns:
        if turn.role != "assistant":
            heard.update(words_of(turn.text))
            continue
        tokens = tokens_of(turn.text)
        padded = ("", *(token.word for token in tokens), "")
        for first, stop, shape in names_and_numbers(turn.text, tokens, ordinary):
            if kind_of(shape) == "name":
                words = padded[first + 1 : stop + 1]
                setting = padded[first], padded[stop + 1]
                yield _Name(words, setting, customer, heard.isdisjoint(words))
