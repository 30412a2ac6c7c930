"""What a page can ask of its worker. Questions and answers are JSON, as they are over HTTP."""

import asyncio
import gc
import logging
from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from rejoinder.api import MAX_BODY_BYTES, FeedbackRequest, RespondRequest
from rejoinder.browser.host import WorkerHost
from rejoinder.client import refused
from rejoinder.errors import InputError, RejoinderError, ServiceError
from rejoinder.json_bodies import load_json
from rejoinder.sync.engine import Engine
from rejoinder.sync.server_source import ServerSource
from rejoinder.sync.settings import Settings

log = logging.getLogger(__name__)


class _OpenOptions(BaseModel):
    """The options of `Edge.open` in JavaScript."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")

    server: str
    key: str | None = None
    cache_mb: float = Settings.cache_mb
    storage_mb: float = 100
    prefetch: bool = False


class WorkerEdge:
    def __init__(self, platform: Any) -> None:
        self._platform = platform
        self._source: ServerSource
        self._engine: Engine

    def ask(self, operation: str, body: str) -> str | asyncio.Task[str]:
        """Most calls need nothing fetched, and are answered without a turn of the event loop."""
        # The options are in a dict because mypy checks against Python 3.11, which lacks one.
        eagerly: dict[str, Any] = {"loop": asyncio.get_running_loop(), "eager_start": True}
        task = asyncio.Task(self._outcome(operation, body.encode()), **eagerly)
        return task.result() if task.done() else task

    async def _outcome(self, operation: str, body: bytes) -> str:
        outcome: dict[str, object]
        try:
            if len(body) > MAX_BODY_BYTES:
                raise ServiceError(413, f"the body is over the limit of {MAX_BODY_BYTES} bytes")
            outcome = {"answer": await self._answer(operation, load_json(body))}
        except ValidationError as error:
            refusal = refused(InputError.status, error.errors())
            outcome = {"error": str(refusal), "status": refusal.status}
        except RejoinderError as error:
            outcome = {"error": str(error), "status": error.status}
        except Exception as error:  # as over HTTP, one call's fault ends only that call
            log.exception("a call failed")
            outcome = {"error": f"the edge failed: {type(error).__name__}", "status": 500}
        return to_json(outcome).decode()

    async def _answer(self, operation: str, content: object) -> object:
        match operation:
            case "respond":
                return await self._engine.respond_async(RespondRequest.model_validate(content))
            case "status":
                return self._source.cache_report().model_dump() | {"problem": self._source.problem}
            case "feedback":
                await self._engine.feedback_async(FeedbackRequest.model_validate(content))
            case "clear_cache":
                await asyncio.wrap_future(self._source.clear_cache())
            case "open":
                await self._open(_OpenOptions.model_validate(content))
        return None

    async def _open(self, options: _OpenOptions) -> None:
        settings = Settings(
            cache_mb=options.cache_mb,
            disk_mb=options.storage_mb,
            prefetch=options.prefetch,
            read_token=options.key,
        )
        self._source = ServerSource(options.server, settings, partial(WorkerHost, self._platform))
        self._engine = Engine(self._source)
        gc.freeze()  # or a full collection would stop a call, to walk what the imports made
        self._source.start()
        await self._source.follower.first_poll()
        self._source.index()  # this raises, with the cause, if there is no release
