"""Changes which build is live: publishing, rolling back, and showing what either would change.

Live edits outlive both. Publishing is also how a damaged store is repaired, so no damage to the
live release may stop it.
"""

import asyncio
import time
from contextlib import suppress

from rejoinder.admin_api.releases import Comparison, Differences, Published
from rejoinder.errors import ReleaseError, ServiceError
from rejoinder.release.blobs import Key
from rejoinder.release.manifest import Manifest
from rejoinder_server.catalogue import Catalogue
from rejoinder_server.commits import State
from rejoinder_server.comparing import compare
from rejoinder_server.edit_log import Log, Segment, reading_log
from rejoinder_server.edits import Edit
from rejoinder_server.older import read_backup
from rejoinder_server.pointer import Damaged, Pointer
from rejoinder_server.releases import Releases
from rejoinder_server.replies import ReplySnapshot
from rejoinder_server.retiring import carried_over

_POINTER_WAS_DAMAGED = (
    "The store's pointer was damaged, so the previous publish is lost, "
    "and so is every edit that this folder does not hold."
)


class Publisher:
    def __init__(self, releases: Releases) -> None:
        self._releases = releases
        self._store = releases.store
        self._watch = releases.watch
        self._blobs = releases.blobs
        self._catalogues = releases.catalogues

    async def publish(self, manifest: Manifest, backup: str | None) -> Published:
        """Goes live with `manifest`, under the edits made so far and those of a backup.

        `backup` is the hash of an uploaded edits.json. The server's own edits win over its edits.
        """
        manifest = manifest.model_copy(update={"overlay": [], "published_at": time.time()})
        await self._require_whole(manifest)
        catalogue = await self._catalogues.of(manifest)
        saved = await self._read_backup(backup, catalogue) if backup else Log()
        try:
            await self._watch.read()
        except Damaged:
            report = await self._switch(manifest, saved, unreadable=await self._store.pointer())
            report.repairs.append(_POINTER_WAS_DAMAGED)
            return report
        return await self._switch(manifest, saved)

    async def rollback(self, build: str | None) -> Published:
        """Returns to the previous publish. Naming its `build` makes the request safe to repeat."""
        pointer = await self._releases.pointer()
        target = pointer.current if build == pointer.current.build_id() else pointer.previous
        if target is None:
            raise ServiceError(409, "there is no earlier publish to return to")
        if build not in (None, target.build_id()):
            raise ServiceError(409, f"the previous publish is no longer {build}")
        target = target.model_copy(update={"overlay": []})
        await self._require_whole(target)
        return await self._switch(target, Log(), takes_back=True)

    async def compare(self, old: Manifest, new: Manifest, limit: int) -> Comparison:
        pointer = await self._releases.pointer()
        before = await self._replies_if_live(old, pointer)
        after = await self._replies_if_live(new, pointer)
        return await asyncio.to_thread(compare, before, after, limit)

    async def preview(self, manifest: Manifest, limit: int) -> Comparison:
        """What a publish would change. For an empty or damaged store, it has only counts."""
        before = 0
        with suppress(Damaged):
            _, pointer = await self._watch.read()
            if pointer:
                before = pointer.current.replies
                return await self.compare(pointer.current, manifest, limit)
        dropped = Differences(total=max(0, before - manifest.replies))
        return Comparison(before=before, after=manifest.replies, dropped=dropped)

    async def _replies_if_live(self, manifest: Manifest, pointer: Pointer) -> ReplySnapshot:
        """A build's replies, with the edits as a publish of it would leave them."""
        live = await self._releases.replies(pointer)
        leaving = pointer.current.build_id()
        build = manifest.build_id()
        if leaving == build:
            return live
        catalogue = await self._catalogues.of(manifest)
        edits, _ = await asyncio.to_thread(carried_over, live.log.edits, catalogue, leaving, build)
        segment = await asyncio.to_thread(Segment, edits.values())
        return ReplySnapshot(catalogue, Log([segment]))

    async def _switch(
        self,
        manifest: Manifest,
        saved: Log,
        unreadable: bytes | None = None,
        takes_back: bool = False,
    ) -> Published:
        """Goes live with `manifest`. `saved` is a backup's log, which may be empty."""
        catalogue = await self._catalogues.of(manifest)
        build = manifest.build_id()
        touched: set[Key] = set()

        async def update(pointer: Pointer | None) -> tuple[State, Published]:
            report = Published(release="", orphaned=[])
            if pointer is None:
                return State(manifest, None, saved), report
            own, report.repairs = await self._mended_log(pointer, catalogue, saved)
            leaving = pointer.current.build_id()
            if leaving == build:
                log = await asyncio.to_thread(_with_backup, own, saved)
                return State(pointer.current, pointer.previous, log, pointer.history), report

            # Edges may still be on the release that drops out here, so its age starts now.
            dropping_out = pointer.previous.contents() if pointer.previous else []
            for key in set(dropping_out) - touched:
                await self._store.touch(key)
                touched.add(key)
            every_edit = own.edits | _lacking(own, saved)
            edits, report.retired = await asyncio.to_thread(
                carried_over, every_edit, catalogue, leaving, build
            )
            log = await asyncio.to_thread(Log.of, edits.values())
            previous = pointer.current.model_copy(update={"overlay": []})
            return State(manifest, previous, log, pointer.history, takes_back), report

        pointer, report = await self._releases.committer.commit(update, unreadable=unreadable)
        report.release = pointer.current.release_id()
        await asyncio.to_thread(_list_conflicts, await self._releases.replies(pointer), report)
        return report

    async def _mended_log(
        self, pointer: Pointer, new_catalogue: Catalogue, saved: Log
    ) -> tuple[Log, list[str]]:
        try:
            catalogue = await self._catalogues.of(pointer.current)
        except Damaged:
            catalogue = new_catalogue
        return await self._releases.logs.mended(pointer, catalogue, saved.edits)

    async def _read_backup(self, sha256: str, catalogue: Catalogue) -> Log:
        key = Key("private", sha256)
        try:
            edits_file = await self._blobs.read(key)
            get = self._blobs.getter()
            with reading_log(str(key)):
                return await asyncio.to_thread(read_backup, edits_file, get, lambda: catalogue)
        except Damaged as error:
            raise ReleaseError(f"{key} is not a whole edit log") from error

    async def _require_whole(self, manifest: Manifest) -> None:
        sizes = {blob.sha256: blob.size for blob in manifest.blobs()}
        for key in manifest.contents():
            size = await self._blobs.claim(key)
            if size is None or size != sizes.get(key.sha256, size):
                raise ReleaseError(f"the manifest names a missing blob: upload {key} first")


def _lacking(own: Log, saved: Log) -> dict[str, Edit]:
    """A backup's edits of the replies that the server's own log knows nothing of."""
    return {key: edit for key, edit in saved.edits.items() if key not in own.edits}


def _with_backup(own: Log, saved: Log) -> Log:
    return own.appended(_lacking(own, saved)) if own.edits else saved


def _list_conflicts(replies: ReplySnapshot, report: Published) -> None:
    for reply in replies.edited():
        if reply.orphaned:
            report.orphaned.append(reply)
        elif reply.hides_source and not reply.removed:
            report.hiding.append(reply)
