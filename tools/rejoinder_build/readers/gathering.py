"""Gathers all of a build's files into one corpus."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rejoinder.errors import InputError
from rejoinder_build.corpus import ApprovedCorrection, Conversation, Corpus, FileSummary, Item
from rejoinder_build.readers.answers import merge_answers
from rejoinder_build.readers.columns import Columns, Names
from rejoinder_build.readers.contexts import with_contexts
from rejoinder_build.readers.desks.folder import imported_files
from rejoinder_build.readers.desks.logs import DeskLogs
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.formats import JSON, TABLES, YAML, read_file, tables_in
from rejoinder_build.readers.macros import LogicError, make_sendable
from rejoinder_build.readers.screening import screen
from rejoinder_build.readers.structured.rasa import RASA, RasaProject
from rejoinder_build.readers.summaries import summarise
from rejoinder_build.readers.tabular.answer_tables import REVIEW_SHEET
from rejoinder_build.readers.tabular.delimited import has_header
from rejoinder_build.readers.tabular.tables import Table
from rejoinder_build.readers.tidying import tidy_conversation

_NO_OVERRIDES = Columns()


@contextmanager
def _garbage_collector_paused() -> Iterator[None]:
    """Reading makes millions of objects and no cycles, and collecting took a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_garbage_collector_paused()
def read_corpus(
    paths: Sequence[Path], columns: Columns = _NO_OVERRIDES, every_override: bool = True
) -> Corpus:
    """Reads any mix of files. With `every_override`, an option that no file matches is an error."""
    names = Names(columns)
    rasa = RasaProject()
    files = _read_files(paths, names, rasa)
    if every_override:
        names.require_all_matched()
    corpus = Corpus()
    for summary, items in files:
        corpus.files.append(summary)
        for item in items:
            _add(item, corpus)
    screen(corpus)
    corpus.corrected = with_contexts(corpus.corrected, corpus.conversations)
    for summary, items in files:
        summarise(summary, items)
    rasa.link()
    corpus.answers = merge_answers(corpus.answers)
    return corpus


def read_messages(path: Path) -> list[str]:
    """Reads example messages: one a line, or the question or text column of a table."""
    file = InputFile(path)
    names = Names(_NO_OVERRIDES)
    if file.suffix in JSON + YAML:
        raise InputError(f"{path}: expected one message a line, or a table with a question column")
    messages = []
    if file.suffix in TABLES or (file.suffix == ".txt" and has_header(file, names)):
        for table in tables_in(file, names):
            messages += _questions(table)
    else:
        messages = [line.strip() for line, _ in file.lines()]
    if not messages:
        raise InputError(f"{path}: the file has no messages")
    return messages


def _read_files(
    paths: Sequence[Path], names: Names, rasa: RasaProject
) -> list[tuple[FileSummary, list[Item]]]:
    desks = DeskLogs(names)
    files = []
    for given in paths:
        is_import = given.is_dir()
        for path in imported_files(given) if is_import else [given]:
            file = InputFile(path)
            read = list(read_file(file, names, rasa, desks))
            items = _tidied(read, file.summary)
            is_desk_log = file.name in desks.summaries
            if not (items or is_import or is_desk_log):
                _refuse_if_useless(file.summary)
            files.append((file.summary, items))

    # A desk's conversation may span files, so it is only whole now. It counts for its first file.
    items_by_file = {summary.name: items for summary, items in files}
    for conversation in desks.conversations():
        if conversation.turns:
            name = conversation.turns[0].source.file
            items_by_file[name] += _tidied([conversation], desks.summaries[name])
    return files


def _tidied(read: list[Item], summary: FileSummary) -> list[Item]:
    """Cleans up logged replies and macros in place, and returns the items that are still of use."""
    kept: list[Item] = []
    for item in read:
        if isinstance(item, Conversation):
            tidy_conversation(item, summary)
            if item.turns:
                kept.append(item)
        elif isinstance(item, ApprovedCorrection) or summary.kind == REVIEW_SHEET:
            kept.append(item)  # This program wrote the sheet, so it has no desk's markup.
        else:
            try:
                make_sendable(item)
            except LogicError as logic:
                summary.drop(f"macros with logic that is not run ({logic})", item.source, item.text)
            else:
                kept.append(item)
    return kept


def _refuse_if_useless(empty: FileSummary) -> None:
    """A review sheet may have no approved row, and a Rasa file may serve its project's others."""
    if empty.kind in (REVIEW_SHEET, RASA):
        return
    causes = [cause for cause, count in empty.dropped.items() if count]
    left_out = f", only {', '.join(causes)}" if causes else ""
    raise InputError(f"{empty.name}: the file has no conversations or answers{left_out}")


def _add(item: Item, corpus: Corpus) -> None:
    if isinstance(item, Conversation):
        corpus.conversations.append(item)
    elif isinstance(item, ApprovedCorrection):
        corpus.corrected.append(item)
    elif item.text:
        corpus.answers.append(item)
    else:
        corpus.unanswered += [(question, item.source) for question in item.examples]


def _questions(table: Table) -> list[str]:
    position = table.take("question")
    if position is None:
        raise table.missing("question", "head it `question`, or use a .txt file with one a line")
    return [row.cell(position) for row in table.rows(position) if row.cell(position)]
