"""What an edge serves to browsers: /docs, the playground, and `/embed` for other sites.

None of it needs a key, or holds data.
"""

from collections.abc import Sequence
from html import escape
from importlib.resources import files

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse

from rejoinder.web.bundle import bundle
from rejoinder.web.guard import EMBEDS
from rejoinder.web.pages import add_assets, add_page, page_headers
from rejoinder.web.service import add_endpoints, new_app
from rejoinder.web.shortcut import Endpoint
from rejoinder_edge.app_keys import AppKeys


def pages_app(endpoints: Sequence[Endpoint], keys: AppKeys, cors_origins: Sequence[str]) -> FastAPI:
    """It has the endpoints too, to describe them and to refuse a wrong method for their paths."""
    service = new_app("Rejoinder edge")
    add_endpoints(service, endpoints)
    add_page(service, "rejoinder_edge", "playground")
    add_assets(service, "rejoinder_edge", "desks")

    @service.get(f"{EMBEDS}/rejoinder.js", include_in_schema=False)
    def module() -> Response:
        headers = page_headers() | {"Access-Control-Allow-Origin": "*"}
        return Response(bundle(), media_type="text/javascript", headers=headers)

    @service.get(f"{EMBEDS}/chatwoot", include_in_schema=False)
    def chatwoot(app: str | None = None) -> HTMLResponse:
        """The origins of the named app may frame it. With no name, every stated origin may."""
        origins = [] if app else list(cors_origins)
        for each in keys.apps():
            if app is None or app == each.name:
                origins += each.origins
        page = files("rejoinder_edge").joinpath("desks", "chatwoot.html").read_text("utf-8")
        page = page.replace("{origins}", escape(" ".join(origins)))
        return HTMLResponse(page, headers=page_headers(framed_by=origins))

    return service
