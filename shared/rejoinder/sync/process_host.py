"""An edge in a process of its own or in your program: it has threads, sockets and a disk."""

import asyncio
from collections.abc import Callable, Container, Sequence
from typing import TypeVar, TypeVarTuple

from rejoinder.loading import ReadBlob
from rejoinder.release.blobs import Blob
from rejoinder.sync.background import Background
from rejoinder.sync.cache_slots import CacheSlot
from rejoinder.sync.disk_folder import DiskFolder
from rejoinder.sync.host import FetchBlob, Folder, Job
from rejoinder.sync.outbox import Outbox
from rejoinder.sync.settings import Settings
from rejoinder.sync.socket_link import SocketLink

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class ProcessHost(Background):
    def __init__(self, server: str, settings: Settings) -> None:
        super().__init__()
        self.link = SocketLink(server, settings.read_token)
        cache = settings.folder_for(server)
        self._slot = CacheSlot(cache)
        # The edges share one outbox, so that any of them sends what a stopped one left.
        self.outbox = Outbox.in_folder(cache / "feedback")

    def folder(self, name: str) -> Folder:
        return DiskFolder(self._slot.path / name)

    def stop(self, *last: Job) -> bool:
        try:
            return super().stop(*last)
        finally:
            self._slot.release()

    async def on_outbox(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return await asyncio.to_thread(work, *arguments)

    async def reader(
        self, needed: Sequence[Blob], stored: Container[Blob], fetch: FetchBlob
    ) -> ReadBlob:
        """Each blob is fetched only as it is read, so that they are never all in memory."""
        loop = asyncio.get_running_loop()
        return lambda blob: asyncio.run_coroutine_threadsafe(fetch(blob), loop).result()
