"""An edge in a worker: it has one thread, `fetch` and the browser's storage."""

import asyncio
from collections.abc import Callable, Container, Coroutine, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar, TypeVarTuple

from rejoinder.browser.link import FetchLink
from rejoinder.browser.storage import BrowserFolder, StoredReports
from rejoinder.loading import ReadBlob
from rejoinder.release.blobs import Blob
from rejoinder.sync.host import FetchBlob, Folder, Job
from rejoinder.sync.outbox import Outbox
from rejoinder.sync.settings import Settings

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class WorkerHost:
    """It is never stopped. The page ends the whole worker, so nothing is left to save for last."""

    def __init__(self, platform: Any, server: str, settings: Settings) -> None:
        self._platform = platform
        self._server = server
        self.link = FetchLink(platform, server, settings.read_token)
        self._reports = StoredReports(self.folder("feedback"))
        self.outbox = Outbox(self._reports)
        self._storing = asyncio.Lock()
        self._has_loaded_reports = False
        self._endless: list[asyncio.Task[None]] = []

    def folder(self, name: str) -> Folder:
        return BrowserFolder(self._platform.folder(f"rejoinder {self._server} {name}"))

    async def on_outbox(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        async with self._storing:
            result = work(*arguments)
            try:
                if not self._has_loaded_reports:
                    await self._reports.load()
                    self._has_loaded_reports = True
                await self._reports.store()
            except OSError as error:
                self.outbox.problem = f"feedback lasts only while this page is open: {error}"
            return result

    async def reader(
        self, needed: Sequence[Blob], stored: Container[Blob], fetch: FetchBlob
    ) -> ReadBlob:
        """The blobs are fetched beforehand, since nothing here can wait without yielding."""
        total = sum(blob.size for blob in needed if blob not in stored)
        loaded = 0

        def show_progress(more: int) -> None:
            nonlocal loaded
            loaded += more
            # The total can be passed, as a stored blob that proves damaged is fetched too.
            self._platform.progress(loaded, max(loaded, total))

        self.link.on_blob_bytes = show_progress
        try:
            blobs = {blob: await fetch(blob) for blob in needed}
        finally:
            self.link.on_blob_bytes = None
        return blobs.__getitem__

    def start(self, *endless: Job) -> None:
        self._endless = [asyncio.create_task(job()) for job in endless]

    def require_running(self) -> None:
        pass

    def submit(
        self, work: Callable[[*Arguments], Coroutine[Any, Any, T]], *arguments: *Arguments
    ) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work(*arguments), asyncio.get_running_loop())

    def stop(self, *last: Job) -> bool:
        return False
