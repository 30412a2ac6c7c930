"""Reading JSON bodies, and saying what is wrong with one without repeating its text."""

import re
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json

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


def explain_invalid(problems: Sequence[Mapping[str, Any]]) -> Response:
    return refusal(
        422, [{key: item[key] for key in ("loc", "msg", "type")} for item in problems[:10]]
    )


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
