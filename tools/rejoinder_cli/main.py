"""The entry point."""

import sys
from typing import Any

import typer

from rejoinder.errors import InputError, RejoinderError
from rejoinder_cli import building, calling, demo, managing, measuring, reading, serving
from rejoinder_cli.common import plain

app = typer.Typer(
    help="Suggest the next reply in a conversation, on the device, from replies you supplied.",
    no_args_is_help=True,
    add_completion=False,
)
for module in (demo, reading, building, measuring, serving, managing, calling):
    app.add_typer(module.app)


def _read_options_from_variables(command: Any) -> None:
    """Every option is also a variable: --cache-mb is REJOINDER_CACHE_MB."""
    for parameter in command.params:
        if parameter.param_type_name == "option":
            parameter.envvar = f"REJOINDER_{parameter.name.upper()}"
    for subcommand in getattr(command, "commands", {}).values():
        _read_options_from_variables(subcommand)


def main() -> None:
    command = typer.main.get_command(app)
    _read_options_from_variables(command)
    try:
        command(prog_name="rejoinder")
    except (RejoinderError, OSError) as error:
        print(f"error: {plain(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
