"""`demo`: the whole product on one machine, with nothing to set up."""

import json
import secrets
import shlex
import signal
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from importlib.resources import files
from inspect import unwrap
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from rejoinder import Client
from rejoinder_build.readers import Columns
from rejoinder_cli.admin import Admin
from rejoinder_cli.building import build
from rejoinder_cli.common import say
from rejoinder_cli.processes import service

app = typer.Typer()

_VARIABLES = {"name": "Ada", "credit": "$12.50"}
_LOOK_UP = [
    {"role": "user", "content": "Where is order 48213?"},
    {
        "role": "tool",
        "content": '{"order": 48213, "status": "shipped", "carrier": "DHL", "eta": "Friday"}',
    },
]
_SPEAKERS = {"user": "customer", "tool": "look-up"}


class Scene(NamedTuple):
    lesson: str
    messages: list[dict[str, str]]
    draft: str = ""


def _asking(text: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": text}]


_SCENES = [
    Scene("A reply learnt from the logs is filled in from a look-up.", _LOOK_UP),
    Scene(
        "Another result gets another reply.",
        [
            *_asking("Where is order 90417?"),
            {"role": "tool", "content": '{"error": "order not found"}'},
        ],
    ),
    Scene(
        "An approved answer takes the app's variables.", _asking("Do I have any store credit left?")
    ),
    Scene("Several replies may fit.", _asking("Do you do anything for gifts?")),
    Scene(
        "What the agent types narrows them.", _asking("Do you do anything for gifts?"), "Digital"
    ),
    Scene("Where nothing fits, nothing is suggested.", _asking("Who won the football last night?")),
    Scene("A silenced topic is left to a person.", _asking("You will be hearing from my lawyer")),
]


@app.command()
def demo(
    port: Annotated[int, typer.Option(help="The edge's port, if it is free.")] = 8000,
) -> None:
    """Build the example support desk, and serve it until Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    examples = Path(str(files("rejoinder_examples").joinpath("faq.csv"))).parent
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rejoinder-demo-")))
        sources = [examples / "conversations.jsonl", examples / "faq.csv"]
        unwrap(build)(sources, scratch / "release", Columns(), silence=examples / "silence.txt")

        token = secrets.token_urlsafe()
        server = stack.enter_context(service(token, 0, "server", "--store", scratch / "store"))
        with closing(Admin(server, token)) as admin:
            admin.publish(scratch / "release")
        options = ["--server", server, "--cache-dir", scratch / "cache"]
        edge = stack.enter_context(service("", port, "edge", *options))

        say(f"\nThe app passes the variables {json.dumps(_VARIABLES)}.")
        with Client(edge) as client:
            for scene in _SCENES:
                _play(client, scene)
        body = json.dumps({"messages": _LOOK_UP, "variables": {"name": "Ada"}})
        # A browser never sends a fragment, so the token reaches no log.
        say(f"\nThe owner's console: {server}/#token={token}", "bold")
        say(f"The playground:      {edge}/")
        say(f"The API:             {edge}/docs\n")
        say(f"curl {edge}/respond -H 'Content-Type: application/json' -d {shlex.quote(body)}")
        say("\nServing until Ctrl-C.")
        while True:
            time.sleep(3600)


def _play(client: Client, scene: Scene) -> None:
    say(f"\n{scene.lesson}", "bold")
    for message in scene.messages:
        say(f"  {_SPEAKERS[message['role']]:>9}: {message['content']}")
    if scene.draft:
        say(f"  {'typing':>9}: {scene.draft}")
    answer = client.respond(scene.messages, 2, variables=_VARIABLES, draft=scene.draft)
    for reply in answer.replies:
        say(f"  suggested: {reply.text}", "cyan")
    if answer.reason:
        say(f"  suggested: nothing ({answer.reason})", "dim")
    if shown := [reply.id for reply in answer.replies]:
        client.feedback(shown, sent=shown[0])  # which the console's usage page then shows
