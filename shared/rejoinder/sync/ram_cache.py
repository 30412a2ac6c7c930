"""Unpacked clusters in RAM. The least recently used goes first."""

import threading
from collections.abc import Collection
from operator import attrgetter

from cachetools import LRUCache

from rejoinder.release.blobs import Blob
from rejoinder.release.cluster import Cluster

# Times a blob's size: the blob, its cluster, and what it takes to make one from the other.
_UNPACKING = 9
_MOST_CLEARED = 0.125  # of the budget, so that a small cache keeps a conversation's other cluster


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
        with self._lock:
            while self.nbytes > budget - min(_UNPACKING * blob.size, _MOST_CLEARED * budget):
                self._clusters.popitem()
        cluster = Cluster.from_blob(data)
        self.put(blob, cluster)
        return cluster

    def put(self, blob: Blob, cluster: Cluster) -> None:
        if cluster.nbytes <= self._clusters.maxsize:
            with self._lock:
                self._clusters[blob.sha256] = cluster

    def keep_only(self, blobs: Collection[Blob]) -> None:
        with self._lock:
            for name in set(self._clusters) - {blob.sha256 for blob in blobs}:
                del self._clusters[name]
