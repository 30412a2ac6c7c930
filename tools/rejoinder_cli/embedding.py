"""`embed`, `keys` and `zendesk`: what it takes to put suggestions into another program's page."""

import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from rejoinder.errors import InputError, needing
from rejoinder_cli.common import Json, say, show_json, show_table
from rejoinder_cli.serving import DEFAULT_APP_KEYS, AppKeysFile
from rejoinder_cli.zendesk import write_app
from rejoinder_edge.app_keys import App, changing_apps, digest, new_key, read_apps

app = typer.Typer()
keys = typer.Typer(help="Manage the keys that web pages hold.", no_args_is_help=True)
app.add_typer(keys, name="keys")

DEFAULT_PER_MINUTE = 3000

Name = Annotated[str, Argument(help="The app's name, such as chatwoot.")]


@app.command()
def embed(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write, for any web server.")],
) -> None:
    """Write the static files with which an edge runs in the browser.

    The first run fetches pinned packages with pip and npm, and so needs Node.js.
    """
    with needing("runtime"):
        from rejoinder_cli.browser.site import write_site

    write_site(out)
    say(f"Wrote {out}. Serve it, and start the server with your pages' origin as --cors-origin.")


@keys.command()
def add(
    name: Name,
    origin: Annotated[
        list[str],
        Option(
            "--origin",
            metavar="ORIGIN",
            help="Where its pages are, as in https://desk.example or https://*.desk.example.",
        ),
    ],
    per_minute: Annotated[
        int, Option(min=1, help="The calls that all its agents together may make to one edge.")
    ] = DEFAULT_PER_MINUTE,
    app_keys: AppKeysFile = DEFAULT_APP_KEYS,
) -> None:
    """Make a key that may only ask for suggestions and send feedback, and print it."""
    print(add_key(app_keys, name, origin, per_minute))
    where = f"An edge that reads {app_keys.absolute()} now takes this key."
    typer.echo(f"{where} It cannot be shown again.", err=True)


@keys.command("list")
def list_keys(app_keys: AppKeysFile = DEFAULT_APP_KEYS, as_json: Json = False) -> None:
    """List the apps that have a key."""
    apps = read_apps(app_keys)
    if as_json:
        show_json({"apps": [each.model_dump(exclude={"key_sha256"}) for each in apps]})
    else:
        rows = [(each.name, " ".join(each.origins), each.per_minute) for each in apps]
        show_table(["app", "origins", "calls a minute"], rows)


@keys.command()
def withdraw(name: Name, app_keys: AppKeysFile = DEFAULT_APP_KEYS) -> None:
    """End one app's key. The others go on working."""
    with changing_apps(app_keys) as apps:
        if all(each.name != name for each in apps):
            raise InputError(f"{app_keys.absolute()} has no app called {name!r}")
        apps[:] = [each for each in apps if each.name != name]
    say(f"Withdrew the key of {name}.")


@app.command()
def zendesk(
    edge: Annotated[
        str | None, Option(metavar="URL", help="The edge, as agents' browsers reach it.")
    ] = None,
    server: Annotated[
        str | None, Option(metavar="URL", help="The server, for an app that runs its own edge.")
    ] = None,
    files: Annotated[
        str | None, Option(metavar="URL", help="With --server: where the files of `embed` are.")
    ] = None,
    out: Annotated[Path, Option(metavar="FILE", help="The zip to write.")] = Path(
        "rejoinder-zendesk.zip"
    ),
) -> None:
    """Write a private app for Zendesk's ticket sidebar."""
    write_app(out, edge=edge, server=server, files=files)
    say(f"Wrote {out}. Upload it as a private app, and give it its key when Zendesk asks.")


def add_key(file: Path, name: str, origins: list[str], per_minute: int = DEFAULT_PER_MINUTE) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise InputError("an app's name has up to 64 letters, digits, dots, dashes and underscores")
    with needing("edge"):
        from rejoinder.web.origins import origin_pattern

    stated = tuple(origin_pattern(origin, "--origin") for origin in origins)
    key = new_key()
    with changing_apps(file) as apps:
        if any(each.name == name for each in apps):
            raise InputError(f"{name} already has a key: withdraw it first, or choose another name")
        apps.append(App(name=name, origins=stated, per_minute=per_minute, key_sha256=digest(key)))
    return key
