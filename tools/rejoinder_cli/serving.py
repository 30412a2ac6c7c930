"""`server` and `edge`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rejoinder.errors import InputError, needing
from rejoinder.sync.settings import (
    DEFAULT_DEADLINE_SECONDS,
    EXTENDED_DEADLINE_SECONDS,
    SHORTEST_DEADLINE_SECONDS,
    SHORTEST_POLL_SECONDS,
    Settings,
)
from rejoinder_cli.common import DEFAULT_SERVER, Server, secret

app = typer.Typer()

Host = Annotated[str, Option(help="The address to listen on. Off loopback, a token is required.")]
Port = Annotated[int, Option(min=0, max=65535, help="The port to listen on.")]
AppKeysFile = Annotated[
    Path, Option(metavar="FILE", help="The file of app keys, which `rejoinder keys` writes.")
]
DEFAULT_APP_KEYS = Path("app-keys.json")


@app.command()
def server(
    store: Annotated[
        str,
        Option(
            metavar="DIR|URL",
            help="A folder, or redis://host:port. "
            "For a cluster, name several of its nodes: redis://a:6379,b:6379.",
        ),
    ] = "store",
    host: Host = "127.0.0.1",
    port: Port = 8100,
    collect_after_seconds: Annotated[
        float, Option(min=1, help="Delete blobs that have been unused for this long.")
    ] = 86_400,
    cors_origin: Annotated[
        list[str] | None,
        Option(
            metavar="ORIGIN", help="Let this origin's pages run an edge, and so read every reply."
        ),
    ] = None,
) -> None:
    """Serve releases to edges, and take publishes and edits.

    Writes need REJOINDER_ADMIN_TOKEN. Reads need REJOINDER_READ_TOKEN, if it is set.
    Pages may hold REJOINDER_BROWSER_KEY, which only reads releases and sends feedback.
    """
    with needing("server"):
        from rejoinder.web.running import keep_local, serve
        from rejoinder_server.app import ServerSettings, allow_edges_in_pages, create_app

    read_token = secret("READ_TOKEN")
    browser_key = secret("BROWSER_KEY")
    admin_token = secret("ADMIN_TOKEN")
    if browser_key and browser_key == admin_token:
        raise InputError(
            "REJOINDER_BROWSER_KEY is in every page, so it must not be the admin token"
        )
    settings = ServerSettings(store, collect_after_seconds, admin_token, read_token, browser_key)
    service = create_app(settings)
    shared = allow_edges_in_pages(service, cors_origin or [])
    local = keep_local(shared, host, read_token or browser_key, "REJOINDER_READ_TOKEN")
    serve(local, host, port, on_stop=service.state.on_stop)


@app.command()
def edge(
    server: Server = DEFAULT_SERVER,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    cache_dir: Annotated[
        Path | None, Option(metavar="DIR", help="By default, one per server in ~/.cache/rejoinder.")
    ] = None,
    cache_mb: Annotated[float, Option(min=0, help="RAM for clusters.")] = Settings.cache_mb,
    disk_mb: Annotated[float, Option(min=0, help="Disk for clusters.")] = Settings.disk_mb,
    deadline_seconds: Annotated[
        float | None,
        Option(
            min=SHORTEST_DEADLINE_SECONDS,
            help="The longest that a call waits for the server.",
            show_default=f"{DEFAULT_DEADLINE_SECONDS}, "
            f"or {EXTENDED_DEADLINE_SECONDS} for a download that will end by then",
        ),
    ] = None,
    poll_seconds: Annotated[
        float, Option(min=SHORTEST_POLL_SECONDS, help="How often an idle edge asks the server.")
    ] = Settings.poll_seconds,
    prefetch: Annotated[
        bool, Option("--prefetch", help="Fill the disk cache, ahead of going offline.")
    ] = False,
    exhaustive: Annotated[
        bool, Option("--exhaustive", help="Hold and score every reply: the reference for routing.")
    ] = False,
    cors_origin: Annotated[
        list[str] | None, Option(metavar="ORIGIN", help="Let this origin's pages call the edge.")
    ] = None,
    app_keys: AppKeysFile = DEFAULT_APP_KEYS,
) -> None:
    """Answer /respond on this device.

    Sends REJOINDER_READ_TOKEN to the server. Calls need REJOINDER_API_KEY, if it is set.
    """
    # The edge's arrays are too small to share out, and each idle BLAS thread holds memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with needing("edge"):
        from rejoinder.web.running import keep_local, serve
        from rejoinder_edge.app import create_app
        from rejoinder_edge.app_keys import AppKeys

    settings = Settings(
        cache_dir=cache_dir,
        cache_mb=cache_mb,
        disk_mb=disk_mb,
        deadline_seconds=deadline_seconds,
        poll_seconds=poll_seconds,
        prefetch=prefetch,
        exhaustive=exhaustive,
        read_token=secret("READ_TOKEN"),
    )
    key = secret("API_KEY")
    service = create_app(server, settings, key, cors_origin or [], AppKeys(app_keys))
    serve(keep_local(service, host, key, "REJOINDER_API_KEY"), host, port, on_device=True)
