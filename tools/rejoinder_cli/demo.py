"""`demo`: the whole product on one machine, with nothing to set up."""

import json
import os
import secrets
import shlex
import signal
import sys
import tempfile
import time
import webbrowser
from contextlib import ExitStack, closing, suppress
from importlib.resources import files
from inspect import unwrap
from pathlib import Path
from typing import Annotated

import typer

from rejoinder_build.readers import Columns
from rejoinder_cli.admin import Admin
from rejoinder_cli.building import build
from rejoinder_cli.common import say
from rejoinder_cli.demo_inbox import serve_inbox
from rejoinder_cli.processes import free_port, service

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

        # The inbox and the server each need the other's address, so the ports are chosen first.
        port = free_port(port)
        server_port = free_port(0)
        edge = f"http://127.0.0.1:{port}"
        server = f"http://127.0.0.1:{server_port}"
        keys = scratch / "app-keys.json"
        inbox = stack.enter_context(serve_inbox(edge, keys, server))
        token = secrets.token_urlsafe()
        options = ["--store", scratch / "store", "--cors-origin", inbox]
        server = stack.enter_context(service(token, server_port, "server", *options))
        with closing(Admin(server, token)) as admin:
            admin.publish(scratch / "release")
        options = ["--server", server, "--cache-dir", scratch / "cache", "--app-keys", keys]
        edge = stack.enter_context(service("", port, "edge", *options))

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
    has_display = "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    return sys.stdout.isatty() and (has_display or sys.platform != "linux")
