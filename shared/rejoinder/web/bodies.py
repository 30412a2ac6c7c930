"""Reading JSON bodies within their limits, in FastAPI's routes."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute

from rejoinder.json_bodies import SMALL_BYTES, BodyError, load_json

T = TypeVar("T")
Handler = Callable[[Request], Coroutine[Any, Any, Response]]


async def read_body(read: Callable[[bytes], T], body: bytes) -> T:
    """A large body is read on a thread, so that other requests go on."""
    return read(body) if len(body) <= SMALL_BYTES else await asyncio.to_thread(read, body)


def parse_json(body: bytes) -> Any:
    try:
        return load_json(body)
    except BodyError as error:
        raise HTTPException(error.status, [error.as_problem()]) from None


class _JsonRequest(Request):
    async def json(self) -> Any:
        return await read_body(parse_json, await self.body())


class JsonRoute(APIRoute):
    """An ordinary FastAPI route, with `parse_json` for its body."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_json(request: Request) -> Response:
            return await handle(_JsonRequest(request.scope, request.receive))

        return handle_json
