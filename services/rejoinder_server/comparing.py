"""What differs between two builds, each under the live edits."""

from collections.abc import Iterator

from rejoinder.admin_api import Comparison, Difference, Differences
from rejoinder.release.catalogue import Entry
from rejoinder_server.catalogue import Catalogue
from rejoinder_server.edit_log import Log


def compare(old: Catalogue, new: Catalogue, log: Log, limit: int) -> Comparison:
    """A reply whose id alone has changed is the same reply. Removed replies are left out."""
    additions = sum(
        edit.is_addition() and not edit.removed and old.get(key) is None
        for key, edit in log.edits.items()
    )
    result = Comparison(before=additions, after=0)

    def offered(catalogue: Catalogue) -> Iterator[str]:
        edits = log.edits
        return (key for key in catalogue.ids() if key not in edits or not edits[key].removed)

    def was_added(entry: Entry) -> bool:
        ids = entry.id, *log.once_worded(entry.text)
        return any(key in log.edits and log.edits[key].is_addition() for key in ids)

    def note(kind: Differences, id: str, before: str | None, after: str | None) -> None:
        kind.total += 1
        if len(kind.replies) < limit:
            kind.replies.append(Difference(id=id, before=before, after=after))

    pairs = zip(old.beside(offered(old)), new.beside(offered(old)), strict=True)
    for (key, entry), (_, other) in pairs:
        assert entry
        result.before += 1
        if other is None and not new.with_text(entry.text):
            note(result.dropped, key, entry.text, None)
        elif other and (other.text, other.metadata) != (entry.text, entry.metadata):
            note(result.changed, key, entry.text, other.text)
    for key, entry in new.beside(key for key, built in old.beside(offered(new)) if not built):
        if entry and not old.with_text(entry.text) and not was_added(entry):
            note(result.added, key, None, entry.text)
    result.after = result.before - result.dropped.total + result.added.total
    return result
