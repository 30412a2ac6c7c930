"""The live edits in a pulled backup, for a build to learn from and for `compare` to count."""

from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.overlay import Overlay
from rejoinder_server.builds import Build
from rejoinder_server.catalogue import Catalogue
from rejoinder_server.edit_log import reading_log
from rejoinder_server.edits import Edit
from rejoinder_server.older import read_backup
from rejoinder_server.overlays import OverlayMaker, edits_behind
from rejoinder_server.retiring import carried_over


def catalogue_in(folder: ReleaseFolder) -> Catalogue:
    """A device's copy of a release has no private blobs, and so has an empty catalogue."""
    has_one = (folder.path / "private").is_dir()
    return Catalogue.from_shards(folder.manifest().catalogue if has_one else [], folder.get)


def logged_edits(folder: ReleaseFolder) -> dict[str, Edit]:
    """The edits in a folder's log, by reply id. A folder that is not a backup has none."""
    if not folder.edits.exists():
        return {}
    with reading_log(str(folder.edits)):
        log = read_backup(folder.edits.read_bytes(), folder.get, lambda: catalogue_in(folder))
    return log.edits


def as_published(new: ReleaseFolder, old: ReleaseFolder, overlay: Overlay) -> Overlay:
    """The overlay that `new` would get in the place of `old`, whose own is `overlay`."""
    build = Build(new.manifest(), catalogue_in(new), new.get)
    edits = logged_edits(old)
    if not edits:
        edits = {edit.id: edit for edit in edits_behind(overlay, build.catalogue, backup={})}
    leaving = old.manifest().build_id()
    carried, _ = carried_over(edits, build.catalogue, leaving, build.manifest.build_id())
    return Overlay.from_blob(OverlayMaker(build).layer(carried.values()))
