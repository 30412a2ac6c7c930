"""`cache-demo`: what an edge's cache saves, measured on generated conversations."""

import asyncio
import json
import secrets
import signal
import tempfile
from contextlib import ExitStack, closing
from inspect import unwrap
from pathlib import Path
from typing import Annotated

import typer

from rejoinder.errors import InputError, needing
from rejoinder.release.folder import ReleaseFolder
from rejoinder_build.readers import Columns
from rejoinder_cli.admin import Admin
from rejoinder_cli.building import build
from rejoinder_cli.common import say, show_table
from rejoinder_cli.generated_chats import Chat, generated_chats
from rejoinder_cli.processes import service
from rejoinder_cli.replay import Run, Script, replay

app = typer.Typer()

_LOGGED_CHATS = 2500  # enough for the store to need clusters
_CACHE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)  # how much of the store each edge's cache holds


@app.command("cache-demo")
def cache_demo(
    page: Annotated[Path, typer.Option(metavar="FILE", help="Where the page goes.")] = Path(
        "cache-demo.html"
    ),
    conversations: Annotated[int, typer.Option(min=1, help="Replay this many on each edge.")] = 200,
    release: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the release here. One that is there is used again."),
    ] = None,
) -> None:
    """Build a store with clusters, load-test caches of several sizes, and draw the result."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not page.parent.is_dir():
        raise InputError(f"there is no folder {page.parent} for the page")
    with needing("build"):
        from rejoinder_cli.cache_page import COLUMNS, rows_of, write_page
    with needing("server"):
        import redis  # noqa: F401  (so that a missing extra is named before the long build)

    with tempfile.TemporaryDirectory(prefix="rejoinder-demo-") as name:
        scratch = Path(name)
        release = release or scratch / "release"
        if not (release / "manifest.json").exists():
            _build(scratch / "generated.jsonl", release)
        manifest = ReleaseFolder(release).manifest()
        store_bytes = sum(blob.size for blob in manifest.clusters())
        if not store_bytes:
            raise InputError(f"{release} has no clusters, so an edge has nothing to fetch")
        sizes = [share * store_bytes / 1e6 for share in _CACHE_SHARES]
        runs = _load_test(release, sizes, conversations, scratch)
    show_table(COLUMNS, rows_of(manifest, runs))
    write_page(manifest, runs, page)
    say(f"\nThe conversations are generated. The charts are in {page.absolute()}", "bold")


def _build(logs: Path, release: Path) -> None:
    chats = generated_chats(_LOGGED_CHATS, seed=0)
    logs.write_text("".join(json.dumps({"messages": chat}) + "\n" for chat in chats))
    unwrap(build)([logs], release, Columns(), keep_all=True)


def _load_test(release: Path, sizes: list[float], count: int, scratch: Path) -> dict[float, Run]:
    """Replays the same new conversations on a new edge for each size of cache, in megabytes."""
    scripts = [_script_of(chat) for chat in generated_chats(count, seed=1, skew=1)]
    token = secrets.token_urlsafe()
    runs = {}
    with ExitStack() as stack:
        server = stack.enter_context(service(token, 0, "server", "--store", scratch / "store"))
        with closing(Admin(server, token)) as admin:
            admin.publish(release)
        for size in sizes:
            say(f"Replaying {count:,} conversations with a cache of {size:.1f} MB")
            cache = "--cache-dir", scratch / f"cache-{size}", "--cache-mb", size, "--disk-mb", size
            with service("", 0, "edge", "--server", server, *cache) as edge:
                runs[size] = asyncio.run(replay(scripts, [edge], concurrency=1, cold=False))
    return runs


def _script_of(chat: Chat) -> Script:
    """A call after each of the customer's messages, which alternate with the agent's."""
    return [chat[:end] for end in range(1, len(chat), 2)]
