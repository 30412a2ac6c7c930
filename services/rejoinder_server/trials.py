"""A build under its live edits, and under edits that are not stored yet."""

from collections.abc import Mapping
from dataclasses import replace

from rejoinder.admin_api.changes import First
from rejoinder.release.blobs import Blob
from rejoinder.release.manifest import Manifest
from rejoinder.release.overlay import Overlay
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.text.messages import Call, Turns
from rejoinder_server.blobs import Blobs
from rejoinder_server.builds import Build
from rejoinder_server.catalogues import Catalogues
from rejoinder_server.edits import Edit
from rejoinder_server.overlays import OverlayMaker


class Trials:
    """Puts calls to one build under any edits. Its methods block."""

    def __init__(self, maker: OverlayMaker) -> None:
        self.maker = maker
        self.build = maker.build
        self.respond = maker.build.respond
        self._layers: dict[Blob, Overlay] = {}
        self._live_firsts: dict[str, dict[Turns, First | None]] = {}  # of one release, by its id

    def live(self, manifest: Manifest) -> Index:
        """The build under the edits that `manifest` names. Only new layers are read."""
        layers = [self._layer(blob) for blob in manifest.overlay]
        self._layers = dict(zip(manifest.overlay, layers, strict=True))
        return self.build.index.edited(manifest, Overlay.layered(layers))

    def first(self, index: Index, call: Call) -> First | None:
        found = self.respond(index, Request.at(call)).suggestions
        return First(id=found[0].reply.id, text=found[0].reply.text) if found else None

    def first_as_live(self, live: Index, call: Call) -> First | None:
        """Remembers its answers, since each preview puts the same calls to the live release."""
        known = self._live_firsts.get(live.release, {})
        self._live_firsts = {live.release: known}
        if call.turns not in known:
            known[call.turns] = self.first(live, call)
        return known[call.turns]

    def with_edits(self, index: Index, edits: Mapping[str, Edit]) -> Index:
        """The index as it would be if these edits were stored."""
        layer = Overlay.from_blob(self.maker.layer(edits.values()))
        return replace(index, overlay=Overlay.layered([index.overlay, layer]))

    def _layer(self, blob: Blob) -> Overlay:
        return self._layers.get(blob) or Overlay.from_blob(self.build.read(blob))


class LoadedBuilds:
    """Keeps a build's models in memory for as long as it is live, or on its way to that."""

    def __init__(self, blobs: Blobs, catalogues: Catalogues) -> None:
        self._blobs = blobs
        self._catalogues = catalogues
        self._by_id: dict[str, Trials] = {}

    async def of(self, manifest: Manifest) -> Trials:
        catalogue = await self._catalogues.of(manifest)
        build_id = manifest.build_id()
        if build_id not in self._by_id:
            build = Build(manifest, catalogue, self._blobs.getter())
            self._by_id[build_id] = Trials(OverlayMaker(build))
        return self._by_id[build_id]

    def keep_only(self, live: Manifest) -> None:
        build_id = live.build_id()
        self._by_id = {key: trials for key, trials in self._by_id.items() if key == build_id}
