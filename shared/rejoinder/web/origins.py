"""Which web pages can reach a service through their visitor's browser."""

import ipaddress
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from rejoinder.errors import InputError
from rejoinder.web.refusals import refusal

# Origins that CORS knows apart from sites: any page at all, and a page such as a local file.
SPECIAL_ORIGINS = "*", "null"
_MAX_HOST_BYTES = 300  # more than any name and port take
_DEFAULT_PORTS = {"http": 80, "https": 443}
_PLACE = re.compile(r"[\w.:\[\]-]+")  # nothing that could end a header's value, or act as a pattern


class LocalHostsOnly:
    """Guards a service without a token against DNS rebinding.

    Any site could reach it by pointing its own name at 127.0.0.1. That name in the `Host` header
    gives it away.
    """

    def __init__(self, app: ASGIApp, own_name: str, variable: str) -> None:
        self._app = app
        self._own_name = own_name.lower()
        self._reason = f"without {variable}, this service answers only to localhost or an address"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for name, value in scope.get("headers", ()):
            if name == b"host" and not _is_local(value[:_MAX_HOST_BYTES], self._own_name):
                return await refusal(400, self._reason)(scope, receive, send)
        return await self._app(scope, receive, send)


@lru_cache(maxsize=16)
def _is_local(header: bytes, own_name: str) -> bool:
    name = re.sub(r":\d*$", "", header.decode("latin-1").lower())
    # No site can register a name without a dot, such as a container's or an nginx upstream's.
    if "." not in name or name == own_name:
        return True
    top_level_domain = name.rstrip(".").rpartition(".")[2]
    if top_level_domain == "localhost":
        return True
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True


def allow_origins(
    app: ASGIApp, origins: Sequence[str], headers: Sequence[str] = ("Authorization",)
) -> ASGIApp:
    if not origins:
        return app
    allowed = []
    subdomain_patterns = []
    for given in origins:
        origin = given if given in SPECIAL_ORIGINS else origin_pattern(given)
        allowed.append(origin)
        if "*." in origin:
            subdomain_patterns.append(re.escape(origin).replace(r"\*", r"[\w.-]+"))
    return CORSMiddleware(
        app,
        allow_origins=allowed,
        allow_methods=["GET", "POST"],
        allow_headers=headers,
        allow_origin_regex="|".join(subdomain_patterns) or None,
        allow_private_network=True,  # a public page asks for this before it calls the device
    )


def origin_pattern(origin: str, option: str = "--cors-origin") -> str:
    """The origin as a browser sends it, except that `*.` may stand for a site's subdomains."""
    if found := re.fullmatch(r"(\w+://)\*\.([^./]+\..+)", origin):
        scheme, site = found.groups()
        return as_browsers_send(scheme + site, option).replace("://", "://*.")
    return as_browsers_send(origin, option)


def as_browsers_send(origin: str, option: str = "--cors-origin") -> str:
    """The origin in lower case and in ASCII, with no path and no default port."""
    with suppress(ValueError):
        url = urlsplit(origin.strip().lower())
        is_default = url.port == _DEFAULT_PORTS.get(url.scheme)
        place = url.netloc.removesuffix(f":{url.port}") if is_default else url.netloc
        place = place.encode("idna").decode()
        if url.scheme and url.hostname and _PLACE.fullmatch(place):
            return f"{url.scheme}://{place}"
    raise InputError(f"{option} {origin!r} must be one origin, as in https://app.example")
