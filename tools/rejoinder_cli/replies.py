"""`replies`: listing and editing what the server offers."""

import csv
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from pydantic_core import to_json
from typer import Argument, Option

from rejoinder.admin_api import MAX_PAGE, Effect, Order, ReplyInfo, StoredCorrection
from rejoinder.errors import InputError
from rejoinder_build.readers import Columns
from rejoinder_build.spreadsheet import as_cells
from rejoinder_cli.admin import Admin, admin_of
from rejoinder_cli.column_options import with_column_options
from rejoinder_cli.common import DEFAULT_SERVER, Json, Server, say, say_aside, show_json, show_table
from rejoinder_cli.macro_sheets import MacroSheet, read_macro_sheet
from rejoinder_cli.reply_tables import show_replies, source_of

app = typer.Typer()
commands = typer.Typer(
    help="List and edit the live replies, without a build.", no_args_is_help=True
)
app.add_typer(commands, name="replies")

Id = Annotated[str, Argument(help="The reply's id.")]
Ids = Annotated[list[str], Argument(metavar="ID...", help="The replies' ids.")]
Examples = Annotated[list[str] | None, Option(help="A message that it answers.")]
Metadata = Annotated[
    list[str] | None, Option(metavar="KEY=VALUE", help="Returned with it. Devices can read it.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Only show which calls would change.")]

_CALLS_SHOWN = 5
_USAGE_COLUMNS = ["shown", "sent", "edited"]
_EXPORT_COLUMNS = ["id", "question", "answer", "metadata", "file", "line", *_USAGE_COLUMNS]


def _transcript(correction: StoredCorrection) -> str:
    return "\n".join(f"{said.role}: {said.content}" for said in correction.messages)


def _usage_cells(reply: ReplyInfo) -> list[int]:
    return [reply.usage.shown, reply.usage.sent, reply.usage.edited]


def _parse_metadata(options: list[str] | None) -> dict[str, str]:
    metadata = {}
    for option in options or []:
        key, equals, value = option.partition("=")
        if not equals:
            raise InputError("--metadata takes KEY=VALUE")
        metadata[key] = value
    return metadata


@commands.command("list")
@commands.command("search")
def list_replies(
    words: Annotated[str, Argument(help="Only replies with these words, or this id.")] = "",
    metadata: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Only replies with this metadata.")
    ] = None,
    removed: Annotated[bool, Option("--removed", help="List the removed replies.")] = False,
    edited: Annotated[bool, Option("--edited", help="Only replies with a live edit.")] = False,
    sort: Annotated[
        Order, Option(help="The order; a count puts the highest first.")
    ] = Order.SOURCE,
    offset: Annotated[int, Option(min=0, help="Skip this many.")] = 0,
    limit: Annotated[int, Option(min=1, max=MAX_PAGE, help="Show this many.")] = 100,
    json: Json = False,
    server: Server = DEFAULT_SERVER,
) -> None:
    """Show replies, with their ids and where they came from."""
    which = {"q": words, "metadata": metadata or [], "removed": removed, "edited": edited}
    with admin_of(server) as admin:
        page = admin.page(**which, sort=sort.value, offset=offset, limit=limit)
    if json:
        show_json(page.model_dump())
        return
    if sort is Order.SOURCE:
        show_replies(page.replies)
    else:
        rows = [(reply.id, reply.text, *_usage_cells(reply)) for reply in page.replies]
        show_table(["id", "text", *_USAGE_COLUMNS], rows)
    say(f"{len(page.replies):,} of {page.total:,}")


@commands.command()
def show(id: Id, json: Json = False, server: Server = DEFAULT_SERVER) -> None:
    """Show one reply in full, with its examples, metadata and usage."""
    with admin_of(server) as admin:
        reply = admin.get(id)
        corrections = admin.corrections(id) if reply.corrections else []
    if json:
        corrected = [correction.model_dump() for correction in corrections]
        show_json(reply.model_dump() | {"corrected_calls": corrected})
        return
    rows: list[tuple[str, object]] = [
        ("removed text" if reply.removed else "text", reply.text),
        ("source", source_of(reply)),
    ]
    if reply.source_text is not None:
        rows.append(("source's text", reply.source_text))
    if reply.metadata:
        rows.append(("metadata", to_json(reply.metadata).decode()))
    for example in reply.source_examples:
        rows.append(("source's example", example))
    for example in reply.examples:
        rows.append(("live example", example))
    for correction in corrections:
        rows.append(("corrected call", _transcript(correction)))
    rows += zip(_USAGE_COLUMNS, _usage_cells(reply), strict=True)
    show_table(["", ""], rows)


@commands.command()
@with_column_options
def add(
    columns: Columns,
    text: Annotated[str | None, Argument(help="The reply.")] = None,
    file: Annotated[
        Path | None, Option("--file", metavar="FILE", help="A sheet of macros, or an FAQ.")
    ] = None,
    example: Examples = None,
    metadata: Metadata = None,
    dry_run: DryRun = False,
    server: Server = DEFAULT_SERVER,
) -> None:
    """Add a reply, and print its id. Or add all of a file's replies, as one change."""
    if (text is None) == (file is None) or (file and example):
        raise InputError("give either a reply with any --example, or --file")
    with admin_of(server) as admin:
        pairs = _parse_metadata(metadata)
        if text is not None:
            _add_one(admin, text, example or [], pairs, dry_run)
        elif file is not None:
            _add_sheet(admin, read_macro_sheet(file, columns, pairs), dry_run)


