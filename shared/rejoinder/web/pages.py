"""A service's web page: a folder of plain files, beside those that both pages use."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from rejoinder.web.guard import PAGE_ASSETS


def page_headers(framed_by: Sequence[str] = ()) -> dict[str, str]:
    """A page may load only the service's own files, and only these origins may frame it."""
    ancestors = " ".join(framed_by) or "'none'"
    return {
        # Trusted types make it an error to hand the page any text as HTML.
        "Content-Security-Policy": (
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
            "connect-src 'self'; form-action 'none'; base-uri 'none'; "
            f"frame-ancestors {ancestors}; require-trusted-types-for 'script'"
        ),
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-cache",  # or an upgrade could leave a browser with a mix of modules
    }


class _Assets(StaticFiles):
    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers.update(page_headers())
        return response


def add_assets(app: FastAPI, package: str, folder: str) -> None:
    app.mount(f"{PAGE_ASSETS}/{folder}", _Assets(packages=[(package, folder)]))


def add_page(app: FastAPI, package: str, folder: str) -> None:
    """Serve the folder's index.html at `/`. It needs no token, and holds no data."""
    add_assets(app, package, folder)
    add_assets(app, __package__, "common")
    add_assets(app, __package__, "embed")

    @app.get("/", include_in_schema=False)
    def page() -> HTMLResponse:
        html = files(package).joinpath(folder, "index.html").read_bytes()
        return HTMLResponse(html, headers=page_headers())
