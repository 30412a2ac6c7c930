"""Unpacked clusters in RAM. The least recently used goes first."""

import threading
from collections.abc import Collection
from operator import attrgetter

from cachetools import LRUCache

from rejoinder.release.blobs import Blob
from rejoinder.release.cluster import Cluster

# Unpacking takes this many times a blob's size: for the blob, its cluster and the work between.
_UNPACKING_FACTOR = 9
# No more of the budget is cleared for it, so that a small cache keeps a call's other cluster.
_MOST_CLEARED_SHARE = 0.125


class RamCache:
    """Safe to use from several threads."""

    def __init__(self, budget: float) -> None:
        self._clusters: LRUCache[str, Cluster] = LRUCache(budget, attrgetter("nbytes"))
        self._lock = threading.Lock()

    def __contains__(self, blob: Blob) -> bool:
        return blob.sha256 in self._clusters

    @property
    def nbytes(self) -> int:
        return int(self._clusters.currsize)

    def get(self, blob: Blob) -> Cluster | None:
        with self._lock:
            return self._clusters.get(blob.sha256)

    def load(self, blob: Blob, data: bytes) -> Cluster:
        """Room is made first, so that a full cache and the unpacking do not add up."""
        budget = self._clusters.maxsize
        room = min(_UNPACKING_FACTOR * blob.size, _MOST_CLEARED_SHARE * budget)
        with self._lock:
            while self.nbytes > budget - room:
                self._clusters.popitem()
        cluster = Cluster.from_blob(data)
        self.put(blob, cluster)
        return cluster

    def put(self, blob: Blob, cluster: Cluster) -> None:
        if cluster.nbytes <= self._clusters.maxsize:
            with self._lock:
                self._clusters[blob.sha256] = cluster

    def keep_only(self, blobs: Collection[Blob]) -> None:
        wanted = {blob.sha256 for blob in blobs}
        with self._lock:
            for name in set(self._clusters) - wanted:
                del self._clusters[name]
