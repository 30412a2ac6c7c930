"""A build under its live edits, and under edits that are not stored yet."""

from collections.abc import Mapping
from dataclasses import replace

from rejoinder.admin_api import First
from rejoinder.release.blobs import Blob
from rejoinder.release.manifest import Manifest
from rejoinder.release.overlay import Overlay
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.text.messages import Call, Turns
from rejoinder_server.edits import Edit
from rejoinder_server.overlays import OverlayMaker


class Trials:
    """Its methods block."""

    def __init__(self, maker: OverlayMaker) -> None:
        self.maker, self.build, self.respond = maker, maker.build, maker.build.respond
        self._layers: dict[Blob, Overlay] = {}
        self._live_firsts: tuple[str, dict[Turns, First | None]] = "", {}

    def live(self, manifest: Manifest) -> Index:
        known, read = self._layers, self.build.read
        layers = [known.get(blob) or Overlay.from_blob(read(blob)) for blob in manifest.overlay]
        self._layers = dict(zip(manifest.overlay, layers, strict=True))
        return self.build.index.edited(manifest, Overlay.layered(layers))

    def first(self, index: Index, call: Call) -> First | None:
        found = self.respond(index, Request.at(call)).suggestions
        return First(id=found[0].reply.id, text=found[0].reply.text) if found else None

    def first_as_live(self, live: Index, call: Call) -> First | None:
        """Remembered, since each preview asks the live release the same sample of calls."""
        release, known = self._live_firsts
        if release != live.release:
            known = {}
            self._live_firsts = live.release, known
        if call.turns not in known:
            known[call.turns] = self.first(live, call)
        return known[call.turns]

    def with_edits(self, index: Index, edits: Mapping[str, Edit]) -> Index:
        """As it would be if these were stored."""
        layer = Overlay.from_blob(self.maker.layer(edits.values()))
        return replace(index, overlay=Overlay.layered([index.overlay, layer]))
