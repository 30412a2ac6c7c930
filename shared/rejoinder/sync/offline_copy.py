"""What an edge keeps on disk in order to start with no network."""

import logging
import math
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from rejoinder.release.blobs import Frozen
from rejoinder.release.manifest import Manifest
from rejoinder.sync.disk_cache import DiskCache, disk_problem
from rejoinder.sync.host import Folder

log = logging.getLogger(__name__)

_FILE = "saved.json"


class _SavedRelease(Frozen):
    format_version: Literal[1, 2] = 2
    manifest: Manifest | None = None
    # When each reply was removed. It is kept apart from the manifest, because a removal holds even
    # if its release never loads.
    removed: dict[str, int] = Field(default={})

    @field_validator("removed", mode="before")
    @classmethod
    def _format_1_has_no_times(cls, removed: Any) -> Any:
        return dict.fromkeys(map(str, removed), 0) if isinstance(removed, list) else removed


class OfflineCopy:
    """Set `manifest` and `removed`, and then `save` writes as much of them as the disk allows."""

    def __init__(self, folder: Folder, pinned: Folder) -> None:
        self.blobs = DiskCache(pinned, math.inf, spare=math.inf)
        self.manifest: Manifest | None = None
        self.removed: dict[str, int] = {}
        self._folder = folder
        self._on_disk = _SavedRelease()
        self._problem: str | None = None

    async def open(self) -> None:
        await self.blobs.open()
        self._on_disk = await _read(self._folder)
        self.manifest = self._on_disk.manifest
        self.removed = self._on_disk.removed

    @property
    def problem(self) -> str | None:
        return self._problem or self.blobs.problem

    async def save(self) -> None:
        await self.blobs.flush()
        # The disk must never name a release whose blobs it lacks.
        manifest = self._on_disk.manifest if self.blobs.problem else self.manifest
        state = _SavedRelease(manifest=manifest, removed=self.removed)
        try:
            await self._write(state)
            self._on_disk = state
            self._problem = None
        except OSError as error:
            self._problem = disk_problem(error, self.problem)
            unsaved_removals = state.removed.keys() - self._on_disk.removed.keys()
            if unsaved_removals:
                await self.discard_saved_release()

    @property
    def is_behind(self) -> bool:
        """Whether a restart would serve an earlier release."""
        return self._on_disk.manifest not in (None, self.manifest)

    async def discard_saved_release(self) -> None:
        """It is better not to start offline than to offer what the owner has taken back."""
        self._on_disk = _SavedRelease()
        with suppress(OSError):
            await self._folder.delete(_FILE)  # a full disk allows this, and it makes room
            await self._write(_SavedRelease(removed=self.removed))

    async def drop_unused(self) -> None:
        used = []
        for manifest in (self.manifest, self._on_disk.manifest):
            if manifest:
                used += manifest.blobs()
        await self.blobs.keep_only(used)

    async def _write(self, state: _SavedRelease) -> None:
        await self._folder.write(_FILE, state.model_dump_json().encode())


async def _read(folder: Folder) -> _SavedRelease:
    try:
        return _SavedRelease.model_validate_json(await folder.read(_FILE))
    except FileNotFoundError:
        return _SavedRelease()
    except (OSError, ValidationError):
        log.warning("ignoring %s, which cannot be read", _FILE)
        return _SavedRelease()
