"""`publish`, `rollback`, `releases` and `pull`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from pydantic_core import to_json
from typer import Argument, Option

from rejoinder.admin_api import Comparison, Published, ReplyInfo
from rejoinder.errors import InputError
from rejoinder_cli.admin import admin_of
from rejoinder_cli.common import DEFAULT_SERVER, Json, Server, say, show_json, show_table
from rejoinder_cli.reply_tables import show_replies

app = typer.Typer()

# Publishing asks first if it would drop more than this share of the live replies.
_MOST_DROPPED_UNASKED = 0.5


def _report(published: Published) -> None:
    say(f"Release {published.release} is live.")
    for repair in published.repairs:
        say(repair)
    if published.retired:
        say(f"Retired {published.retired:,} live edits, which the source now holds.")
    if published.hiding:
        say("These live edits hide a source that has changed. `replies reset ID` drops one:")
        rows = [(reply.id, reply.text, _hidden_by(reply)) for reply in published.hiding]
        show_table(["id", "edges say", "the source has"], rows)
    if published.orphaned:
        say("These live edits are kept, but their replies have gone from the source:")
        show_replies(published.orphaned)


def _hidden_by(reply: ReplyInfo) -> str:
    """What the source has, where the live edit says something else."""
    return reply.source_text or f"other metadata than {to_json(reply.metadata).decode()}"


def _confirm(change: Comparison) -> None:
    if change.dropped.total <= _MOST_DROPPED_UNASKED * change.before:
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
    live = history.live
    previous = history.previous
    say(f"Live: {live.release}, with {live.replies:,} built replies and {history.edits:,} edits.")
    if previous and diff:
        say(f"Previous: {previous.build}, with {previous.replies:,} built replies. Since then:")
        kinds = {"added": diff.added, "dropped": diff.dropped, "changed": diff.changed}
        for name, kind in kinds.items():
            say(f"{kind.total:,} {name}")
            rows = [(reply.id, reply.after or reply.before) for reply in kind.replies]
            if rows:
                show_table(["", ""], rows)


@app.command()
def pull(
    out: Annotated[Path, Argument(metavar="DIR", help="Where the backup goes.")],
    server: Server = DEFAULT_SERVER,
) -> None:
    """Save the live release, its edits and usage counts, as a backup that `publish` restores."""
    with admin_of(server) as admin:
        backup = admin.pull(out)
    say(f"Saved release {backup.manifest.release_id()} and {len(backup.edits)} edits: {out}")
