"""A short way from the socket to the endpoints that must be quick."""

import asyncio
from collections.abc import Collection
from functools import partial
from typing import Any, Self, get_type_hints

from fastapi import FastAPI, HTTPException
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.types import Receive, Scope, Send

from rejoinder.errors import RejoinderError
from rejoinder.web.bodies import explain_invalid, parse_json, read_body
from rejoinder.web.guard import refusal
from rejoinder.web.service import explain


class Shortcut:
    """Answers POSTs to `paths`, whose endpoints take only a `body`. It goes inside a `Guard`.

    FastAPI still documents them, but its routing, dependency solving and response checking are
    skipped: together they would take as long as finding the reply does.
    """

    def __init__(self, app: FastAPI, paths: Collection[str]) -> None:
        self._app = app
        self._routes = {
            ("POST", route.path): (route, partial(_read, get_type_hints(route.endpoint)["body"]))
            for route in app.routes
            if isinstance(route, APIRoute) and route.path in paths
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (found := self._routes.get((scope.get("method", ""), scope.get("path", "")))):
            return await self._app(scope, receive, send)
        route, read = found
        data = (await receive())["body"]
        try:
            with _UntilHangUp(receive) as caller:
                answer = to_json(await route.endpoint(await read_body(read, data)))
        except ValidationError as error:
            problems = [{**item, "loc": ("body", *item["loc"])} for item in error.errors()]
            return await explain_invalid(problems)(scope, receive, send)
        except HTTPException as error:
            return await refusal(error.status_code, error.detail)(scope, receive, send)
        except RejoinderError as error:
            return await explain(error)(scope, receive, send)
        if caller.has_gone:
            return None
        headers = [(b"content-length", b"%d" % len(answer)), (b"content-type", b"application/json")]
        status = route.status_code or 200
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": answer})
        return None


class _UntilHangUp:
    """Ends its block if the caller hangs up. A block that never waits costs it no task."""

    def __init__(self, receive: Receive) -> None:
        self.has_gone = False
        self._receive = receive

    def __enter__(self) -> Self:
        block = asyncio.current_task()
        assert block
        self._watch: asyncio.Handle | asyncio.Task[None]
        self._watch = block.get_loop().call_soon(self._start, block)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self._watch.cancel()
        return self.has_gone and kind is asyncio.CancelledError

    def _start(self, block: asyncio.Task[Any]) -> None:
        async def watch() -> None:
            while (await self._receive())["type"] != "http.disconnect":
                pass
            self.has_gone = block.cancel()

        self._watch = asyncio.create_task(watch())


def _read(model: type[BaseModel], body: bytes) -> Any:
    return model.model_validate(parse_json(body))
