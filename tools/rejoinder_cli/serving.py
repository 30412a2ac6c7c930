"""`server` and `edge`."""

import hashlib
import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rejoinder_cli.common import DEFAULT_SERVER, Server, needing, secret

app = typer.Typer()

Host = Annotated[str, Option(help="The address to listen on. Off loopback, a token is required.")]
Port = Annotated[int, Option(min=0, max=65535, help="The port to listen on.")]


@app.command()
def server(
    store: Annotated[
        str,
        Option(
            metavar="DIR|URL",
            help="A folder, or redis://host:port. For a cluster, name several of its nodes: redis://a:6379,b:6379.",
        ),
    ] = "store",
    host: Host = "127.0.0.1",
    port: Port = 8100,
    collect_after_seconds: Annotated[
        float, Option(min=1, help="Delete blobs that have been unused for this long.")
    ] = 86_400,
) -> None:
    """Serve releases to edges, and take publishes and edits.

    Writes need REJOINDER_ADMIN_TOKEN. Reads need REJOINDER_READ_TOKEN, if it is set.
    """
    with needing("server"):
        from rejoinder.web.service import keep_local, serve
        from rejoinder_server.app import Settings, create_app

    settings = Settings(store, collect_after_seconds, secret("ADMIN_TOKEN"), secret("READ_TOKEN"))
    service = create_app(settings)
    local = keep_local(service, host, settings.read_token, "REJOINDER_READ_TOKEN")
    serve(local, host, port, on_stop=getattr(service.state, "on_stop", lambda: None))


@app.command()
def edge(
    server: Server = DEFAULT_SERVER,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    cache_dir: Annotated[
        Path | None, Option(metavar="DIR", help="By default, one per server in ~/.cache/rejoinder.")
    ] = None,
    cache_mb: Annotated[float, Option(min=0, help="RAM for clusters.")] = 64,
    disk_mb: Annotated[float, Option(min=0, help="Disk for clusters.")] = 512,
    deadline_seconds: Annotated[
        float, Option(min=0.05, help="The longest that a call waits for the server.")
    ] = 2,
    poll_seconds: Annotated[float, Option(min=0.01, help="How often to look for changes.")] = 30,
    prefetch: Annotated[
        bool, Option("--prefetch", help="Fill the disk cache, ahead of going offline.")
    ] = False,
    exhaustive: Annotated[
        bool, Option("--exhaustive", help="Hold and score every reply: the reference for routing.")
    ] = False,
    cors_origin: Annotated[
        list[str] | None, Option(metavar="ORIGIN", help="Let this origin's pages call the edge.")
    ] = None,
) -> None:
    """Answer /respond on this device.

    Sends REJOINDER_READ_TOKEN to the server. Calls need REJOINDER_API_KEY, if it is set.
    """
    # The edge's arrays are too small to share out, and each idle BLAS thread holds memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with needing("edge"):
        from rejoinder.sync.settings import Settings
        from rejoinder.web.service import keep_local, serve
        from rejoinder_edge.app import create_app

    settings = Settings(
        server=server,
        cache_dir=cache_dir or _cache_dir_for(server),
        ram_bytes=int(cache_mb * 1e6),
        disk_bytes=int(disk_mb * 1e6),
        deadline_seconds=deadline_seconds,
        poll_seconds=poll_seconds,
        exhaustive=exhaustive,
        prefetch=prefetch and not exhaustive,
        cors_origins=cors_origin or [],
        read_token=secret("READ_TOKEN"),
        api_key=secret("API_KEY"),
    )
    local = keep_local(create_app(settings), host, settings.api_key, "REJOINDER_API_KEY")
    serve(local, host, port, on_battery=True)


def _cache_dir_for(server: str) -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return caches / "rejoinder" / hashlib.sha256(server.rstrip("/").encode()).hexdigest()[:16]
