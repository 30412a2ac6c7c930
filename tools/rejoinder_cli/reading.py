"""`inspect`, and the summary of what was read that `build` also prints."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from rejoinder.text.cleaning import clean
from rejoinder_build.corpus import Conversation, Corpus, FileSummary
from rejoinder_build.readers import Columns, read_corpus
from rejoinder_cli.column_options import with_column_options
from rejoinder_cli.common import Json, say, show_json

app = typer.Typer()

_SPEAKERS_SHOWN = 4
_SAMPLE_WIDTH = 90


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
    conversations = [_as_built(conversation) for conversation in corpus.conversations]
    show_json({"answers": answers, "conversations": conversations})


def _as_built(conversation: Conversation) -> list[dict[str, str]]:
    messages = []
    for position, turn in enumerate(conversation.turns):
        if position in conversation.outdated:
            continue
        # The readers have tidied replies. A build cleans users' turns later, as an edge does.
        text = clean(turn.text) if turn.role == "user" else turn.text
        messages.append({"role": turn.role, "content": text})
    return messages


def show_summary(corpus: Corpus) -> None:
    """For each file: its kind, the columns and roles taken, counts, what was dropped, samples."""
    for file in corpus.files:
        say(f"{file.name}: {file.kind}", "bold")
        _show("columns", ", ".join(_column(name, kind) for name, kind in file.columns.items()))
        _show("speakers", "; ".join(_speakers_by_role(file)))
        _show("read", ", ".join(f"{name}: {n:,}" for name, n in file.counts.items() if n))
        _show_dropped(file)
        for message, reply in file.samples:
            label = "sample"
            if message:
                _show(label, _shortened(clean(message)))
                label = ""
            _show(label, f"-> {_shortened(reply)}")


def _show_dropped(file: FileSummary) -> None:
    label = "dropped"
    for cause, count in file.dropped.items():
        if count <= 0:
            continue
        _show(label, f"{cause}: {count:,}")
        label = ""
        if cause in file.first_dropped:
            source, text = file.first_dropped[cause]
            place = f"  line {source.line}"
            _show("", f"{place}: {_shortened(text)}" if text.strip() else place)


def _show(label: str, text: str) -> None:
    if text:
        say(f"  {label:<10}{text}")


def _column(name: str, kind: str) -> str:
    return name if name == kind else f"{name} ({kind})"


def _speakers_by_role(file: FileSummary) -> list[str]:
    groups = []
    for role in ("assistant", "user", "tool", None):
        names = [name for name, its_role in file.speakers.items() if its_role == role]
        if not names:
            continue
        shown = ", ".join(map(_shortened, names[:_SPEAKERS_SHOWN]))
        if len(names) > _SPEAKERS_SHOWN:
            shown += f" and {len(names) - _SPEAKERS_SHOWN:,} more"
        groups.append(f"{role or 'left out'}: {shown}")
    return groups


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SAMPLE_WIDTH else f"{line[: _SAMPLE_WIDTH - 1]}…"
