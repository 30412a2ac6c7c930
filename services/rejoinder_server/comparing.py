"""What differs between two builds, each under the live edits."""

from rejoinder.admin_api import Comparison, Difference, Differences
from rejoinder.release.catalogue import Entry
from rejoinder_server.catalogues import Catalogue
from rejoinder_server.edit_log import Log


def compare(old: Catalogue, new: Catalogue, log: Log, limit: int) -> Comparison:
    """A reply whose id alone has changed is the same reply. Removed replies are left out."""
    additions = sum(
        edit.is_addition() and not edit.removed and old.get(key) is None
        for key, edit in log.edits.items()
    )
    result = Comparison(before=additions, after=0)

    def is_offered(entry: Entry) -> bool:
        return entry.id not in log.edits or not log.edits[entry.id].removed

    def was_added(entry: Entry) -> bool:
        ids = entry.id, *log.once_worded(entry.text)
        return any(key in log.edits and log.edits[key].is_addition() for key in ids)

    def note(kind: Differences, id: str, before: str | None, after: str | None) -> None:
        kind.total += 1
        if len(kind.replies) < limit:
            kind.replies.append(Difference(id=id, before=before, after=after))

    for entry in filter(is_offered, old):
        result.before += 1
        if (other := new.get(entry.id)) is None:
            if not new.with_text(entry.text):
                note(result.dropped, entry.id, entry.text, None)
        elif (other.text, other.metadata) != (entry.text, entry.metadata):
            note(result.changed, entry.id, entry.text, other.text)
    for entry in filter(is_offered, new):
        was_built = old.get(entry.id) or old.with_text(entry.text)
        if not (was_built or was_added(entry)):
            note(result.added, entry.id, None, entry.text)
    result.after = result.before - result.dropped.total + result.added.total
    return result
