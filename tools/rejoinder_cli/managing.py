"""`publish`, `rollback`, `releases` and `pull`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from pydantic_core import to_json
from typer import Argument, Option

from rejoinder.admin_api import Comparison, Published
from rejoinder.errors import InputError
from rejoinder_cli import replies
from rejoinder_cli.admin import admin_of
from rejoinder_cli.common import DEFAULT_SERVER, Json, Server, say, show_json, show_table

app = typer.Typer()
app.add_typer(replies.app, name="replies")


def _report(published: Published) -> None:
    say(f"Release {published.release} is live.")
    for repair in published.repairs:
        say(repair)
    if published.retired:
        say(f"Retired {published.retired:,} live edits, which the source now holds.")
    if published.hiding:
        say("These live edits hide a source that has changed. `replies reset ID` drops one:")
        rows = (
            (r.id, r.text, r.source_text or f"other metadata than {to_json(r.metadata).decode()}")
            for r in published.hiding
        )
        show_table(["id", "edges say", "the source has"], rows)
    if published.orphaned:
        say("These live edits are kept, but their replies have gone from the source:")
        replies.show_replies(published.orphaned)


def _confirm(change: Comparison) -> None:
    if change.dropped.total * 2 <= change.before:
        return
    warning = (
        f"this release drops {change.dropped.total:,} of the {change.before:,} live replies, "
        f"and leaves {change.after:,} in all"
    )
    if not (sys.stdin and sys.stdin.isatty()):
        raise InputError(f"{warning}; add --yes to publish it")
    if not typer.confirm(f"{warning.capitalize()}. Publish it?"):
        raise InputError("nothing was published")


@app.command()
def publish(
    release: Annotated[Path, Argument(metavar="DIR", help="A built or pulled release.")],
    server: Server = DEFAULT_SERVER,
    if_empty: Annotated[
        bool, Option("--if-empty", help="Do nothing if the server has a release already.")
    ] = False,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Do not ask before dropping most of the live replies.")
    ] = False,
) -> None:
    """Upload what the server lacks or has damaged, then make the release live. Live edits stay."""
    with admin_of(server) as admin:
        if if_empty and admin.has_release():
            say("The server has a release already, and keeps it.")
            return
        published, uploaded = admin.publish(release, None if yes else _confirm)
    say(f"Uploaded {uploaded} blobs.")
    _report(published)


@app.command()
def rollback(server: Server = DEFAULT_SERVER) -> None:
    """Return to the previous publish. Live edits stay. A second rollback undoes the first."""
    with admin_of(server) as admin:
        _report(admin.rollback())


@app.command()
def releases(
    limit: Annotated[int, Option(min=0, max=1000, help="Show this many of each change.")] = 10,
    json: Json = False,
    server: Server = DEFAULT_SERVER,
) -> None:
    """Show the live and the previous release, and the replies in which they differ."""
    with admin_of(server) as admin:
        history = admin.history()
        diff = admin.diff(limit) if history.previous else None
    if json:
        show_json(history.model_dump() | {"diff": diff and diff.model_dump()})
        return
    live, previous = history.live, history.previous
    say(f"Live: {live.release}, with {live.replies:,} built replies and {history.edits:,} edits.")
    if previous and diff:
        say(f"Previous: {previous.build}, with {previous.replies:,} built replies. Since then:")
        for name, kind in (
            ("added", diff.added),
            ("dropped", diff.dropped),
            ("changed", diff.changed),
        ):
            say(f"{kind.total:,} {name}")
            if kind.replies:
                show_table(["", ""], ((r.id, r.after or r.before) for r in kind.replies))


@app.command()
def pull(
    out: Annotated[Path, Argument(metavar="DIR", help="Where the backup goes.")],
    server: Server = DEFAULT_SERVER,
) -> None:
    """Save the live release, its edits and usage counts, as a backup that `publish` restores."""
    with admin_of(server) as admin:
        backup = admin.pull(out)
    say(f"Saved release {backup.manifest.release_id()} and {len(backup.edits)} edits: {out}")
