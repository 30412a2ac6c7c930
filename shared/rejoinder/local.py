"""A release folder answering in this process, as an edge with a warm cache would."""

from functools import cache
from pathlib import Path

from rejoinder.lazy import cached_property
from rejoinder.loading import load_index
from rejoinder.release.cluster import Cluster
from rejoinder.release.folder import ReleaseFolder
from rejoinder.retrieval.call import Outcome, Request
from rejoinder.retrieval.pipeline import answer


class LocalRelease:
    def __init__(self, release: Path, exhaustive: bool = False) -> None:
        folder = ReleaseFolder(release)
        self.index = load_index(folder.manifest(), folder.read, exhaustive)
        blobs = self.index.manifest.clusters()

        # Not a method: its cache would make a cycle, which only the collector could free.
        @cache
        def cluster(number: int) -> Cluster:
            return Cluster.from_blob(folder.read(blobs[number]))

        self.cluster = cluster

    def respond(self, request: Request) -> Outcome:
        return answer(self.index, request, self.cluster)

    def trace(self, request: Request) -> tuple[Outcome, list[int]]:
        """A call's outcome, and the clusters that it needed."""
        needed: list[int] = []

        def noted(number: int) -> Cluster:
            needed.append(number)
            return self.cluster(number)

        return answer(self.index, request, noted), needed

    @cached_property
    def whole_store(self) -> Cluster:
        """Every conversation reply, once."""
        clusters = []
        if store := self.index.conversations:
            clusters.append(store.core)
            if store.sentences:
                clusters.append(store.sentences.model.as_cluster())
            clusters += [self.cluster(number) for number in range(len(store.manifest.clusters))]
        return Cluster.union(cluster for cluster in clusters if len(cluster))
