"""What an edge keeps on disk in order to start with no network."""

import logging
import math
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from rejoinder.release.blobs import Frozen
from rejoinder.release.manifest import Manifest
from rejoinder.sync.disk_cache import DiskCache, delete_file, disk_problem, write_file

log = logging.getLogger(__name__)


class _Saved(Frozen):
    format_version: Literal[1, 2] = 2
    manifest: Manifest | None = None
    # Kept apart from the manifest: a removal holds even if its release never loads.
    removed: dict[str, int] = Field(default={})

    @field_validator("removed", mode="before")
    @classmethod
    def _format_1_has_no_times(cls, removed: Any) -> Any:
        return dict.fromkeys(map(str, removed), 0) if isinstance(removed, list) else removed


class OfflineCopy:
    """`save` brings the disk as close to `manifest` and `removed` as it will go."""

    def __init__(self, folder: Path) -> None:
        self.blobs = DiskCache(folder / "pinned", math.inf, spare=math.inf)
        self._file = folder / "saved.json"
        self._on_disk = _read(self._file)
        self._problem: str | None = None
        self.manifest, self.removed = self._on_disk.manifest, self._on_disk.removed

    @property
    def problem(self) -> str | None:
        return self._problem or self.blobs.problem

    def save(self) -> None:
        self.blobs.flush()
        # The disk must never name a release whose blobs it lacks.
        manifest = self._on_disk.manifest if self.blobs.problem else self.manifest
        state = _Saved(manifest=manifest, removed=self.removed)
        try:
            write_file(self._file, state.model_dump_json().encode())
            self._on_disk, self._problem = state, None
        except OSError as error:
            self._problem = disk_problem(error, self.problem)
            if state.removed.keys() - self._on_disk.removed.keys():
                delete_file(self._file)  # better not to start offline than to offer a removed reply

    def drop_unused(self) -> None:
        manifests = filter(None, [self.manifest, self._on_disk.manifest])
        self.blobs.keep_only([blob for manifest in manifests for blob in manifest.blobs()])


def _read(file: Path) -> _Saved:
    try:
        return _Saved.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return _Saved()
    except (OSError, ValidationError):
        log.warning("ignoring %s, which cannot be read", file)
        return _Saved()
