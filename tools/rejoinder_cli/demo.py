"""`demo`: the whole product on one machine, with nothing to set up."""

import json
import os
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.resources import files
from inspect import unwrap
from pathlib import Path
from typing import Annotated

import httpx
import typer

from rejoinder import RejoinderError
from rejoinder_build.readers import Columns
from rejoinder_cli.admin import Admin
from rejoinder_cli.building import build
from rejoinder_cli.common import say
from rejoinder_cli.demo_inbox import serve_inbox

app = typer.Typer()

_CALL = {
    "messages": [
        {"role": "user", "content": "Where is order 48213?"},
        {
            "role": "tool",
            "content": {"order": 48213, "status": "shipped", "carrier": "DHL", "eta": "Friday"},
        },
    ],
    "variables": {"name": "Ada"},
}
_START_SECONDS = 60


@app.command()
def demo(
    port: Annotated[int, typer.Option(help="The edge's port, if it is free.")] = 8000,
    browser: Annotated[bool, typer.Option(help="Open the inbox, where there is a screen.")] = True,
) -> None:
    """Build the example support desk, and serve it with an agent's inbox until Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    examples = Path(str(files("rejoinder_examples").joinpath("faq.csv"))).parent
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rejoinder-demo-")))
        sources = [examples / "conversations.jsonl", examples / "faq.csv"]
        unwrap(build)(sources, scratch / "release", Columns(), silence=examples / "silence.txt")

        token = secrets.token_urlsafe()
        server = stack.enter_context(_service(token, 0, "server", "--store", scratch / "store"))
        with closing(Admin(server, token)) as admin:
            admin.publish(scratch / "release")
        port, keys = _free_port(port), scratch / "app-keys.json"
        inbox = stack.enter_context(serve_inbox(f"http://127.0.0.1:{port}", keys))
        options = ["--server", server, "--cache-dir", scratch / "cache", "--app-keys", keys]
        edge = stack.enter_context(_service("", port, "edge", *options))

        say(f"\nThe agent's inbox:   {inbox}/", "bold")
        # A browser never sends a fragment, so the token reaches no log.
        say(f"The owner's console: {server}/#token={token}")
        say(f"The playground:      {edge}/")
        say(f"The API:             {edge}/docs")
        say(f"Its app keys:        {keys}\n")
        body = shlex.quote(json.dumps(_CALL))
        say(f"curl {edge}/respond -H 'Content-Type: application/json' -d {body}")
        say("\nServing until Ctrl-C.")
        if browser and _has_screen():
            webbrowser.open(inbox)
        while True:
            time.sleep(3600)


def _has_screen() -> bool:
    """Without one, Python would open a text browser in this terminal."""
    is_graphical = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return sys.stdout.isatty() and bool(is_graphical)


@contextmanager
def _service(admin_token: str, wanted_port: int, *arguments: object) -> Iterator[str]:
    port = _free_port(wanted_port)
    url = f"http://127.0.0.1:{port}"
    env = {name: value for name, value in os.environ.items() if not name.startswith("REJOINDER_")}
    command = [sys.executable, "-m", "rejoinder_cli", *map(str, arguments), "--port", str(port)]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            command, env=env | {"REJOINDER_ADMIN_TOKEN": admin_token}, stderr=log
        ) as process,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(url):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RejoinderError(f"the {arguments[0]} did not start: {log.read().decode()}")
                time.sleep(0.1)
            yield url
        finally:
            process.terminate()


def _is_ready(url: str) -> bool:
    try:
        return httpx.get(f"{url}/readyz", trust_env=False).is_success
    except httpx.TransportError:
        return False


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        return _free_port(0)
