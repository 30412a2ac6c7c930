"""`eval`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from rejoinder.errors import needing
from rejoinder_build.readers import Columns
from rejoinder_cli.common import Json, say, show_figures, show_json, show_table
from rejoinder_cli.reading import with_column_options

app = typer.Typer()


@app.command("eval")
@with_column_options
def evaluate(
    release: Annotated[Path, Argument(metavar="DIR", help="A release.")],
    file: Annotated[Path, Argument(help="A 1-in-10 file, conversations or an FAQ table.")],
    columns: Columns,
    json: Json = False,
) -> None:
    """Measure a release on a file that it was not built from."""
    with needing("build"):
        from rejoinder_build.evaluation import accuracy

        figures = accuracy.evaluate(release, file, columns)
    if json:
        show_json(figures)
        return
    misses = figures.pop("worst_misses", [])
    levels = figures.pop("by_confidence", [])
    show_figures(figures)
    if levels:
        say("\nIf the first suggestion were sent by itself, from a confidence up", "bold")
        show_table(["min confidence", "coverage", "accuracy"], (each.values() for each in levels))
    if misses:
        say("\nWorst misses", "bold")
        show_table(misses[0], (miss.values() for miss in misses))
