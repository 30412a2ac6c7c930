"""`eval`, `gaps` and `compare`. None of them needs torch."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import httpx
import typer
from rich.text import Text
from typer import Argument, Option

from rejoinder.client import checked, http_options, reaching
from rejoinder.errors import InputError, RejoinderError, needing
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.manifest import Manifest
from rejoinder_build.readers import Columns, read_corpus
from rejoinder_cli.admin import admin_of
from rejoinder_cli.column_options import with_column_options
from rejoinder_cli.common import Json, say, secret, show_figures, show_json, show_table

app = typer.Typer()

_FOLDER_OR_URL = "a release folder, or a server's URL"
_EXAMPLES_SHOWN = 3
_LINE_WIDTH = 160
_FETCH_TIMEOUT_SECONDS = 60

Limit = Annotated[int, Option(min=0, help="Show this many of each list. --json has them all.")]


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
        show_table(["min confidence", "coverage", "accuracy"], [each.values() for each in levels])
    if misses:
        say("\nWorst misses", "bold")
        show_table(misses[0].keys(), [miss.values() for miss in misses])


@app.command()
@with_column_options
def gaps(
    release: Annotated[str, Argument(help=f"What to ask: {_FOLDER_OR_URL}.")],
    files: Annotated[list[Path], Argument(help="Conversations, or tables of questions.")],
    columns: Columns,
    sheet: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write a new .csv here, whose approved rows build can take."),
    ] = None,
    min_confidence: Annotated[
        float | None,
        Option(min=0, max=1, help="What your app asks for, if not the release's own threshold."),
    ] = None,
    limit: Limit = 10,
    json: Json = False,
) -> None:
    """Find where agents got no suggestion or wrote something else, and group that by meaning."""
    if sheet:
        _require_new_sheet(sheet)
    with needing("build"):
        from rejoinder.local import LocalRelease
        from rejoinder_build.evaluation.gaps import find_gaps, write_gaps

        corpus = read_corpus(files, columns)
        with _folder_of(release) as folder:
            counts, groups = find_gaps(LocalRelease(folder), corpus, min_confidence)
    if sheet:
        write_gaps(groups, sheet)
    if json:
        show_json(counts | {"groups": [group.as_json() for group in groups]})
        return
    show_figures(counts | {"groups": len(groups)})
    for number, group in enumerate(groups[:limit], 1):
        say(f"\nGroup {number}: {group.size():,} of the gaps", "bold")
        _show_counted("asked", [(each.text, len(each.cases)) for each in group.wordings])
        _show_counted("answered", group.answers())
    if sheet:
        say(f"\nWrite yes beside the rows to keep in {sheet}, and add that file to your build.")


@app.command()
@with_column_options
def compare(
    old: Annotated[str, Argument(help=f"What you have: {_FOLDER_OR_URL}.")],
    new: Annotated[str, Argument(help="What would replace it, likewise.")],
    file: Annotated[Path, Argument(help="A 1-in-10 file, conversations or an FAQ table.")],
    columns: Columns,
    limit: Limit = 10,
    json: Json = False,
) -> None:
    """Run two releases on a file that neither was built from.

    Exits with 1 if NEW is right less often, or false more often, beyond noise. Exits with 2 if
    they could not be compared.
    """
    with _failing_with_2(), needing("build"):
        from rejoinder.local import LocalRelease
        from rejoinder_build.evaluation import comparison
        from rejoinder_server.backups import as_published

        with _folder_of(old) as before, _folder_of(new) as after:
            first = LocalRelease(before)
            second = LocalRelease(after)
            # Publishing a build keeps the live edits, so it is judged with them.
            has_its_own_edits = second.index.manifest.overlay or _is_url(new)
            if first.index.manifest.overlay and not has_its_own_edits:
                overlay = as_published(
                    ReleaseFolder(after), ReleaseFolder(before), first.index.overlay
                )
                second.index = second.index.edited(second.index.manifest, overlay)
            report = comparison.compare(first, second, file, columns)
        if json:
            show_json(report)
        else:
            _show_comparison(report, limit)
    if report["verdict"] == "worse":
        raise typer.Exit(1)


@contextmanager
def _failing_with_2() -> Iterator[None]:
    """Makes any failure exit with 2, since 1 is `compare`'s verdict that the release is worse."""
    try:
        yield
    except (RejoinderError, OSError) as error:
        raise InputError(str(error)) from error
    except Exception as error:
        traceback.print_exc()
        raise typer.Exit(2) from error


