"""The live release, answering on the server as an edge would, so that the owner can try it."""

from collections.abc import Mapping
from dataclasses import replace

from cachetools import LRUCache, cached

from rejoinder.loading import ReadBlob, load_index
from rejoinder.release.blobs import Blob
from rejoinder.release.cluster import Cluster
from rejoinder.release.manifest import Manifest
from rejoinder.release.overlay import Overlay
from rejoinder.retrieval.call import Outcome, Request
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.pipeline import advance, respond
from rejoinder.retrieval.plugins import Route
from rejoinder_server.catalogues import Catalogue
from rejoinder_server.edits import Edit
from rejoinder_server.overlays import OverlayMaker

_KEPT_CLUSTERS = 32


class Trials:
    """Of one build. Its methods block, and must be called one at a time."""

    def __init__(self, manifest: Manifest, catalogue: Catalogue, read: ReadBlob) -> None:
        self.build_id = manifest.build_id()
        self._read = read
        self._built = load_index(manifest.model_copy(update={"overlay": []}), read)
        self._maker = OverlayMaker(manifest, catalogue, read)
        self._layers: dict[Blob, Overlay] = {}
        self._cluster = cached(LRUCache(_KEPT_CLUSTERS))(self._load_cluster)

    def live(self, manifest: Manifest) -> Index:
        """The build under the manifest's edits."""
        self._layers = {
            blob: self._layers.get(blob) or Overlay.from_blob(self._read(blob))
            for blob in manifest.overlay
        }
        layers = [self._layers[blob] for blob in manifest.overlay]
        return self._built.edited(manifest, Overlay.layered(layers))

    def with_edits(self, index: Index, edits: Mapping[str, Edit]) -> Index:
        """As it would be if these were stored."""
        layer = Overlay.from_blob(self._maker.layer(edits.values()))
        return replace(index, overlay=Overlay.layered([*self._layers.values(), layer]))

    def respond(self, index: Index, request: Request) -> Outcome:
        call = respond(index, request)
        step = advance(call)
        while isinstance(step, Route):
            step = advance(call, [*map(self._cluster, step.clusters)])
        return step

    def _load_cluster(self, number: int) -> Cluster:
        return Cluster.from_blob(self._read(self._built.manifest.clusters()[number]))
