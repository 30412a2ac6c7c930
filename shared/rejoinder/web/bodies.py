"""Reading JSON bodies, and saying what is wrong with one without repeating its text."""

import re
from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints

from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from rejoinder.web.guard import refusal

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

# Group 1 is what stays: an escaped backslash, or a whole pair. An app that cuts a text through
# an emoji sends half a pair, and that should not cost its user the rest of the conversation.
_HALF_PAIR = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)


def parse_json(body: bytes) -> Any:
    """pydantic's parser, which also refuses anything nested more than 200 deep."""
    try:
        return from_json(
            _HALF_PAIR.sub(rb"\1", body) if b"\\u" in body else body,
            allow_inf_nan=False,
            cache_strings="keys",
        )
    except ValueError as error:
        problem = {"loc": ["body"], "msg": f"invalid JSON: {error}", "type": "json_invalid"}
        raise HTTPException(422, [problem]) from None


async def explain_invalid(_: Request, error: RequestValidationError) -> Response:
    problems = [{key: item[key] for key in ("loc", "msg", "type")} for item in error.errors()[:10]]
    return refusal(422, problems)


class _JsonRequest(Request):
    async def json(self) -> Any:
        return parse_json(await self.body())


class JsonRoute(APIRoute):
    """An ordinary FastAPI route, with `parse_json` for its body."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_json(request: Request) -> Response:
            return await handle(_JsonRequest(request.scope, request.receive))

        return handle_json


class DirectRoute(APIRoute):
    """For an endpoint whose one parameter is `body`.

    FastAPI still documents it, but its dependency solving and response checking are skipped:
    together they would take as long as finding the reply does.
    """

    def get_route_handler(self) -> Handler:
        model: type[BaseModel] = get_type_hints(self.endpoint)["body"]

        async def handle(request: Request) -> Response:
            try:
                body = model.model_validate(parse_json(await request.body()))
            except ValidationError as error:
                problems = [{**item, "loc": ("body", *item["loc"])} for item in error.errors()]
                raise RequestValidationError(problems) from None
            return Response(to_json(await self.endpoint(body)), media_type="application/json")

        return handle
