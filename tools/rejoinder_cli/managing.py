"""`publish`, `rollback`, `pull` and `replies`."""

import csv
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from pydantic_core import to_json
from typer import Argument, Option

from rejoinder.admin_api import MAX_PAGE, Published, StoredReply
from rejoinder.errors import InputError
from rejoinder_build.spreadsheet import as_cells
from rejoinder_cli.admin import Admin
from rejoinder_cli.common import DEFAULT_SERVER, Json, Server, say, secret, show_json, show_table

app = typer.Typer()
replies = typer.Typer(help="List and edit the live replies, without a build.", no_args_is_help=True)
app.add_typer(replies, name="replies")

Id = Annotated[str, Argument(help="The reply's id.")]


def _admin(server: str) -> closing[Admin]:
    return closing(Admin(server, secret("ADMIN_TOKEN")))


def _show(listed: list[StoredReply]) -> None:
    rows = ((r.id, r.text, f"{r.file}:{r.line}" if r.file else "added live") for r in listed)
    show_table(["id", "text", "source"], rows)


def _report(published: Published) -> None:
    say(f"Release {published.release} is live.")
    if published.orphaned:
        say("These live edits are kept, but their replies have gone from the source:")
        _show(published.orphaned)


@app.command()
def publish(
    release: Annotated[Path, Argument(metavar="DIR", help="A built or pulled release.")],
    server: Server = DEFAULT_SERVER,
    if_empty: Annotated[
        bool, Option("--if-empty", help="Do nothing if the server has a release already.")
    ] = False,
) -> None:
    """Upload what the server lacks, then make the release live. Live edits stay."""
    with _admin(server) as admin:
        if if_empty and admin.has_release():
            say("The server has a release already, and keeps it.")
            return
        published, uploaded = admin.publish(release)
    say(f"Uploaded {uploaded} blobs.")
    _report(published)


@app.command()
def rollback(server: Server = DEFAULT_SERVER) -> None:
    """Return to the previous publish. Live edits stay. A second rollback undoes the first."""
    with _admin(server) as admin:
        _report(admin.rollback())


@app.command()
def pull(
    out: Annotated[Path, Argument(metavar="DIR", help="Where the backup goes.")],
    server: Server = DEFAULT_SERVER,
) -> None:
    """Save the live release and its edits, as a backup that `publish` restores."""
    with _admin(server) as admin:
        backup = admin.pull(out)
    say(f"Saved release {backup.manifest.release_id()} and {len(backup.edits)} edits: {out}")


@replies.command("list")
@replies.command("search")
def list_replies(
    words: Annotated[str, Argument(help="Only replies with these words, or this id.")] = "",
    removed: Annotated[bool, Option("--removed", help="List the removed replies.")] = False,
    offset: Annotated[int, Option(min=0, help="Skip this many.")] = 0,
    limit: Annotated[int, Option(min=1, max=MAX_PAGE, help="Show this many.")] = 100,
    json: Json = False,
    server: Server = DEFAULT_SERVER,
) -> None:
    """Show replies, with their ids and where they came from."""
    with _admin(server) as admin:
        page = admin.page(words, removed, offset, limit)
    if json:
        show_json(page.model_dump())
    else:
        _show(page.replies)
        say(f"{len(page.replies):,} of {page.total:,}")


@replies.command()
def add(
    text: Annotated[str, Argument(help="The reply.")],
    example: Annotated[list[str] | None, Option(help="A message that it answers.")] = None,
    metadata: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Returned with it. Devices can read it.")
    ] = None,
    server: Server = DEFAULT_SERVER,
) -> None:
    """Add a reply, and print its id."""
    pairs = [pair.partition("=") for pair in metadata or []]
    if not all(equals for _, equals, _ in pairs):
        raise InputError("--metadata takes KEY=VALUE")
    with _admin(server) as admin:
        say(admin.add(text, example or [], {key: value for key, _, value in pairs}).id)


@replies.command()
def edit(
    id: Id, text: Annotated[str, Argument(help="The new wording.")], server: Server = DEFAULT_SERVER
) -> None:
    """Reword a reply. It keeps its id, and the messages that it suits."""
    with _admin(server) as admin:
        _show([admin.change(id, text=text)])


@replies.command()
def remove(id: Id, server: Server = DEFAULT_SERVER) -> None:
    """Stop offering a reply, in this release and in every later one."""
    with _admin(server) as admin:
        say(f"Removed: {admin.change(id, removed=True).text}")


@replies.command()
def restore(id: Id, server: Server = DEFAULT_SERVER) -> None:
    """Offer a removed reply again."""
    with _admin(server) as admin:
        say(f"Restored: {admin.change(id, removed=False).text}")


@replies.command()
def export(
    file: Annotated[Path, Argument(help="The CSV file to write.")], server: Server = DEFAULT_SERVER
) -> None:
    """Write every live reply to a CSV file, with a row for each example that was added live."""
    with _admin(server) as admin:
        listed = list(admin.all_replies())
    with file.open("w", encoding="utf-8-sig", newline="") as sheet:
        writer = csv.writer(sheet)
        writer.writerow(["id", "question", "answer", "metadata", "file", "line"])
        for reply in listed:
            metadata = to_json(reply.metadata).decode() if reply.metadata else ""
            for example in reply.examples or [""]:
                row = as_cells(reply.id, example, reply.text, metadata, reply.file, reply.line)
                writer.writerow(row)
    say(f"Wrote {len(listed):,} replies: {file}")
