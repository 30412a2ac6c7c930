"""The zip of a private Zendesk app. It holds addresses, and no key."""

import json
import re
from importlib import resources
from importlib.metadata import version
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from rejoinder.errors import InputError
from rejoinder.web.bundle import bundle

_DESK_FILES = ("zendesk.html", "zendesk.js", "html.js", "desk.js", "desk.css")
# Zendesk's pages come over TLS, so they may use plain HTTP only to the agent's own machine.
_REACHABLE = re.compile(r"https://[^/\s]+(/\S*)?|http://(localhost|127\.0\.0\.1)(:\d+)?(/\S*)?")
_SETTINGS = {
    "edge": {"label": "Edge address", "helpText": "As your agents' browsers reach it."},
    "server": {"label": "Server address", "helpText": "As your agents' browsers reach it."},
    "files": {"label": "Files", "helpText": "The address of what `rejoinder embed` wrote."},
    "app_key": {
        "label": "Key",
        "helpText": "What `rejoinder keys add` printed, or a server's REJOINDER_BROWSER_KEY.",
    },
}


def _addresses(edge: str | None, server: str | None, files: str | None) -> dict[str, str]:
    """`files` decides, since the other two are often in the environment for other commands."""
    if files and server:
        return {"server": server, "files": files}
    if edge and not files:
        return {"edge": edge}
    raise InputError("give either --edge, or both --server and --files")


def write_app(out: Path, *, edge: str | None, server: str | None, files: str | None) -> None:
    """Give an `edge`, or else a `server` and the `files` with which the app runs its own edge."""
    addresses = _addresses(edge, server, files)
    for name, address in addresses.items():
        if not _REACHABLE.fullmatch(address):
            raise InputError(f"--{name} must start with https://, or with http://localhost")
    # No setting is secure. Zendesk's proxy fills those in, so conversations would pass through it.
    plain = {"type": "text", "required": True, "secure": False}
    parameters = [plain | {"name": name, "default": url} for name, url in addresses.items()]
    parameters.append(plain | {"name": "app_key", "required": "edge" in addresses})
    words = {
        "name": "Rejoinder",
        "short_description": "Suggests the next reply.",
        "parameters": {name: _SETTINGS[name] for name in [*addresses, "app_key"]},
    }
    manifest = {
        "name": "Rejoinder",
        "author": {"name": "Rejoinder", "email": "rejoinder@example.com"},
        "version": version("rejoinder"),
        "frameworkVersion": "2.0",
        "defaultLocale": "en",
        "private": True,
        "location": {"support": {"ticket_sidebar": {"url": "assets/zendesk.html"}}},
        "parameters": parameters,
    }
    with ZipFile(out, "w", ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=2))
        archive.writestr("translations/en.json", json.dumps({"app": words}, indent=2))
        archive.writestr("assets/rejoinder.js", bundle())
        for name in _DESK_FILES:
            source = resources.files("rejoinder_edge").joinpath("desks", name)
            archive.writestr(f"assets/{name}", source.read_bytes())
