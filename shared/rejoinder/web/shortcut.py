"""A short way from the socket to the endpoints that must be quick."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, get_type_hints

from fastapi import HTTPException
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from rejoinder.errors import RejoinderError
from rejoinder.web.bodies import explain_invalid, parse_json
from rejoinder.web.guard import refusal
from rejoinder.web.service import explain

Endpoint = Callable[[Any], Awaitable[object]]


class Shortcut:
    """Answers POSTs to `endpoints`, whose one parameter is `body`. It goes inside a `Guard`.

    FastAPI still documents them, but its routing, dependency solving and response checking are
    skipped: together they would take as long as finding the reply does.
    """

    def __init__(self, app: ASGIApp, endpoints: Mapping[str, Endpoint]) -> None:
        self._app = app
        self._routes = {
            ("POST", path): (endpoint, get_type_hints(endpoint)["body"].model_validate)
            for path, endpoint in endpoints.items()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (route := self._routes.get((scope.get("method", ""), scope.get("path", "")))):
            return await self._app(scope, receive, send)
        endpoint, validate = route
        try:
            body = validate(parse_json((await receive())["body"]))
        except ValidationError as error:
            problems = [{**item, "loc": ("body", *item["loc"])} for item in error.errors()]
            return await explain_invalid(problems)(scope, receive, send)
        except HTTPException as error:
            return await refusal(error.status_code, error.detail)(scope, receive, send)
        try:
            answer = to_json(await endpoint(body))
        except RejoinderError as error:
            return await explain(error)(scope, receive, send)
        headers = [(b"content-length", b"%d" % len(answer)), (b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": answer})
        return None
