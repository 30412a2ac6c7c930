"""Tells which of the ids that an app reports are the ids of replies.

An app may put anything where an id belongs, and text must not leave the device.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rejoinder.release.cluster import Cluster
from rejoinder.release.usage import Counts
from rejoinder.retrieval.index import Index

_OFFERS_REMEMBERED = 20_000  # at least, and twice as many at most
_HASHED_ID = re.compile("[0-9a-f]{16}")  # as `reply_id` makes one from a reply's text


class SortedCounts(NamedTuple):
    known: Counts
    doubtful: Counts  # their ids look like a reply's, and may be in a cluster that the edge lacks


class KnownIds:
    """An edge holds only some clusters, so it also goes by what it has offered."""

    def __init__(self) -> None:
        self._offered: set[str] = set()
        self._offered_earlier: set[str] = set()
        self._in_last_build: set[str] = set()
        self._by_cluster: WeakKeyDictionary[Cluster, frozenset[str]] = WeakKeyDictionary()

    def note_offered(self, reply_id: str) -> None:
        if len(self._offered) >= _OFFERS_REMEMBERED:
            self._offered_earlier = self._offered
            self._offered = set()
        self._offered.add(reply_id)

    def note_replaced(self, index: Index) -> None:
        """Remembers the ids that the owner chose in a build that the edge is leaving.

        Reports of its replies are still to come, and a rollback may bring it back.
        """
        chosen_ids = set()
        for cluster in _pinned_clusters(index):
            for reply in cluster.replies():
                if not _HASHED_ID.fullmatch(reply.id):
                    chosen_ids.add(reply.id)
        self._in_last_build = chosen_ids

    def sort(self, index: Index, counts: Counts) -> SortedCounts:
        """Drops any id that could not be a reply's."""
        known: Counts = {}
        doubtful: Counts = {}
        for reply_id, usage in counts.items():
            if self._is_known(index, reply_id):
                known[reply_id] = usage
            elif _HASHED_ID.fullmatch(reply_id):
                doubtful[reply_id] = usage
        return SortedCounts(known, doubtful)

    def _is_known(self, index: Index, reply_id: str) -> bool:
        for ids in (self._offered, self._offered_earlier, self._in_last_build):
            if reply_id in ids:
                return True
        return any(reply_id in self._ids_in(cluster) for cluster in _pinned_clusters(index))

    def _ids_in(self, cluster: Cluster) -> frozenset[str]:
        if cluster not in self._by_cluster:
            self._by_cluster[cluster] = frozenset(reply.id for reply in cluster.replies())
        return self._by_cluster[cluster]


def _pinned_clusters(index: Index) -> Iterator[Cluster]:
    yield index.answers
    yield index.overlay.answers
    yield index.overlay.replies
    if index.conversations:
        yield index.conversations.core
        if sentences := index.conversations.sentences:
            yield sentences.model.replies
