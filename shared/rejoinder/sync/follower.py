"""Keeps the edge on the server's live release, and on the last good one when it cannot."""

import asyncio
import logging
import math
import random
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from rejoinder.errors import RejoinderError, UnavailableError
from rejoinder.loading import load_index
from rejoinder.release.blobs import Blob, Frozen
from rejoinder.release.folder import write_atomically
from rejoinder.release.manifest import Manifest
from rejoinder.release.overlay import Overlay
from rejoinder.retrieval.index import Index
from rejoinder.sync.backoff import pauses
from rejoinder.sync.cluster_cache import ClusterCache
from rejoinder.sync.disk_cache import DiskCache, surviving_disk_errors
from rejoinder.sync.settings import Settings
from rejoinder.sync.upstream import Upstream

log = logging.getLogger(__name__)


class Saved(Frozen):
    """What an edge needs to start offline, besides its pinned blobs."""

    format_version: Literal[1] = 1
    manifest: Manifest | None = None
    # Kept apart from the manifest: a removal holds even if its release never loads.
    removed: frozenset[str] = frozenset()


class Follower:
    def __init__(self, settings: Settings, upstream: Upstream, clusters: ClusterCache) -> None:
        self.index: Index | None = None
        self.problem: str | None = "the first release is still being downloaded"
        self._settings = settings
        self._upstream = upstream
        self._clusters = clusters
        self._loop: asyncio.AbstractEventLoop
        self._pinned = DiskCache(settings.cache_dir / "pinned", math.inf)
        self._unsaved: set[Blob] = set()
        self._file = settings.cache_dir / "saved.json"
        self._saved = _read(self._file)
        self._prefetched: str | None = None

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        if manifest := self._saved.manifest:
            await self._attempt(lambda: self._resume(manifest))
        waits = pauses()
        while True:
            failure = await self._attempt(self._poll)
            # Jitter only ever shortens the interval, so that an edit arrives within one.
            wait = self._settings.poll_seconds * random.uniform(0.8, 1)
            if failure is None:
                waits = pauses()
            elif self.index is None or isinstance(failure, UnavailableError):
                wait = min(wait, next(waits))
            await asyncio.sleep(wait)

    async def _attempt(self, step: Callable[[], Awaitable[None]]) -> Exception | None:
        try:
            await step()
        except Exception as error:  # whatever a release does to a library, the old one serves on
            problem = str(error) if isinstance(error, RejoinderError) else f"bad release: {error!r}"
            if problem != self.problem:
                keeping = f"; keeping release {self.index.release}" if self.index else ""
                log.warning("cannot sync: %s%s", problem, keeping)
            self.problem = problem
            return error
        self.problem = None
        return None

    async def _resume(self, manifest: Manifest) -> None:
        overlay = await asyncio.to_thread(Overlay.from_shards, map(self._blob, manifest.overlay))
        self.index = await asyncio.to_thread(self._load, manifest, overlay)
        log.info("serving release %s from disk", self.index.release)

    async def _poll(self) -> None:
        manifest = await self._upstream.manifest(self.index.release if self.index else None)
        if manifest is not None:
            await self._adopt(manifest)
        elif self.index:
            await self._prefetch(self.index.manifest)

    async def _adopt(self, manifest: Manifest) -> None:
        overlay = await asyncio.to_thread(Overlay.from_shards, map(self._blob, manifest.overlay))
        removed = (self._saved.removed - overlay.restored) | overlay.removed
        if removed != self._saved.removed:
            if self.index:
                self.index = self.index.without(removed)
            await asyncio.to_thread(self._save, self._saved.manifest, removed)
        index = await asyncio.to_thread(self._load, manifest, overlay)
        try:
            await self._prefetch(manifest)  # first, so that a ready edge is one that can go offline
        finally:
            if self._unsaved.isdisjoint(manifest.blobs()):
                await asyncio.to_thread(self._save, manifest, removed)
                await asyncio.to_thread(self._pinned.keep_only, manifest.blobs())
            self.index = index
            log.info("serving release %s", index.release)
        await self._clusters.keep_only(manifest.clusters())

    async def _prefetch(self, manifest: Manifest) -> None:
        if self._settings.prefetch and self._prefetched != manifest.build_id():
            await self._clusters.prefetch(manifest.clusters())
            self._prefetched = manifest.build_id()

    def _load(self, manifest: Manifest, overlay: Overlay) -> Index:
        if self.index and self.index.manifest.build_id() == manifest.build_id():
            index = self.index.edited(manifest, overlay)
        else:
            index = load_index(manifest, self._blob, self._settings.exhaustive)
        return index.without(self._saved.removed)

    def _blob(self, blob: Blob) -> bytes:
        """Runs in a loading thread, and hands any download to the event loop."""
        data = self._pinned.get(blob)
        if data is None:
            data = asyncio.run_coroutine_threadsafe(self._upstream.blob(blob), self._loop).result()
            self._pinned.put(blob, data)
        (self._unsaved.discard if blob in self._pinned else self._unsaved.add)(blob)
        return data

    def _save(self, manifest: Manifest | None, removed: frozenset[str]) -> None:
        newly_removed = removed - self._saved.removed
        self._saved = Saved(manifest=manifest, removed=removed)
        with surviving_disk_errors():
            try:
                write_atomically(self._file, self._saved.model_dump_json().encode())
            except OSError:
                if newly_removed:  # better not to start offline than to offer a removed reply
                    self._file.unlink(missing_ok=True)
                raise


def _read(file: Path) -> Saved:
    try:
        return Saved.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return Saved()
    except (OSError, ValidationError):
        log.warning("ignoring %s, which cannot be read", file)
        return Saved()
