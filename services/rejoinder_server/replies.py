"""The replies as the owner sees them: a build's catalogue under the live edits."""

import asyncio
import heapq
from collections.abc import AsyncIterable, Iterable, Iterator

from rejoinder.admin_api.replies import Order, ReplyInfo
from rejoinder.errors import ServiceError
from rejoinder.release.catalogue import Entry
from rejoinder.release.usage import Counts, Usage
from rejoinder_server.catalogue import Catalogue, Search, Searchable
from rejoinder_server.edit_log import Log
from rejoinder_server.edits import Edit


class ReplySnapshot:
    """The replies at one moment. Its methods block, so call them in a thread."""

    def __init__(self, catalogue: Catalogue, log: Log) -> None:
        self.catalogue = catalogue
        self.log = log

    def edit_of(self, id: str) -> Edit:
        return self.log.edits.get(id) or Edit(id)

    def get(self, id: str) -> ReplyInfo | None:
        return self.edit_of(id).over(self.catalogue.get(id))

    def require(self, id: str) -> ReplyInfo:
        if reply := self.get(id):
            return reply
        raise ServiceError(404, "there is no reply with that id")

    def several(self, ids: Iterable[str]) -> Iterator[ReplyInfo]:
        """The replies with these ids, as far as they exist."""
        for key, entry in self.catalogue.beside(ids):
            if reply := self.edit_of(key).over(entry):
                yield reply

    def edited(self) -> Iterator[ReplyInfo]:
        """The replies that differ from their source, removed ones too."""
        return self.several(self._edited_ids())

    def count_edits(self) -> int:
        return len(self._edited_ids())

    def search(self, search: Search, removed: bool, edited: bool) -> Iterator[str]:
        """The ids that a listing has: live additions first, then the built replies."""
        edits = self.log.edits
        candidates = [edit for edit in edits.values() if edit.removed == removed]
        if edited:
            candidates = [edit for edit in candidates if edit.has_content()]
        lists_only_edits = removed or edited
        found_built: set[str] = set()
        for key, entry in self.catalogue.beside(edit.id for edit in candidates):
            if not _is_found(search, edits[key], entry):
                continue
            if lists_only_edits or (entry is None and edits[key].stands_alone()):
                yield key
            elif entry:
                found_built.add(key)
        if lists_only_edits:
            return
        # An edited reply keeps its place, unless only its edit is found.
        for key in self.catalogue.search(search):
            if key in found_built or key not in edits:
                found_built.discard(key)
                yield key
        yield from sorted(found_built)

    def _edited_ids(self) -> list[str]:
        return [edit.id for edit in self.log.edits.values() if edit.has_content() or edit.removed]


def _is_found(search: Search, edit: Edit, entry: Entry | None) -> bool:
    built = edit.built(entry)
    text = edit.text or (built.text if built else None)
    if text is None:
        return False
    if not search.words and not search.tags:
        return True
    metadata = built.metadata if built and edit.metadata is None else edit.metadata
    return search.finds(Searchable.of(edit.id, text, metadata or {}))


def page_of(ids: Iterable[str], offset: int, limit: int) -> tuple[int, list[str]]:
    """How many ids there are, and one page of them."""
    total = 0
    page = []
    for total, key in enumerate(ids, 1):
        if offset < total <= offset + limit:
            page.append(key)
    return total, page


async def page_by_usage(
    ids: Iterable[str], offset: int, limit: int, order: Order, usage: AsyncIterable[Counts]
) -> tuple[int, list[str]]:
    """How many ids the order is about, and one page of them with the highest count first."""
    ranks: dict[str, int | None] = {}
    async for counts in usage:
        for key, each in counts.items():
            ranks[key] = _rank(each, order)
    rank_if_unused = _rank(Usage(), order)

    def paged() -> tuple[int, list[str]]:
        kept = [key for key in ids if ranks.get(key, rank_if_unused) is not None]
        best = heapq.nlargest(offset + limit, kept, lambda key: ranks.get(key) or 0)
        return len(kept), best[offset:]

    return await asyncio.to_thread(paged)


def _rank(usage: Usage, order: Order) -> int | None:
    """The count that a reply is sorted by, or None if this order leaves it out."""
    if order is Order.NEVER_SENT:
        return None if usage.sent else usage.shown
    return getattr(usage, order) or None
