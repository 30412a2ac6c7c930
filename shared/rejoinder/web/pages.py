"""A service's web page: a folder of plain files, beside those that both pages use."""

from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from rejoinder.web.guard import PAGE_ASSETS

_HEADERS = {
    # Trusted types make it an error to hand the page any text as HTML.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # or an upgrade could leave a browser with a mix of modules
}


class _Assets(StaticFiles):
    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers.update(_HEADERS)
        return response


def add_page(app: FastAPI, package: str, folder: str) -> None:
    """Serve the folder's index.html at `/`. It needs no token, and holds no data."""
    for owner, name in ((package, folder), (__package__, "common")):
        app.mount(f"{PAGE_ASSETS}/{name}", _Assets(packages=[(owner, name)]))

    @app.get("/", include_in_schema=False)
    def page() -> HTMLResponse:
        html = files(package).joinpath(folder, "index.html").read_bytes()
        return HTMLResponse(html, headers=_HEADERS)
