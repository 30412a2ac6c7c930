"""A command imports only its own module, which `main` must therefore know."""

from importlib import import_module

import pytest
import typer

from rejoinder_cli.main import COMMANDS_BY_MODULE


@pytest.mark.parametrize(("module", "names"), COMMANDS_BY_MODULE.items())
def test_each_module_has_the_commands_listed_for_it(module, names):
    app = import_module(f"rejoinder_cli.{module}").app
    assert list(typer.main.get_group(app).commands) == names
