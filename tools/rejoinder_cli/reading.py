"""`inspect`, and the column options of every command that reads an owner's files."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from rejoinder.text.cleaning import clean
from rejoinder_build.corpus import Corpus, FileSummary, LoggedTurn
from rejoinder_build.readers import Columns, read_corpus
from rejoinder_cli.common import Json, say, show_json

app = typer.Typer()

# By the fields of `Columns`.
_MEANINGS = {
    "question": "Example questions, in a table of answers.",
    "answer": "Approved answers.",
    "id": "The answers' ids.",
    "conversation": "Which conversation a row of a chat export belongs to.",
    "speaker": "Who wrote a row of a chat export.",
    "text": "What they wrote.",
    "time": "When they wrote it.",
    "private": "True for a note that the customer did not see.",
    "public": "False for such a note.",
    "customer": "Who a conversation's customer is.",
    "metadata": "Return this with replies, and filter by it. Devices can read it.",
    "assistant": "A speaker whose messages are the replies.",
}
_SPEAKERS_SHOWN = 4
_SAMPLE_WIDTH = 90


def with_column_options(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the column options in the place of a command's `columns: Columns` parameter."""
    options = {field.name: _option(field.name, field.default == ()) for field in fields(Columns)}

    @wraps(command)
    def run(**given: Any) -> None:
        values = {name: given.pop(option.name) for name, option in options.items()}
        chosen: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in values.items()
            if value
        }
        command(**given, columns=Columns(**chosen))

    parameters = [
        each.replace(kind=each.KEYWORD_ONLY)
        for name, parameter in inspect.signature(command).parameters.items()
        for each in (options.values() if name == "columns" else [parameter])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _option(field: str, repeatable: bool) -> inspect.Parameter:
    kind = list[str] if repeatable else str
    option = Option(
        metavar="NAME", help=_MEANINGS[field], rich_help_panel="Columns with unusual names"
    )
    return inspect.Parameter(
        field if field == "assistant" else f"{field}_column",
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


@app.command("inspect")
@with_column_options
def inspect_files(
    files: Annotated[list[Path], Argument(help="The files that you would give to build.")],
    columns: Columns,
    json: Json = False,
) -> None:
    """Show what build would read from your files, without training."""
    corpus = read_corpus(files, columns)
    if not json:
        show_summary(corpus)
        return
    answers = [{"text": answer.text, "examples": answer.examples} for answer in corpus.answers]
    conversations = [
        [
            {"role": turn.role, "content": _as_built(turn)}
            for position, turn in enumerate(conversation.turns)
            if position not in conversation.outdated
        ]
        for conversation in corpus.conversations
    ]
    show_json({"answers": answers, "conversations": conversations})


def _as_built(turn: LoggedTurn) -> str:
    """The readers have tidied replies. Users' turns are cleaned later, as requests are."""
    return clean(turn.text) if turn.role == "user" else turn.text


def show_summary(corpus: Corpus) -> None:
    """For each file: its kind, the columns and roles taken, counts, what was dropped, samples."""
    for file in corpus.files:
        say(f"{file.name}: {file.kind}", "bold")
        _show("columns", (_column(name, kind) for name, kind in file.columns.items()))
        _show("speakers", _sides(file), "; ")
        _show("read", _counted(file.counts))
        _show_dropped(file)
        for message, reply in file.samples:
            _show("sample", [_shortened(clean(message))] if message else [])
            _show("" if message else "sample", [f"-> {_shortened(reply)}"])


def _show_dropped(file: FileSummary) -> None:
    for number, (cause, count) in enumerate((+file.dropped).items()):
        _show("" if number else "dropped", [f"{cause}: {count:,}"])
        if cause in file.first_dropped:
            source, text = file.first_dropped[cause]
            _show("", filter(None, (f"  line {source.line}", _shortened(text))), ": ")


def _show(label: str, parts: Iterable[str], separator: str = ", ") -> None:
    if text := separator.join(parts):
        say(f"  {label:<10}{text}")


def _column(name: str, kind: str) -> str:
    return name if name == kind else f"{name} ({kind})"


def _sides(file: FileSummary) -> Iterable[str]:
    for role in ("assistant", "user", "tool", None):
        if names := [name for name, side in file.speakers.items() if side == role]:
            more = len(names) - _SPEAKERS_SHOWN
            shown = ", ".join(map(_shortened, names[:_SPEAKERS_SHOWN]))
            yield f"{role or 'left out'}: {shown}" + (f" and {more:,} more" if more > 0 else "")


def _counted(counts: Mapping[str, int]) -> Iterable[str]:
    return (f"{name}: {count:,}" for name, count in counts.items() if count)


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SAMPLE_WIDTH else f"{line[: _SAMPLE_WIDTH - 1]}…"
