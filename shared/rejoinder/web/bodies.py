"""Reading JSON bodies, and saying what is wrong with one without repeating its text."""

import asyncio
import gc
import re
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json

from rejoinder.web.guard import refusal

T = TypeVar("T")
Handler = Callable[[Request], Coroutine[Any, Any, Response]]

# Arrays, objects and their fields. Two bytes of JSON can make one, which takes 80 in Python.
MAX_NODES = 100_000
# pydantic lists an error for each field that a model forbids.
MAX_FIELDS = 100
# Reading this much takes a few milliseconds at worst, and mostly less than a change of thread.
_INLINE_BYTES = 2**14

# Group 1 is what stays: an escaped backslash, or a whole pair. An app that cuts a text through
# an emoji sends half a pair, and that should not cost its user the rest of the conversation.
_HALF_PAIR = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)


async def read_body(read: Callable[[bytes], T], body: bytes) -> T:
    """A large body is read on a thread, so that other requests go on."""
    return read(body) if len(body) <= _INLINE_BYTES else await asyncio.to_thread(read, body)


def parse_json(body: bytes) -> Any:
    """pydantic's parser, which also refuses anything nested more than 200 deep."""
    is_small = len(body) <= _INLINE_BYTES
    if not is_small and _count_nodes(body) > MAX_NODES:
        raise _invalid(f"the body has over {MAX_NODES} arrays, objects and fields", "too_long")
    if b"\\u" in body:
        body = _HALF_PAIR.sub(lambda escape: escape[1] or b"", body)
    # Both the collector and the cache of keys would multiply the time that a large body takes.
    gc.disable()
    try:
        value = from_json(body, allow_inf_nan=False, cache_strings=is_small and "keys")
    except ValueError as error:
        raise _invalid(f"invalid JSON: {error}", "json_invalid") from None
    finally:
        gc.enable()
    if isinstance(value, dict) and len(value) > MAX_FIELDS:
        raise _invalid(f"the body has over {MAX_FIELDS} fields", "too_long")
    return value


def _count_nodes(body: bytes) -> int:
    text = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    outside_strings = text[~np.logical_xor.accumulate(text == ord('"'))].tobytes()
    return sum(map(outside_strings.count, b"[{:"))


def _invalid(message: str, kind: str) -> HTTPException:
    return HTTPException(422, [{"loc": ["body"], "msg": message, "type": kind}])


def explain_invalid(problems: Sequence[Mapping[str, Any]]) -> Response:
    return refusal(
        422, [{key: item[key] for key in ("loc", "msg", "type")} for item in problems[:10]]
    )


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
