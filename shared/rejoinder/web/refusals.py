"""The answers with which a service turns a request down. Each is `{"detail": ...}`."""

from collections.abc import Mapping, Sequence
from typing import Any

from starlette.responses import JSONResponse

from rejoinder.client import MAX_PROBLEMS_SHOWN
from rejoinder.errors import InputError, RejoinderError

_HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def refusal(status: int, detail: object) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, _HEADERS_BY_STATUS.get(status))


def explain(error: RejoinderError) -> JSONResponse:
    return refusal(error.status, str(error))


def explain_invalid(problems: Sequence[Mapping[str, Any]]) -> JSONResponse:
    """Lists pydantic's problems without their `input`, which would repeat the request's text."""
    detail = []
    for problem in problems[:MAX_PROBLEMS_SHOWN]:
        detail.append({"loc": problem["loc"], "msg": problem["msg"], "type": problem["type"]})
    return refusal(InputError.status, detail)
