"""Reads the edit log from the store, and recovers what a damaged one said."""

import asyncio
from collections.abc import Mapping, Sequence

from rejoinder.release.blobs import Blob, Key
from rejoinder.release.overlay import Overlay
from rejoinder_server.blobs import Blobs
from rejoinder_server.catalogue import Catalogue
from rejoinder_server.edit_log import Log, Segment, reading_log
from rejoinder_server.edits import Edit
from rejoinder_server.overlays import edits_behind
from rejoinder_server.pointer import Pointer


class StoredLogs:
    """Keeps the last log in memory, and so reads only the segments that are new."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._segments: dict[str, Segment] = {}
        self._reading = asyncio.Lock()

    async def live(self, pointer: Pointer) -> Log:
        async with self._reading:
            segments = [await self._segment(sha256) for sha256 in pointer.edits]
            self._segments = dict(zip(pointer.edits, segments, strict=True))
        return Log(segments, dict(zip(segments, pointer.current.overlay, strict=True)))

    def remember(self, log: Log) -> None:
        self._segments |= {segment.sha256: segment for segment in log.segments if segment.sha256}

    async def mended(
        self, pointer: Pointer, catalogue: Catalogue, backup: Mapping[str, Edit]
    ) -> tuple[Log, list[str]]:
        """The live log, and what the owner should know about any damage to it.

        Damaged segments and layers count as not yet stored, so committing the log repairs them. A
        lost segment comes from this server's memory, or else from its layer and the backup.
        """
        segments = []
        layers = {}
        notes = []
        for sha256, layer in zip(pointer.edits, pointer.current.overlay, strict=True):
            if await self._blobs.is_sound(Key("private", sha256)):
                segment = await self._segment(sha256)
                if await self._blobs.is_sound(Key("blobs", layer.sha256)):
                    layers[segment] = layer
            elif remembered := self._segments.get(sha256):
                segment = Segment(remembered.edits.values())
            else:
                segment, note = await self._recovered([layer], catalogue, backup)
                notes.append(note)
            if segment.edits:
                segments.append(segment)
        return Log(segments, layers), notes

    async def _recovered(
        self, layers: Sequence[Blob], catalogue: Catalogue, backup: Mapping[str, Edit]
    ) -> tuple[Segment, str]:
        """The edits that these layers were made from, and a note on what is lost."""
        keys = [Key("blobs", layer.sha256) for layer in layers]
        sound = [key for key in keys if await self._blobs.is_sound(key)]
        blobs = [await self._blobs.read(key) for key in sound]
        overlay = await asyncio.to_thread(Overlay.from_shards, blobs)
        segment = await asyncio.to_thread(Segment, edits_behind(overlay, catalogue, backup))
        if sound != keys:
            return segment, "Part of the edit log was lost, and so was its copy for edges."
        note = (
            f"Part of the edit log was damaged. {len(segment.edits):,} edits were "
            "recovered from the copy for edges, which lacks examples and corrections."
        )
        return segment, note

    async def _segment(self, sha256: str) -> Segment:
        if remembered := self._segments.get(sha256):
            return remembered
        data = await self._blobs.read(Key("private", sha256))
        with reading_log(f"private/{sha256}"):
            return await asyncio.to_thread(Segment.from_blob, data, sha256)
