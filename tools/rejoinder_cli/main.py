"""The entry point."""

import io
import sys
from importlib import import_module
from typing import Any

import typer

from rejoinder.errors import InputError, RejoinderError
from rejoinder_cli.common import plain

# Each module's commands, in the order of --help. Only the module of the command that is run gets
# imported, since the others would slow its start, and cost a running service 8 MB.
COMMANDS_BY_MODULE = {
    "importing": ["import"],
    "demo": ["demo"],
    "cache_demo": ["cache-demo"],
    "reading": ["inspect"],
    "building": ["build"],
    "measuring": ["eval", "gaps", "compare"],
    "serving": ["server", "edge"],
    "managing": ["publish", "rollback", "releases", "pull"],
    "replies": ["replies"],
    "calling": ["loadtest", "chat"],
    "embedding": ["embed", "zendesk", "keys"],
}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a reply's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    name = sys.argv[1] if len(sys.argv) > 1 else ""
    command = typer.main.get_command(app_for(name))
    _read_options_from_variables(command)
    try:
        command(prog_name="rejoinder")
    except (RejoinderError, OSError) as error:
        print(f"error: {plain(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def app_for(name: str) -> typer.Typer:
    """An app that has the named command. For any other name, such as --help, it has them all."""
    app = typer.Typer(
        help="Suggest the next reply in a conversation, on the device, from replies you supplied.",
        no_args_is_help=True,
        add_completion=False,
    )
    modules = [module for module, names in COMMANDS_BY_MODULE.items() if name in names]
    for module in modules or COMMANDS_BY_MODULE:
        app.add_typer(import_module(f"rejoinder_cli.{module}").app)
    return app


def _read_options_from_variables(command: Any) -> None:
    """Every option is also a variable: --cache-mb is REJOINDER_CACHE_MB."""
    for parameter in command.params:
        if parameter.param_type_name == "option":
            parameter.envvar = f"REJOINDER_{parameter.name.upper()}"
    for subcommand in getattr(command, "commands", {}).values():
        _read_options_from_variables(subcommand)
