"""Reads the edit logs that earlier versions stored. `rejoinder.older` converts all else.

Format 1 keeps all edits in one JSON document of whole replies, and its overlay's layers do not
correspond to segments. The document is cut into segments as it is read, and the next change to the
store writes those.

The layers of formats 3 and 4 may hold a corrected conversation's private values. They are made
again when a server starts, or by the publish that repairs a damaged store.
"""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import replace

from rejoinder.admin_api.replies import ReplyInfo
from rejoinder.older.blobs import has_unscreened_corrections
from rejoinder.older.stores import segments_listed_in
from rejoinder.release.blobs import Key
from rejoinder.release.catalogue import Entry
from rejoinder.zstd import FRAME_HEADER
from rejoinder_server.blobs import Blobs
from rejoinder_server.catalogue import Catalogue
from rejoinder_server.catalogues import Catalogues
from rejoinder_server.edit_log import Log, Segment, reading_log
from rejoinder_server.edits import Edit
from rejoinder_server.pointer import Damaged, Pointer
from rejoinder_server.stored_logs import StoredLogs


class UpgradingLogs(StoredLogs):
    """Gives the edit log of a store of any format in today's form."""

    def __init__(self, blobs: Blobs, catalogues: Catalogues) -> None:
        super().__init__(blobs)
        self._catalogues = catalogues
        self._documents: dict[str, Log] = {}  # the last one that was read, by its hash

    async def live(self, pointer: Pointer) -> Log:
        if pointer.format_version == 1:
            return await self._document(pointer, await self._catalogues.of(pointer.current))
        self._documents = {}
        return await super().live(pointer)

    async def mended(
        self, pointer: Pointer, catalogue: Catalogue, backup: Mapping[str, Edit]
    ) -> tuple[Log, list[str]]:
        if pointer.format_version != 1:
            log, notes = await super().mended(pointer, catalogue, backup)
            return log.without_layers(await self.outdated(log)), notes
        try:
            return await self._document(pointer, catalogue), []
        except Damaged:
            segment, note = await self._recovered(pointer.current.overlay, catalogue, backup)
            return await asyncio.to_thread(Log.of, segment.edits.values()), [note]

    async def outdated(self, log: Log) -> list[Segment]:
        """The segments whose layers have to be made again."""
        found = []
        for segment, layer in log.layers.items():
            if any(edit.corrections for edit in segment.edits.values()):
                data = await self._blobs.read(Key("blobs", layer.sha256))
                if has_unscreened_corrections(data):
                    found.append(segment)
        return found

    async def _document(self, pointer: Pointer, catalogue: Catalogue) -> Log:
        [sha256] = pointer.edits
        async with self._reading:
            if sha256 not in self._documents:
                data = await self._blobs.read(Key("private", sha256))
                with reading_log(f"private/{sha256}"):
                    log = await asyncio.to_thread(_read_document, data, catalogue)
                self._documents = {sha256: log}
            return self._documents[sha256]


def read_backup(
    edits_file: bytes, get: Callable[[Key], bytes], catalogue: Callable[[], Catalogue]
) -> Log:
    """The edit log of a backup of any format, from its edits.json."""
    if edits_file.lstrip().startswith(b"{"):
        return _read_document(edits_file, catalogue())
    segments = []
    for sha256 in segments_listed_in(edits_file):
        data = get(Key("private", sha256))
        if not data.startswith(FRAME_HEADER):  # pulled from a store that was still of format 1
            return _read_document(data, catalogue())
        segments.append(Segment.from_blob(data, sha256))
    return Log(segments)


def _read_document(data: bytes, catalogue: Catalogue) -> Log:
    # The hook lets other threads run while a long document is parsed.
    document = json.loads(data, object_hook=lambda value: value)
    edits = []
    for stored in document.values():
        reply = ReplyInfo.model_validate(stored)
        edits.append(_edit_behind(reply, catalogue.get(reply.id)))
    return Log.of(edits)


def _edit_behind(reply: ReplyInfo, entry: Entry | None) -> Edit:
    """The document has each edited reply whole, as it stood under the live build."""
    edit = Edit(reply.id, examples=tuple(reply.examples), removed=reply.removed)
    if reply.file is None:
        return replace(edit, text=reply.text, metadata=reply.metadata or None)
    metadata = entry.metadata if entry else reply.metadata
    source_text = reply.source_text or reply.text
    # Format 1 went on offering a reply that had examples after its source had dropped it.
    has_own_text = reply.source_text is not None or (reply.examples and entry is None)
    return replace(
        edit,
        text=reply.text if has_own_text else None,
        metadata=None if reply.metadata == metadata else reply.metadata,
        source=Entry(reply.id, source_text, metadata, reply.file, reply.line or 0),
    )
