"""The live edits in a pulled backup, for a build to learn from and for `compare` to count."""

from rejoinder.release.blobs import Key
from rejoinder.release.catalogue import read_shard
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.overlay import Overlay
from rejoinder_server.builds import Build
from rejoinder_server.catalogue import Catalogue
from rejoinder_server.edit_log import Log, Segment
from rejoinder_server.edits import Edit
from rejoinder_server.overlays import OverlayMaker, edits_behind
from rejoinder_server.retiring import carried_over


def catalogue_in(folder: ReleaseFolder) -> Catalogue:
    """A device's copy of a release has an empty one."""
    has_one = (folder.path / "private").is_dir()
    shards = (folder.get(Key("private", each)) for each in folder.manifest().catalogue if has_one)
    return Catalogue(entry for shard in shards for entry in read_shard(shard))


def logged_edits(folder: ReleaseFolder) -> dict[str, Edit]:
    """None, for a folder without an edit log in segments."""
    keys = folder.edit_segments()
    return Log([Segment.from_blob(folder.get(key), key.sha256) for key in keys]).edits


def as_published(new: ReleaseFolder, old: ReleaseFolder, overlay: Overlay) -> Overlay:
    """The overlay that `new` would get in the place of `old`, whose own is `overlay`."""
    build = Build(new.manifest(), catalogue_in(new), new.get)
    edits = logged_edits(old) or {e.id: e for e in edits_behind(overlay, build.catalogue, {})}
    ids = old.manifest().build_id(), build.manifest.build_id()
    carried, _ = carried_over(edits, build.catalogue, *ids)
    return Overlay.from_blob(OverlayMaker(build).layer(carried.values()))
