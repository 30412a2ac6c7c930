"""`import`, which fetches a help desk's conversations and macros."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import MofNCompleteColumn, Progress
from typer import Argument, Option

from rejoinder.errors import InputError
from rejoinder_build.importing import chatwoot, zendesk
from rejoinder_build.importing.archive import Archive
from rejoinder_build.importing.client import DeskClient, desk_address
from rejoinder_build.progress import console
from rejoinder_build.readers.desks.mappings import CHATWOOT, ZENDESK
from rejoinder_cli.common import Json, say, secret, show_figures, show_json

app = typer.Typer()
desks = typer.Typer(
    help="Fetch a help desk's conversations and macros. The token is in REJOINDER_DESK_TOKEN.",
    no_args_is_help=True,
)
app.add_typer(desks, name="import")

Url = Annotated[str, Argument(metavar="URL", help="The desk's address, as in your browser.")]
Out = Annotated[
    Path, Option(metavar="DIR", help="The folder to fill. Another run adds what is new.")
]
AllowHttp = Annotated[
    bool, Option("--allow-http", help="Send the token to another machine without TLS.")
]


@desks.command("chatwoot")
def import_chatwoot(
    url: Url,
    account: Annotated[int, Option(min=1, metavar="N", help="The number after /accounts/.")],
    out: Out,
    allow_http: AllowHttp = False,
    json: Json = False,
) -> None:
    """REJOINDER_DESK_TOKEN has an administrator's access token."""
    address = desk_address(url, allow_http)
    with (
        closing(DeskClient(address, chatwoot.headers(_token()), console.print)) as client,
        Archive(out, CHATWOOT.name, f"{address}app/accounts/{account}") as archive,
        _counting() as advance,
    ):
        counts = chatwoot.fetch(client, archive, account, advance)
    _report(counts, out, json)


@desks.command("zendesk")
def import_zendesk(url: Url, out: Out, allow_http: AllowHttp = False, json: Json = False) -> None:
    """REJOINDER_DESK_TOKEN has an administrator's OAuth token, or EMAIL/token:API_TOKEN."""
    address = desk_address(url, allow_http)
    with (
        closing(DeskClient(address, zendesk.headers(_token()), console.print)) as client,
        Archive(out, ZENDESK.name, str(address)) as archive,
        _counting() as advance,
    ):
        counts = zendesk.fetch(client, archive, advance, console.print)
    _report(counts, out, json)


def _token() -> str:
    token = secret("DESK_TOKEN")
    if token is None:
        raise InputError("set REJOINDER_DESK_TOKEN to the desk's access token")
    if not (token.isascii() and token.isprintable()):
        raise InputError("REJOINDER_DESK_TOKEN has characters that no token has; copy it again")
    return token


@contextmanager
def _counting() -> Iterator[Callable[[int, int | None], None]]:
    """Shows a progress bar, and gives a function that takes the count so far and the total."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, refresh_per_second=2) as bar:
        task = bar.add_task("Conversations", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _report(counts: dict[str, int], out: Path, json: bool) -> None:
    if json:
        show_json(counts)
    else:
        show_figures(counts)
        say(f"Next: rejoinder build {out} --out release")
