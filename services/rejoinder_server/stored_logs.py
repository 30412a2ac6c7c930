"""Reading edit logs from the store, and recovering what a damaged one said."""

import asyncio
import json
from collections.abc import Mapping

from pydantic import TypeAdapter

from rejoinder.admin_api import StoredReply
from rejoinder.errors import ReleaseError
from rejoinder.release.blobs import Blob, Key, Sha256
from rejoinder.release.overlay import Overlay
from rejoinder.zstd import FRAME_HEADER, ZstdError
from rejoinder_server.blobs import Blobs
from rejoinder_server.catalogue import Catalogue
from rejoinder_server.edit_log import Layout, Log, Segment
from rejoinder_server.edits import Edit
from rejoinder_server.overlays import edits_behind
from rejoinder_server.pointer import Damaged, Pointer

_HASHES = TypeAdapter(list[Sha256])


class StoredLogs:
    """Keeps the last log in memory, and so reads only the segments that are new."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._segments: dict[str, Segment] = {}
        self._reading = asyncio.Lock()

    async def live(self, pointer: Pointer, catalogue: Catalogue) -> Log:
        async with self._reading:
            segments = [
                self._segments.get(sha256) or await self._read(sha256, catalogue)
                for sha256 in pointer.edits
            ]
            self._segments = dict(zip(pointer.edits, segments, strict=True))
        if pointer.format_version == 1:
            return Log(segments)
        return Log(segments, dict(zip(segments, pointer.current.overlay, strict=True)))

    def remember(self, log: Log) -> None:
        self._segments |= {segment.sha256: segment for segment in log.segments if segment.sha256}

    async def backup(self, sha256: str, catalogue: Catalogue, layout: Layout) -> Log:
        """A backup's edits.json lists its segments. In format 1 it holds the edits themselves."""
        try:
            data = await self._blobs.read(Key("private", sha256))
            hashes = _HASHES.validate_json(data) if data.lstrip().startswith(b"[") else [sha256]
            segments = [await self._read(each, catalogue) for each in hashes]
        except (Damaged, ValueError) as error:
            raise ReleaseError(f"private/{sha256} is not a whole edit log") from error
        return await asyncio.to_thread(laid_out, Log(segments), layout)

    async def mended(
        self, pointer: Pointer, catalogue: Catalogue, backup: Mapping[str, Edit]
    ) -> tuple[Log, list[str]]:
        """The live log, marked so that storing it repairs it, and what the owner should know."""
        segments, layers, notes = [], {}, []
        overlay = pointer.current.overlay
        for place, sha256 in enumerate(pointer.edits):
            shards = overlay if pointer.format_version == 1 else [overlay[place]]
            sound = [s for s in shards if await self._blobs.sound_size(Key("blobs", s.sha256))]
            known = self._segments.get(sha256)
            if await self._blobs.sound_size(Key("private", sha256)):
                segment = known or await self._read(sha256, catalogue)
                if sound and segment.sha256:
                    layers[segment] = sound[0]
            elif known:
                segment = Segment(known.edits.values())
            else:
                edits = edits_behind(await self._overlay(sound), catalogue, backup)
                segment = await asyncio.to_thread(Segment, edits)
                notes.append(
                    f"Part of the edit log was damaged. {len(segment.edits):,} edits were "
                    "recovered from the copy for edges, which lacks examples and corrections."
                    if sound == shards
                    else "Part of the edit log was lost, and so was its copy for edges."
                )
            segments.append(segment)
        return Log(segments, layers), notes

    async def _overlay(self, shards: list[Blob]) -> Overlay:
        keys = (Key("blobs", shard.sha256) for shard in shards)
        return await asyncio.to_thread(Overlay.from_shards, map(self._blobs.getter(), keys))

    async def _read(self, sha256: str, catalogue: Catalogue) -> Segment:
        data = await self._blobs.read(Key("private", sha256))
        try:
            if data.startswith(FRAME_HEADER):
                return await asyncio.to_thread(Segment.from_blob, data, sha256)
            return await asyncio.to_thread(_from_format_1, data, catalogue)
        except (ValueError, AttributeError, RecursionError, ZstdError) as error:
            raise ReleaseError(f"private/{sha256} is not an edit log") from error


def laid_out(log: Log, layout: Layout) -> Log:
    """A log of format 1 is one document of any size, which has to be cut into segments."""
    is_stored = all(segment.sha256 for segment in log.segments)
    return log if is_stored else Log.of(log.edits.values(), layout)


def _from_format_1(data: bytes, catalogue: Catalogue) -> Segment:
    # The hook lets other threads run while a long document is parsed.
    replies = map(StoredReply.model_validate, json.loads(data, object_hook=lambda o: o).values())
    return Segment(Edit.from_format_1(reply, catalogue.get(reply.id)) for reply in replies)
