"""A release folder answering in this process, as an edge with a warm cache would."""

from functools import cache, cached_property
from pathlib import Path

from rejoinder.cluster import Cluster
from rejoinder.engine import Engine, Plan, Suggestion
from rejoinder.folder import ReleaseFolder
from rejoinder.tracker import Turns


class LocalEdge:
    def __init__(self, release: Path, exhaustive: bool = False) -> None:
        folder = ReleaseFolder(release)
        self.engine = Engine.load(folder.manifest(), folder.read, exhaustive)
        blobs = self.engine.manifest.clusters()
        self.cluster = cache(lambda index: Cluster.from_blob(folder.read(blobs[index])))

    def respond(
        self, turns: Turns, top_k: int = 1, min_confidence: float | None = None
    ) -> tuple[Plan, list[Suggestion]]:
        plan = self.engine.plan(turns, min_confidence)
        clusters = [*map(self.cluster, plan.clusters)]
        clusters += map(self.cluster, self.engine.widen(plan, clusters))
        return plan, self.engine.finish(plan, clusters, top_k)

    @cached_property
    def whole_store(self) -> Cluster:
        """Every conversation reply, once."""
        clusters = map(self.cluster, range(len(self.engine.manifest.clusters())))
        return Cluster.union(filter(None, [self.engine.core, *clusters]))
