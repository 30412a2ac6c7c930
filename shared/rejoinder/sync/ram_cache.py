"""Unpacked clusters in RAM. The least recently used goes first."""

import threading
from collections.abc import Collection
from operator import attrgetter

from cachetools import LRUCache

from rejoinder.release.blobs import Blob
from rejoinder.release.cluster import Cluster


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

    def put(self, blob: Blob, cluster: Cluster) -> None:
        if cluster.nbytes <= self._clusters.maxsize:
            with self._lock:
                self._clusters[blob.sha256] = cluster

    def keep_only(self, blobs: Collection[Blob]) -> None:
        with self._lock:
            for name in set(self._clusters) - {blob.sha256 for blob in blobs}:
                del self._clusters[name]