def _is_url(release: str) -> bool:
    return "://" in release


@contextmanager
def _folder_of(release: str) -> Iterator[Path]:
    """A server's release comes with its edits: whole for an admin, or as a device has them."""
    if not _is_url(release):
        yield Path(release)
        return
    with TemporaryDirectory() as scratch:
        folder = ReleaseFolder(Path(scratch))
        if secret("ADMIN_TOKEN"):
            with admin_of(release) as admin:
                admin.pull(folder.path)
        else:
            _fetch(release, folder)
        yield folder.path


def _fetch(url: str, folder: ReleaseFolder) -> None:
    options = http_options(url, secret("READ_TOKEN"), _FETCH_TIMEOUT_SECONDS)
    with httpx.Client(**options) as http, reaching(http.base_url):
        manifest = Manifest.parse(checked(http.get("/release")))
        for blob in manifest.blobs():
            folder.put("blobs", checked(http.get(f"/blobs/{blob.sha256}")))
    folder.seal(manifest)


def _require_new_sheet(sheet: Path) -> None:
    if sheet.suffix.lower() != ".csv":
        raise InputError(f"the sheet is written as CSV, so {sheet} must end in .csv")
    if sheet.exists():
        raise InputError(f"{sheet} exists, and may hold your approvals; choose another name")
    if not sheet.parent.is_dir():
        raise InputError(f"there is no folder {sheet.parent} for the sheet")


def _show_counted(label: str, counted: Sequence[tuple[str, int]]) -> None:
    for text, count in counted[:_EXAMPLES_SHOWN]:
        say(f"  {label:<9}{count:>5,}  {_one_line(text)}")
        label = ""


def _show_comparison(report: Mapping[str, Any], limit: int) -> None:
    say(f"{report['old']} (old) and {report['new']} (new), on {report['calls']:,} calls")
    say("Each figure has its 95% interval in brackets.\n")
    rows = []
    for name, figure in report["figures"].items():
        change = _interval(figure["change"], sign="+")
        rows.append([name, _interval(figure["old"]), _interval(figure["new"]), change])
    show_table(["", "old", "new", "change"], rows)
    for kind in ("gained", "lost"):
        texts = report[f"replies_{kind}"]
        say(f"\nReplies {kind}: {len(texts):,}", "bold")
        for text in texts[:limit]:
            say(f"  {_one_line(text)}")
    worse = report["worse_calls"]
    say(f"\nCalls that got better: {report['better_calls']:,}; worse: {len(worse):,}", "bold")
    for call in worse[:limit]:
        say(f"  {call['source']}")
        for name in ("message", "expected", "new"):
            say(f"    {name:<10}{_one_line(call[name] or '(no suggestion)')}")
    untrue = report["false_calls"]
    say(f"\nCalls that would now get something false: {len(untrue):,}", "bold")
    for call in untrue[:limit]:
        say(f"  {call['source']}")
        for name in ("expected", "false"):
            say(f"    {name:<10}{_one_line(call[name])}")
    say(f"\nVerdict on the new release, by `{report['decided_by']}`: {report['verdict']}", "bold")


def _interval(estimate: Mapping[str, float], sign: str = "") -> str:
    form = f"{sign}.3f"
    return f"{estimate['value']:{form}} [{estimate['low']:{form}},{estimate['high']:{form}}]"


def _one_line(text: str) -> str:
    line = Text(" ".join(text.split()))
    line.truncate(_LINE_WIDTH, overflow="ellipsis")
    return line.plain
