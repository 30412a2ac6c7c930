"""What the subcommands share: options, secrets and output."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:  # the services print nothing through rich, and so do not load it
    from rich.console import Console

DEFAULT_SERVER = "http://127.0.0.1:8100"

Server = Annotated[str, typer.Option(metavar="URL", help="The server.")]
Edge = Annotated[str, typer.Option(metavar="URL", help="The edge.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@cache
def console(stderr: bool = False) -> "Console":
    """It prints users' text, and so reads nothing as markup."""
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False, stderr=stderr)


def plain(value: object) -> str:
    """A value as text, without the control characters that could drive a terminal."""
    if isinstance(value, float):
        return f"{value:,.3f}"
    return "-" if value is None else _CONTROLS.sub("", str(value))


def say(text: str, style: str | None = None) -> None:
    console().print(plain(text), style=style, soft_wrap=True)


def say_aside(text: str) -> None:
    console(stderr=True).print(plain(text), soft_wrap=True)


def show_table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    from rich.table import Table

    headers = list(headers)
    table = Table(box=None, show_header=any(headers), pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold", no_wrap=header == "id")
    for row in rows:
        cells = [plain(value) for value in row]
        table.add_row(*cells)
    console().print(table)


def show_figures(figures: Mapping[str, Any]) -> None:
    rows = [(name.replace("_", " "), value) for name, value in figures.items()]
    show_table(["", ""], rows)


def show_json(value: object) -> None:
    print(json.dumps(value))


def secret(name: str) -> str | None:
    """Secrets are variables only: an option would show in every process list."""
    return os.environ.get(f"REJOINDER_{name}", "").strip() or None
