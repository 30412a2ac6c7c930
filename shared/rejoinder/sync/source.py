"""Where an edge gets its release and its clusters. `FolderSource` reads them from a folder."""

from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Protocol, TypeVar

from rejoinder.api import FeedbackRequest
from rejoinder.errors import UnavailableError
from rejoinder.loading import load_index
from rejoinder.release.blobs import Blob
from rejoinder.release.cluster import Cluster
from rejoinder.release.folder import ReleaseFolder
from rejoinder.retrieval.call import Suggestion
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.plugins import Route
from rejoinder.sync.cluster_cache import Gathered
from rejoinder.sync.ram_cache import RamCache
from rejoinder.sync.settings import Settings
from rejoinder.sync.trial import try_out

T = TypeVar("T")


class Source(Protocol):
    """Any thread may use a source. A method that may have to wait returns a future."""

    ram: RamCache

    @property
    def problem(self) -> str | None: ...

    def open(self) -> None:
        """Blocks until there is a release, or a reason why not."""

    def index(self) -> Index:
        """A call takes this once, and so sees one release from start to end."""

    def gather(self, route: Route, blobs: Sequence[Blob], since: float) -> Future[Gathered]:
        """`blobs` are all of the release's clusters. The deadline runs from `since`."""

    def note_offered(self, suggestions: Sequence[Suggestion]) -> None: ...

    def record(self, report: FeedbackRequest) -> Future[None]: ...

    def clear_cache(self) -> Future[None]: ...

    def after_fork(self) -> "Source":
        """A source for a child process, which must open it."""

    def close(self) -> None: ...


class FolderSource:
    """A release folder. With no server to follow or to report to, it needs no thread."""

    problem = None

    def __init__(self, release: Path, settings: Settings) -> None:
        self._cache_bytes = settings.cache_mb * 1e6
        self.ram = RamCache(self._cache_bytes)
        self._folder = ReleaseFolder(release.expanduser().absolute())
        self._exhaustive = settings.exhaustive
        self._index: Index | None = None

    def open(self) -> None:
        if self._index is None:
            index = load_index(self._folder.manifest(), self._folder.read, self._exhaustive)
            try_out(index)
            self._index = index

    def index(self) -> Index:
        if self._index is None:
            raise UnavailableError("this edge is closed")
        return self._index

    def gather(self, route: Route, blobs: Sequence[Blob], since: float) -> Future[Gathered]:
        clusters = [self._cluster(blobs[number]) for number in route.clusters]
        return _done(Gathered(clusters, hits=len(clusters)))

    def note_offered(self, suggestions: Sequence[Suggestion]) -> None:
        pass

    def record(self, report: FeedbackRequest) -> Future[None]:
        return _done(None)

    def clear_cache(self) -> Future[None]:
        self.ram.keep_only([])
        return _done(None)

    def after_fork(self) -> Source:
        self.ram = RamCache(self._cache_bytes)  # another thread may have held its lock
        return self  # so that workers share the memory of the models

    def close(self) -> None:
        self._index = None
        self.clear_cache()

    def _cluster(self, blob: Blob) -> Cluster:
        cluster = self.ram.get(blob)
        if cluster is None:
            cluster = self.ram.load(blob, self._folder.read(blob))
        return cluster


def _done(value: T) -> Future[T]:
    future: Future[T] = Future()
    future.set_result(value)
    return future
