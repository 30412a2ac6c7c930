"""`draft` and `filter` for whole clusters at once, since they can rule out thousands of rows.

This only spares work: a row that it keeps is still checked by itself, when its turn comes.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from rejoinder.release.cluster import Cluster
from rejoinder.text.normalising import normalise, reply_id

T = TypeVar("T")
Metadata = Mapping[str, Any]
Mask = NDArray[np.bool_]

_HEAD_BYTES = 32


def begun_rows(cluster: Cluster, tails: Collection[str], edited: Collection[str]) -> Mask:
    """The rows that may start with one of a draft's `tails`."""
    heads, has_braces = _heads(cluster)
    possible = has_braces.copy()
    for tail in tails:
        possible |= np.char.startswith(heads, tail.rstrip().encode()[:_HEAD_BYTES])
    return _or_edited(cluster, possible, edited)


def passing_rows(
    cluster: Cluster, passes: Callable[[Metadata], bool], edited: Collection[str]
) -> Mask:
    distinct, numbers = _metadata(cluster)
    verdicts = np.array([passes(metadata) for metadata in distinct])
    return _or_edited(cluster, verdicts[numbers], edited)


def _or_edited(cluster: Cluster, possible: Mask, edited: Collection[str]) -> Mask:
    """An edited reply is no longer what its row says, so it stays."""
    if not edited:
        return possible
    return possible | np.isin(_ids(cluster), [hash(key) for key in edited])


def _column(make: Callable[[list[Any]], T]) -> Callable[[Cluster], T]:
    """Caches what `make` gives for a cluster's rows, for as long as the cluster lives."""
    made: WeakKeyDictionary[Cluster, T] = WeakKeyDictionary()

    def of(cluster: Cluster) -> T:
        if cluster not in made:
            made[cluster] = make([_in_full(row) for row in cluster.raw_rows()])
        return made[cluster]

    return of


def _in_full(row: Any) -> Any:
    """An id, a text and metadata, for a row that may be stored as its text alone."""
    return ("", row, {}) if isinstance(row, str) else row


@_column
def _heads(rows: list[Any]) -> tuple[NDArray[np.bytes_], Mask]:
    heads = [normalise(row[1][: 2 * _HEAD_BYTES]).encode() for row in rows]
    return np.array(heads, f"S{_HEAD_BYTES}"), np.array([b"{" in head for head in heads])


@_column
def _metadata(rows: list[Any]) -> tuple[list[Metadata], NDArray[np.int64]]:
    """Each distinct set of metadata, and which of them each row has."""
    seen: dict[bytes, int] = {}
    numbers = np.array([seen.setdefault(to_json(row[2]), len(seen)) for row in rows])
    _, firsts = np.unique(numbers, return_index=True)
    return [rows[first][2] for first in firsts], numbers


@_column
def _ids(rows: list[Any]) -> NDArray[np.int64]:
    return np.array([hash(row[0] or reply_id(row[1])) for row in rows])
