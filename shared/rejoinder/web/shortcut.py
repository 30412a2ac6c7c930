"""A short way from the socket to an edge's endpoints, which passes through none of FastAPI."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from rejoinder.errors import RejoinderError
from rejoinder.json_bodies import SMALL_BYTES, BodyError, load_json
from rejoinder.web.refusals import explain, explain_invalid

_JSON_TYPE = b"content-type", b"application/json"


class Endpoint(NamedTuple):
    """A route that either `Shortcut` or FastAPI can serve.

    Its handler takes a `body` or nothing, and returns what is to be sent as JSON.
    """

    method: str
    path: str
    handle: Callable[..., Coroutine[Any, Any, Any]]
    tag: str  # its section of /docs
    body: type[BaseModel] | None = None
    answer: type[BaseModel] | None = None  # for /docs, where the handler returns plain data
    status: int = 200
    is_json: bool = True  # otherwise the handler returns a whole `Response`


class Shortcut:
    """Serves `endpoints` itself, and passes other requests to `others`. It goes inside a `Guard`.

    FastAPI's routing, dependency solving and checking of responses would slow every call.
    `benchmarks.plumbing` measures by how much.
    """

    def __init__(self, endpoints: Iterable[Endpoint], others: ASGIApp) -> None:
        self._endpoints = {(each.method, each.path): each for each in endpoints}
        self._others = others

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        endpoint = self._endpoints.get((scope.get("method", ""), scope.get("path", "")))
        if endpoint is None:
            return await self._others(scope, receive, send)
        try:
            if endpoint.body is None:
                answer = await endpoint.handle()
            else:
                message = await receive()  # the guard has joined the body's parts
                with _UntilHangUp(receive) as caller:
                    body = await _read(endpoint.body, message["body"])
                    answer = await endpoint.handle(body)
                if caller.has_gone:
                    return None
        except (ValidationError, RejoinderError) as error:
            return await _refusal_for(error)(scope, receive, send)
        if not endpoint.is_json:
            await answer(scope, receive, send)
            return None
        content = to_json(answer)
        headers = [(b"content-length", b"%d" % len(content)), _JSON_TYPE]
        await send({"type": "http.response.start", "status": endpoint.status, "headers": headers})
        await send({"type": "http.response.body", "body": content})
        return None


class _UntilHangUp:
    """Cancels its block if the caller hangs up. A block that never waits costs it no task."""

    def __init__(self, receive: Receive) -> None:
        self.has_gone = False
        self._receive = receive
        self._watch: asyncio.Handle | asyncio.Task[None]

    def __enter__(self) -> Self:
        request = asyncio.current_task()
        assert request
        self._watch = request.get_loop().call_soon(self._start_watching, request)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self._watch.cancel()
        return self.has_gone and kind is asyncio.CancelledError

    def _start_watching(self, request: asyncio.Task[Any]) -> None:
        async def watch() -> None:
            while (await self._receive())["type"] != "http.disconnect":
                pass
            self.has_gone = request.cancel()

        self._watch = asyncio.create_task(watch())


async def _read(model: type[BaseModel], data: bytes) -> BaseModel:
    """A large body is read on a thread, so that other requests go on."""
    if len(data) <= SMALL_BYTES:
        return _validate(model, data)
    return await asyncio.to_thread(_validate, model, data)


def _validate(model: type[BaseModel], data: bytes) -> BaseModel:
    return model.model_validate(load_json(data))


def _refusal_for(error: ValidationError | RejoinderError) -> Response:
    """Has the form that FastAPI gives its own refusals."""
    if isinstance(error, BodyError):
        return explain_invalid([error.as_problem()])
    if isinstance(error, RejoinderError):
        return explain(error)
    return explain_invalid([{**each, "loc": ("body", *each["loc"])} for each in error.errors()])
