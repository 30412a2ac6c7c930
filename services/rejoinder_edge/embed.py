"""`/embed`: what an edge serves to other sites. None of it needs a key, or holds data."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse

from rejoinder.web.bundle import bundle
from rejoinder.web.guard import EMBEDS
from rejoinder.web.origins import as_browsers_send
from rejoinder.web.pages import add_assets, page_headers
from rejoinder_edge.app_keys import AppKeys


def add_embeds(service: FastAPI, keys: AppKeys, cors_origins: Sequence[str]) -> None:
    add_assets(service, "rejoinder_edge", "desks")
    trusted = [as_browsers_send(each) for each in cors_origins if each not in ("*", "null")]

    @service.get(f"{EMBEDS}/rejoinder.js", include_in_schema=False)
    def module() -> Response:
        headers = page_headers() | {"Access-Control-Allow-Origin": "*"}
        return Response(bundle(), media_type="text/javascript", headers=headers)

    @service.get(f"{EMBEDS}/chatwoot", include_in_schema=False)
    def chatwoot(app: str | None = None) -> HTMLResponse:
        """For the origins of one app, if it is named, and otherwise for all that are stated."""
        origins = [] if app else [*trusted]
        origins += [o for each in keys.apps() if app in (None, each.name) for o in each.origins]
        page = files("rejoinder_edge").joinpath("desks", "chatwoot.html").read_text("utf-8")
        page = page.replace("{origins}", escape(" ".join(origins)))
        return HTMLResponse(page, headers=page_headers(framed_by=origins))
