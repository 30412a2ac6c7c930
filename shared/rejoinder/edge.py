"""The whole edge, inside your own program. docs/api.md describes it.

with Edge(server="http://127.0.0.1:8100", cache_dir="cache") as edge:
    answer = edge.respond("Where is my parcel?")
"""

import asyncio
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakSet

from pydantic import ValidationError
from pydantic_core import from_json

from rejoinder.api import FeedbackRequest, RankRequest, RespondRequest
from rejoinder.calls import AsyncCalls, Calls, Operation
from rejoinder.client import refused
from rejoinder.errors import InputError, needing
from rejoinder.sync.settings import Settings

if TYPE_CHECKING:
    from rejoinder.sync.engine import Engine

FolderPath = str | os.PathLike[str]


class _InProcess:
    """What `Edge` and `AsyncEdge` share: their options, opening, and surviving a fork."""

    def __init__(
        self,
        server: str | None = None,
        *,
        release: FolderPath | None = None,
        cache_dir: FolderPath | None = None,
        read_token: str | None = None,
        cache_mb: float = Settings.cache_mb,
        disk_mb: float = Settings.disk_mb,
        deadline_seconds: float | None = None,
        poll_seconds: float = Settings.poll_seconds,
        prefetch: bool = False,
        exhaustive: bool = False,
    ) -> None:
        """Give a `server` to follow, or a `release` folder. The rest is as for `rejoinder edge`.

        `read_token` defaults to the REJOINDER_READ_TOKEN variable.
        """
        settings = Settings(
            cache_dir=Path(cache_dir) if cache_dir else None,
            cache_mb=cache_mb,
            disk_mb=disk_mb,
            deadline_seconds=deadline_seconds,
            poll_seconds=poll_seconds,
            prefetch=prefetch,
            exhaustive=exhaustive,
            read_token=read_token or os.environ.get("REJOINDER_READ_TOKEN", "").strip(),
        )
        self._engine = _engine_for(server, release, settings)
        self._inherited: list[Engine] = []
        self._opening = threading.Lock()
        self._is_open = False
        self._is_forked = False
        _edges.add(self)

    @property
    def problem(self) -> str | None:
        """Why the edge may be behind its server, as /readyz says it."""
        return self._engine.source.problem

    def _open(self) -> None:
        """Waits for the first release, or for the reason why there is none."""
        with self._opening:
            if self._is_forked:
                # Collecting the parent's engine would take its sockets off the parent's event loop.
                self._inherited.append(self._engine)
                self._engine = self._engine.after_fork()
                self._is_forked = False
            if not self._is_open:
                try:
                    self._engine.source.open()
                except BaseException:
                    self._engine.close()
                    raise
                self._is_open = True

    @staticmethod
    def _note_fork() -> None:
        """Threads do not survive a fork, so each edge's first call in the child starts its own."""
        for edge in _edges:
            edge._opening = threading.Lock()
            edge._is_open = False
            edge._is_forked = True


_edges: WeakSet[_InProcess] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_InProcess._note_fork)


class Edge(_InProcess, Calls):
    """Has `Client`'s methods and results. Any number of threads may share one."""

    def __enter__(self) -> Self:
        self._open()
        return self

    def clear_cache(self) -> None:
        self._open()
        self._engine.source.clear_cache().result()

    def close(self) -> None:
        self._engine.close()

    def _call(self, operation: Operation, body: bytes) -> Any:
        if not self._is_open:
            self._open()
        with _refusing_as_a_service_does():
            content = _parse(body)
            match operation:
                case "respond":
                    return self._engine.respond(RespondRequest.model_validate(content))
                case "rank":
                    return self._engine.rank(RankRequest.model_validate(content))
                case "feedback":
                    return self._engine.feedback(FeedbackRequest.model_validate(content))


class AsyncEdge(_InProcess, AsyncCalls):
    """An `Edge` whose methods are coroutines. Cancelling a long call stops its work."""

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self._open)
        return self

    async def clear_cache(self) -> None:
        await asyncio.to_thread(self._open)
        await asyncio.wrap_future(self._engine.source.clear_cache())

    async def close(self) -> None:
        await asyncio.to_thread(self._engine.close)

    async def _call(self, operation: Operation, body: bytes) -> Any:
        if not self._is_open:
            await asyncio.to_thread(self._open)
        with _refusing_as_a_service_does():
            content = _parse(body)
            engine = self._engine
            match operation:
                case "respond":
                    return await engine.respond_async(RespondRequest.model_validate(content))
                case "rank":
                    return await engine.rank_async(RankRequest.model_validate(content))
                case "feedback":
                    return await engine.feedback_async(FeedbackRequest.model_validate(content))


def _engine_for(server: str | None, release: FolderPath | None, settings: Settings) -> "Engine":
    # These are imported here, so that `import rejoinder` stays light.
    with needing("runtime"):
        from rejoinder.sync.engine import Engine
        from rejoinder.sync.process_host import ProcessHost
        from rejoinder.sync.server_source import ServerSource
        from rejoinder.sync.source import FolderSource

    if server and not release:
        return Engine(ServerSource(server, settings, ProcessHost))
    if release and not server:
        return Engine(FolderSource(Path(release), settings))
    raise InputError("an edge needs either server=URL or release=FOLDER, and not both")


def _parse(body: bytes) -> object:
    try:
        return from_json(body, cache_strings="keys")
    except ValueError as error:  # it is nested too deep
        raise InputError(f"body: invalid JSON: {error}") from None


@contextmanager
def _refusing_as_a_service_does() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        # The cause is left out, as pydantic's own message quotes the conversation.
        raise refused(InputError.status, error.errors()) from None
    except InputError as error:
        raise refused(error.status, str(error)) from None