def _add_one(
    admin: Admin, text: str, examples: list[str], metadata: dict[str, str], dry_run: bool
) -> None:
    _show_effect(admin.effect(add=[{"text": text, "examples": examples, "metadata": metadata}]))
    if not dry_run:
        say(admin.add(text, examples, metadata).id)


def _add_sheet(admin: Admin, sheet: MacroSheet, dry_run: bool) -> None:
    _show_effect(admin.effect(**sheet.changes.model_dump()))
    for cause, count in sheet.left_out.items():
        say(f"Left out {count:,} {cause}.")
    if not dry_run:
        show_replies(admin.apply(sheet.changes))
        say("They were added as one change, which the console's History can undo.")


def _show_effect(effect: Effect) -> None:
    """Prints to standard error, since scripts read the new id from standard output."""
    moved = [call for call in effect.changed if not call.is_reworded()]
    only_reworded = len(effect.changed) - len(moved)
    total = effect.total - only_reworded
    say_aside(f"{total:,} of {effect.replayed:,} sample calls get another first suggestion.")
    examples = {call.messages[-1].content: call for call in moved}
    for message, call in islice(examples.items(), _CALLS_SHOWN):
        before = call.before.text if call.before else "nothing"
        after = call.after.text if call.after else "nothing"
        say_aside(f"  {message}\n    now:   {before}\n    after: {after}")


@commands.command()
def edit(
    id: Id,
    text: Annotated[str | None, Argument(help="The new wording.")] = None,
    example: Examples = None,
    drop_example: Annotated[list[str] | None, Option(help="Take back a live example.")] = None,
    metadata: Metadata = None,
    drop_metadata: Annotated[list[str] | None, Option(metavar="KEY", help="Drop a key.")] = None,
    dry_run: DryRun = False,
    server: Server = DEFAULT_SERVER,
) -> None:
    """Reword a reply, or change its examples or metadata. It keeps its id."""
    if text is None and not (example or drop_example or metadata or drop_metadata):
        raise InputError("give the new wording, or an option that says what to change")
    changes: dict[str, object] = {"text": text}
    with admin_of(server) as admin:
        reply = admin.get(id)
        # A new list is made from the one just read, so `version` refuses it if that has changed.
        if example or drop_example:
            kept = _without(reply.examples, drop_example, "live example")
            changes["examples"] = kept + (example or [])
            changes["version"] = reply.version
        if metadata or drop_metadata:
            keys = _without(list(reply.metadata), drop_metadata, "metadata key")
            kept_metadata = {key: reply.metadata[key] for key in keys}
            changes["metadata"] = kept_metadata | _parse_metadata(metadata)
            changes["version"] = reply.version
        _show_effect(admin.effect(change=[{"id": id, **changes}]))
        if not dry_run:
            show_replies(admin.change([id], **changes))


def _without(values: list[str], dropped: list[str] | None, kind: str) -> list[str]:
    dropped = dropped or []
    for value in dropped:
        if value not in values:
            raise InputError(f"the reply has no {kind} {value!r}; `replies show` lists them")
    return [value for value in values if value not in dropped]


@commands.command()
def remove(ids: Ids, server: Server = DEFAULT_SERVER) -> None:
    """Stop offering replies, in this release and in every later one."""
    with admin_of(server) as admin:
        for reply in admin.change(ids, removed=True):
            say(f"Removed: {reply.text}")


@commands.command()
def restore(ids: Ids, server: Server = DEFAULT_SERVER) -> None:
    """Offer removed replies again."""
    with admin_of(server) as admin:
        for reply in admin.change(ids, removed=False):
            say(f"Restored: {reply.text}")


@commands.command()
def reset(ids: Ids, server: Server = DEFAULT_SERVER) -> None:
    """Drop replies' live wordings, examples and metadata. One that no source has is then gone."""
    with admin_of(server) as admin:
        for reply in admin.change(ids, reset=True):
            outcome = "Reset, and not offered" if reply.removed else "Reset"
            say(f"{outcome}: {reply.text}")


@commands.command()
def export(
    file: Annotated[Path, Argument(help="The CSV file to write.")], server: Server = DEFAULT_SERVER
) -> None:
    """Write every live reply to a CSV file, with a row for each example that was added live."""
    with admin_of(server) as admin:
        listed = list(admin.all_replies())
    with file.open("w", encoding="utf-8-sig", newline="") as sheet:
        writer = csv.writer(sheet)
        writer.writerow(_EXPORT_COLUMNS)
        for reply in listed:
            metadata = to_json(reply.metadata).decode() if reply.metadata else ""
            for example in reply.examples or [""]:
                row = as_cells(reply.id, example, reply.text, metadata, reply.file, reply.line)
                writer.writerow([*row, *_usage_cells(reply)])
    say(f"Wrote {len(listed):,} replies: {file}")
