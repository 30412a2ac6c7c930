"""A short way from the socket to the endpoints that must be quick."""

from collections.abc import Collection
from functools import partial
from typing import Any, get_type_hints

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
        try:
            body = await read_body(read, (await receive())["body"])
        except ValidationError as error:
            problems = [{**item, "loc": ("body", *item["loc"])} for item in error.errors()]
            return await explain_invalid(problems)(scope, receive, send)
        except HTTPException as error:
            return await refusal(error.status_code, error.detail)(scope, receive, send)
        try:
            answer = to_json(await route.endpoint(body))
        except RejoinderError as error:
            return await explain(error)(scope, receive, send)
        headers = [(b"content-length", b"%d" % len(answer)), (b"content-type", b"application/json")]
        status = route.status_code or 200
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": answer})
        return None


def _read(model: type[BaseModel], body: bytes) -> Any:
    return model.model_validate(parse_json(body))
