"""Serves the demo's inbox, on an origin of its own as a help desk would be."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from threading import Thread

from rejoinder.errors import RejoinderError
from rejoinder.web.bundle import bundle
from rejoinder_cli.browser.site import write_site
from rejoinder_cli.common import say
from rejoinder_cli.embedding import add_key


class _QuietFileHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serve_inbox(edge: str, app_keys: Path, server: str | None = None) -> Iterator[str]:
    """Gives the inbox's address. Its page runs an edge for `server`, or else calls `edge`."""
    with (
        tempfile.TemporaryDirectory() as site,
        ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietFileHandler, directory=site)) as host,
    ):
        shutil.copytree(str(files(__package__) / "inbox"), site, dirs_exist_ok=True)
        shutil.copytree(str(files("rejoinder.web") / "common"), Path(site, "common"))
        origin = f"http://127.0.0.1:{host.server_port}"
        if server and _try_writing_edge(Path(site)):
            settings = {"server": server}
        else:
            Path(site, "rejoinder.js").write_text(bundle(), "utf-8")
            settings = {"edge": edge, "app-key": add_key(app_keys, "inbox", [origin])}
        Path(site, "settings.json").write_text(json.dumps(settings))
        Thread(target=host.serve_forever, daemon=True).start()
        try:
            yield origin
        finally:
            host.shutdown()


def _try_writing_edge(site: Path) -> bool:
    """This takes Node.js and a network, and the demo must run with Python alone."""
    say("Preparing the edge that runs in the inbox's page.")
    try:
        write_site(site)
    except RejoinderError as error:
        say(f"The inbox calls the local edge instead: {error}")
        return False
    return True
