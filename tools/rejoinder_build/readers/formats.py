"""Tells each file's format, and gathers what the files hold."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rejoinder.errors import InputError
from rejoinder_build.corpus import Answer, Conversation, Corpus
from rejoinder_build.readers.answer_tables import REVIEW_SHEET, read_answer_table
from rejoinder_build.readers.answers import merge_answers, read_reply_list
from rejoinder_build.readers.chat_exports import is_chat_export, read_chat_export
from rejoinder_build.readers.columns import Columns, Names
from rejoinder_build.readers.delimited import has_header, read_delimited
from rejoinder_build.readers.dialogues import END_OF_UTTERANCE, read_daily_dialog
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.json_chats import read_json_chats
from rejoinder_build.readers.ranking import is_benchmark, read_true_conversations
from rejoinder_build.readers.summaries import summarise
from rejoinder_build.readers.tables import Table

_JSON = (".json", ".jsonl", ".ndjson")
_YAML = (".yml", ".yaml")
_DELIMITED = (".csv", ".tsv")
_WORKBOOK = (".xlsx", ".xlsm")
_TEXT = (".txt",)
_NO_OVERRIDES = Columns()


def read_corpus(
    paths: Sequence[Path], columns: Columns = _NO_OVERRIDES, every_override: bool = True
) -> Corpus:
    """With `every_override`, a column name that no file has is an error."""
    names = Names(columns)
    corpus = Corpus()
    for path in paths:
        file = InputFile(path)
        items = [item for item in _read(file, names) if _has_text(item)]
        corpus.files.append(summarise(file.summary, items))
        if not items and file.summary.kind != REVIEW_SHEET:
            raise InputError(f"{path}: the file has no conversations or answers")
        for item in items:
            if isinstance(item, Conversation):
                corpus.conversations.append(item)
            elif item.text:
                corpus.answers.append(item)
            else:
                corpus.unanswered.append((item.examples[0], item.source))
    if every_override:
        names.require_all_matched()
    corpus.answers = merge_answers(corpus.answers)
    return corpus


def read_messages(path: Path) -> list[str]:
    """Example messages: one a line, or the question or text column of a table."""
    file, names = InputFile(path), Names(_NO_OVERRIDES)
    if _is_table(file, names):
        messages = [text for table in _tables(file, names) for text in _questions(table)]
    elif file.suffix in _JSON + _YAML:
        raise InputError(f"{path}: expected one message a line, or a table with a question column")
    else:
        messages = [line.strip() for line, _ in file.lines()]
    if not messages:
        raise InputError(f"{path}: the file has no messages")
    return messages


def _read(file: InputFile, names: Names) -> Iterator[Conversation | Answer]:
    if file.suffix in _JSON:
        yield from read_json_chats(file, names)
    elif file.suffix in _YAML:
        with _needs_build_extra(file):
            from rejoinder_build.readers.chatterbot import read_chatterbot
        yield from read_chatterbot(file)
    elif is_benchmark(file):
        yield from read_true_conversations(file)
    elif _is_table(file, names):
        for table in _tables(file, names):
            yield from (read_chat_export if is_chat_export(table) else read_answer_table)(table)
    elif file.suffix not in _TEXT:
        known = ", ".join(_DELIMITED + _WORKBOOK + _JSON + _YAML + _TEXT)
        raise InputError(f"{file.name}: unknown type of file; save it as one of {known}")
    elif any(END_OF_UTTERANCE in line for line in file.first_lines(10)):
        yield from read_daily_dialog(file)
    elif any(line.startswith('{"') for line in file.first_lines(1)):
        # As a list, each whole log would become an approved reply.
        yield from read_json_chats(file, names)
    else:
        yield from read_reply_list(file)


@contextmanager
def _needs_build_extra(file: InputFile) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{file.name}: reading it needs {error.name}; run pip install 'rejoinder[build]'"
        ) from error


def _has_text(item: Conversation | Answer) -> bool:
    return isinstance(item, Answer) or bool(item.turns)


def _is_table(file: InputFile, names: Names) -> bool:
    return (
        has_header(file, names) if file.suffix in _TEXT else file.suffix in _DELIMITED + _WORKBOOK
    )


def _tables(file: InputFile, names: Names) -> list[Table]:
    if file.suffix in _WORKBOOK:
        with _needs_build_extra(file):
            from rejoinder_build.readers.workbooks import read_workbook
        return read_workbook(file, names)
    table = read_delimited(file, names)
    return [table] if table else []


def _questions(table: Table) -> Iterator[str]:
    position = table.find("question")
    if position is None:
        raise table.missing("question", "head it `question`, or use a .txt file with one a line")
    return filter(None, (row.cell(position) for row in table.rows(position)))
