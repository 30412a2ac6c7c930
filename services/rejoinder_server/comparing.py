"""What differs between two builds, each under the live edits."""

from collections.abc import Iterable, Iterator

from rejoinder.admin_api.releases import Comparison, Difference, Differences
from rejoinder.admin_api.replies import ReplyInfo
from rejoinder.release.catalogue import Entry
from rejoinder.text.normalising import reply_id
from rejoinder_server.catalogue import Search
from rejoinder_server.replies import ReplySnapshot


def compare(old: ReplySnapshot, new: ReplySnapshot, limit: int) -> Comparison:
    """A reply whose id alone has changed is the same reply. Only those on offer count."""
    result = Comparison(before=0, after=0)

    def note(kind: Differences, id: str, before: str | None, after: str | None) -> None:
        kind.total += 1
        if len(kind.replies) < limit:
            kind.replies.append(Difference(id=id, before=before, after=after))

    for before, after in zip(_offered(old, _ids(old)), _offered(new, _ids(old)), strict=True):
        assert before
        result.before += 1
        if after is None and not _offers_text(new, before.text):
            note(result.dropped, before.id, before.text, None)
        elif after and (after.text, after.metadata) != (before.text, before.metadata):
            note(result.changed, before.id, before.text, after.text)
    for before, after in zip(_offered(old, _ids(new)), _offered(new, _ids(new)), strict=True):
        assert after
        result.after += 1
        if before is None and not _offers_text(old, after.text):
            note(result.added, after.id, None, after.text)
    return result


def _ids(replies: ReplySnapshot) -> Iterator[str]:
    return replies.search(Search.of("", []), removed=False, edited=False)


def _offered(replies: ReplySnapshot, ids: Iterable[str]) -> Iterator[Entry | ReplyInfo | None]:
    """For each id, its reply if that is on offer. An entry is much cheaper to make than a reply."""
    for key, entry in replies.catalogue.beside(ids):
        if (edit := replies.log.edits.get(key)) is None:
            yield entry
        elif not edit.removed and (entry or edit.stands_alone()):
            yield edit.over(entry)
        else:
            yield None


def _offers_text(replies: ReplySnapshot, text: str) -> bool:
    built = [entry.id for entry in replies.catalogue.with_text(text)]
    found = _offered(replies, [*built, *replies.log.once_worded(text)])
    wanted = reply_id(text)
    return any(reply and reply_id(reply.text) == wanted for reply in found)
