"""Learns which item of a list the agents' replies go by, where that is not the first.

Some lists are about one thing, such as a parcel's events or an order's lines. Their last item and
the first that has some status are tried. If one explains the replies clearly better than the first
item does, the list is read by that item alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer

from rejoinder.text.records import Fields, ListView, Result
from rejoinder.text.spans import words_of
from rejoinder_build.corpus import Conversation
from rejoinder_build.replies.privacy import shared_widely

_LEAST_RESULTS = 20
_MOST_RESULTS = 500  # read for each list
# A field is a status, and not a name or an id, if a few values cover nearly all of the items.
_MOST_STATES = 12
_LEAST_COVERED_SHARE = 0.9
_LEAST_LEAD = 0.1  # the further share of the replies' variance that a view must explain


class _Reported(NamedTuple):
    customer: int
    items: list[Fields]
    reply: str


def list_views(
    conversations: Sequence[Conversation], customers: Sequence[int]
) -> dict[str, ListView]:
    """The view of each list that has one, by the list's path."""
    by_path: defaultdict[str, list[_Reported]] = defaultdict(list)
    for customer, conversation in zip(customers, conversations, strict=True):
        for turn, reply in pairwise(conversation.turns):
            if (turn.role, reply.role) == ("tool", "assistant"):
                result = Result(turn.as_sent())
                for path in result.lists:
                    if len(by_path[path]) < _MOST_RESULTS:
                        by_path[path].append(_Reported(customer, result.items_at(path), reply.text))
    views = {}
    for path, reported in by_path.items():
        lead, view = max(_leads(reported), key=lambda pair: pair[0], default=(0, None))
        if view and lead >= _LEAST_LEAD:
            views[path] = view
    return views


def _leads(reported: Sequence[_Reported]) -> Iterator[tuple[float, ListView]]:
    """Each view, with how much more of the replies it explains than the first item does."""
    for key, values in _public_values(reported).items():
        having = [each for each in reported if key in each.items[0] and words_of(each.reply)]
        if len(having) < _LEAST_RESULTS or not _is_status(key, values, having):
            continue
        vectoriser = CountVectorizer(analyzer=words_of, binary=True)
        words = vectoriser.fit_transform(each.reply for each in having)
        by_first = _explained(words, [each.items[0][key] for each in having])
        views = [ListView(key)] + [ListView(key, value) for value in values]
        for view in views:
            states = [each.items[view.place_in(each.items)].get(key, "") for each in having]
            yield _explained(words, states) - by_first, view


def _public_values(reported: Sequence[_Reported]) -> dict[str, list[str]]:
    """By key, the values that many customers had. Only these may name a view on a device."""
    fields = []
    for each in reported:
        fields += [(each.customer, item.items()) for item in each.items]
    values_by_key = defaultdict(list)
    for key, value in sorted(shared_widely(fields)):
        values_by_key[key].append(value)
    return values_by_key


def _is_status(key: str, values: Sequence[str], reported: Sequence[_Reported]) -> bool:
    if len(values) > _MOST_STATES:
        return False
    items = chain.from_iterable(each.items for each in reported)
    return fmean(item.get(key) in values for item in items) >= _LEAST_COVERED_SHARE


def _explained(words: csr_matrix, states: Sequence[str]) -> float:
    """The adjusted R² of the replies' words, given the state that each reply followed."""
    count = len(states)
    names, classes = np.unique(states, return_inverse=True)

    def variation(rows: csr_matrix) -> float:
        return float(rows.sum() - np.square(rows.sum(axis=0)).sum() / rows.shape[0])

    total = variation(words)
    if not total or len(names) == count:
        return 0
    within = sum(variation(words[classes == number]) for number in range(len(names)))
    return 1 - within / (count - len(names)) / (total / (count - 1))
