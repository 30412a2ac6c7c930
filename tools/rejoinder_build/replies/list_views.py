"""Learns which item of a list the agents' replies go by, where that is not the first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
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
_MOST_RESULTS = 500  # for each list. More would say no more
# A field is a status if a few values cover this share of the items. A name is none.
_MOST_STATES = 12
_LISTED = 0.9
_LEAD = 0.1  # the further share of the replies' variance that a view must explain


class _Reported(NamedTuple):
    customer: int
    items: list[Fields]
    reply: str


def list_views(
    conversations: Sequence[Conversation], customers: Sequence[int]
) -> dict[str, ListView]:
    """By each list's path."""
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
        if view and lead >= _LEAD:
            views[path] = view
    return views


def _leads(reported: Sequence[_Reported]) -> Iterator[tuple[float, ListView]]:
    """Each view, with how much more of the replies it explains than the first item does."""
    # Devices get a view's key and value, so these must be ones that many customers had.
    public = shared_widely(
        (each.customer, [field for item in each.items for field in item.items()])
        for each in reported
    )
    values_by_key = defaultdict(list)
    for key, value in sorted(public):
        values_by_key[key].append(value)
    for key, values in values_by_key.items():
        having = [each for each in reported if key in each.items[0] and words_of(each.reply)]
        is_listed = [item.get(key) in values for each in having for item in each.items]
        if len(having) < _LEAST_RESULTS or len(values) > _MOST_STATES or fmean(is_listed) < _LISTED:
            continue
        vectoriser = CountVectorizer(analyzer=words_of, binary=True)
        words = vectoriser.fit_transform(each.reply for each in having)
        by_first = _explained(words, [each.items[0][key] for each in having])
        for view in (ListView(key), *(ListView(key, value) for value in values)):
            chosen = (each.items[view.place_in(each.items)] for each in having)
            yield _explained(words, [item.get(key, "") for item in chosen]) - by_first, view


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
