"""What the routes share, mostly so that a large body or answer holds up nothing else."""

from collections.abc import AsyncIterable, AsyncIterator
from typing import Annotated, Any

from fastapi import Header, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError

from rejoinder.web.bodies import Handler, parse_json, read_body

IfNoneMatch = Annotated[str, Header()]

_LISTED_PROBLEMS = 10


def takes(media_type: str, schema: dict[str, str]) -> dict[str, object]:
    """Describes to OpenAPI a body that its route reads by itself."""
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


def streamed(opening: bytes, groups: AsyncIterable[bytes], closing: bytes) -> Response:
    """JSON whose middle is the items of some JSON arrays or objects, one after another."""

    async def pieces() -> AsyncIterator[bytes]:
        before = opening
        async for group in groups:
            if items := group[1:-1]:  # without its brackets
                yield before + items
                before = b","
        yield closing if before == b"," else opening + closing

    return StreamingResponse(pieces(), media_type="application/json")


class LargeJsonRoute(APIRoute):
    """Validates its body on a thread. FastAPI then finds it valid already."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()
        model = TypeAdapter(self.endpoint.__annotations__["body"])

        def validate(body: bytes) -> Any:
            try:
                return model.validate_python(parse_json(body))
            except ValidationError as error:
                problems = [
                    {"loc": ["body", *item["loc"]], "msg": item["msg"], "type": item["type"]}
                    for item in error.errors()[:_LISTED_PROBLEMS]
                ]
                raise HTTPException(422, problems) from None

        class Validated(Request):
            async def json(self) -> Any:
                return await read_body(validate, await self.body())

        async def handle_validated(request: Request) -> Response:
            return await handle(Validated(request.scope, request.receive))

        return handle_validated
