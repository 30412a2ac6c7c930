"""Making a FastAPI app into a Rejoinder service."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from prometheus_client import CollectorRegistry
from starlette.types import Lifespan

from rejoinder.errors import RejoinderError
from rejoinder.web.guard import DOCS_ASSETS, OPEN_PATHS
from rejoinder.web.monitoring import monitoring_endpoints
from rejoinder.web.refusals import explain, explain_invalid
from rejoinder.web.shortcut import Endpoint


def new_app(title: str, lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    """An app that explains Rejoinder's errors, and whose /docs needs nothing from the internet."""
    app = FastAPIOffline(
        title=title,
        version=version("rejoinder"),
        lifespan=lifespan,
        redoc_url=None,
        static_url=DOCS_ASSETS,
    )

    @app.exception_handler(RequestValidationError)
    async def on_invalid(_: Request, error: RequestValidationError) -> Response:
        return explain_invalid(error.errors())

    @app.exception_handler(RejoinderError)
    async def on_error(_: Request, error: RejoinderError) -> Response:
        return explain(error)

    _describe_tokens(app)
    return app


def add_endpoints(app: FastAPI, endpoints: Iterable[Endpoint]) -> None:
    for endpoint in endpoints:
        options: dict[str, Any] = {"tags": [endpoint.tag], "status_code": endpoint.status}
        if endpoint.answer:
            options["response_model"] = endpoint.answer
        if not endpoint.is_json:
            options["response_class"] = Response
        app.add_api_route(endpoint.path, endpoint.handle, methods=[endpoint.method], **options)


def add_common_parts(app: FastAPI, registry: CollectorRegistry) -> None:
    """Adds /healthz and /metrics."""
    add_endpoints(app, monitoring_endpoints(registry))


def _describe_tokens(app: FastAPI) -> None:
    """Tokens are checked before routing, so FastAPI must be told which calls need one."""
    describe = app.openapi

    def describe_with_tokens() -> dict[str, Any]:
        spec = describe()
        spec["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
        for path in spec["paths"].keys() - OPEN_PATHS:
            for operation in spec["paths"][path].values():
                operation["security"] = [{"bearer": []}]
        return spec

    app.openapi = describe_with_tokens  # type: ignore[method-assign]
