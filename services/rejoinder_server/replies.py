"""The replies as the owner sees them: a build's catalogue under the live edits."""

import asyncio
import heapq
from collections.abc import AsyncIterable, Iterable, Iterator

from rejoinder.admin_api import Order, StoredReply
from rejoinder.errors import ServiceError
from rejoinder.release.catalogue import Entry
from rejoinder.release.usage import Counts
from rejoinder_server.catalogue import Catalogue, Search, Searchable
from rejoinder_server.edit_log import Log
from rejoinder_server.edits import Edit


class ReplySnapshot:
    """As of one moment. Its methods block, so call them in a thread."""

    def __init__(self, catalogue: Catalogue, log: Log) -> None:
        self.catalogue = catalogue
        self.log = log

    def edit_of(self, id: str) -> Edit:
        return self.log.edits.get(id) or Edit(id)

    def get(self, id: str) -> StoredReply | None:
        return self.edit_of(id).over(self.catalogue.get(id))

    def require(self, id: str) -> StoredReply:
        if reply := self.get(id):
            return reply
        raise ServiceError(404, "there is no reply with that id")

    def several(self, ids: Iterable[str]) -> Iterator[StoredReply]:
        """Those that exist."""
        found = (self.edit_of(key).over(entry) for key, entry in self.catalogue.beside(ids))
        return filter(None, found)

    def edited(self) -> Iterator[StoredReply]:
        """The replies that differ from their source, removed ones too."""
        edits = self.log.edits.values()
        return self.several(edit.id for edit in edits if edit.has_content() or edit.removed)

    def count_edits(self) -> int:
        return sum(edit.has_content() or edit.removed for edit in self.log.edits.values())

    def search(self, search: Search, removed: bool, edited: bool) -> Iterator[str]:
        """The ids that a listing has: live additions first, then the built replies."""
        found: set[str] = set()
        edits = self.log.edits
        ids = (
            k for k, e in edits.items() if e.removed == removed and (e.has_content() or not edited)
        )
        for key, entry in self.catalogue.beside(ids):
            if not _is_found(search, edits[key], entry):
                continue
            if removed or edited or (entry is None and edits[key].stands_alone()):
                yield key
            elif entry:
                found.add(key)
        if removed or edited:
            return
        # An edited reply keeps its place, unless only its edit is found.
        for key in self.catalogue.search(search):
            if key in found or key not in edits:
                found.discard(key)
                yield key
        yield from sorted(found)


def _is_found(search: Search, edit: Edit, entry: Entry | None) -> bool:
    built = edit.built(entry)
    if (text := edit.text or (built and built.text)) is None:
        return False
    if not search.words and not search.tags:
        return True
    metadata = built.metadata if built and edit.metadata is None else edit.metadata
    return search.finds(Searchable.of(edit.id, text, metadata or {}))


def page_of(ids: Iterable[str], offset: int, limit: int) -> tuple[int, list[str]]:
    """How many ids there are, and one page of them."""
    total, page = 0, []
    for total, key in enumerate(ids, 1):
        if offset < total <= offset + limit:
            page.append(key)
    return total, page


async def page_by_usage(
    ids: Iterable[str], offset: int, limit: int, order: Order, usage: AsyncIterable[Counts]
) -> tuple[int, list[str]]:
    """As `page_of`, with the highest count first. Replies that the order is not about drop out."""
    never_sent = order is Order.NEVER_SENT
    ranks: dict[str, int] = {}
    async for counts in usage:
        for key, each in counts.items():
            ranks[key] = (-1 if each.sent else each.shown) if never_sent else getattr(each, order)

    def rank(key: str) -> int:
        return ranks.get(key, 0)

    def paged() -> tuple[int, list[str]]:
        kept = [key for key in ids if rank(key) >= (0 if never_sent else 1)]
        return len(kept), heapq.nlargest(offset + limit, kept, rank)[offset:]

    return await asyncio.to_thread(paged)
