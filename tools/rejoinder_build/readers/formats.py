"""Tells each file's format, and gathers what the files hold."""

import gc
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from rejoinder.errors import InputError, needing
from rejoinder_build.corpus import (
    Answer,
    ApprovedCorrection,
    Conversation,
    Corpus,
    FileLine,
    FileSummary,
)
from rejoinder_build.readers.answers import merge_answers
from rejoinder_build.readers.columns import Columns, Names
from rejoinder_build.readers.contexts import with_contexts
from rejoinder_build.readers.desks.folder import imported_files
from rejoinder_build.readers.desks.logs import DeskLogs, desk_of
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.macros import LogicError, make_sendable
from rejoinder_build.readers.screening import screen
from rejoinder_build.readers.structured.intents import is_intents, read_intents
from rejoinder_build.readers.structured.json_chats import is_message, messages_in, read_json_chats
from rejoinder_build.readers.structured.json_records import items_under, read_records, sole_list
from rejoinder_build.readers.structured.rasa import RASA, RasaProject, is_rasa
from rejoinder_build.readers.structured.record_tables import as_table, canned_in, is_row
from rejoinder_build.readers.summaries import summarise
from rejoinder_build.readers.tabular.advice import require_header
from rejoinder_build.readers.tabular.answer_tables import REVIEW_SHEET, read_answer_table
from rejoinder_build.readers.tabular.chat_exports import is_chat_export, read_chat_export
from rejoinder_build.readers.tabular.delimited import has_header, read_delimited
from rejoinder_build.readers.tabular.tables import Table
from rejoinder_build.readers.text.dialogues import is_daily_dialog, read_daily_dialog
from rejoinder_build.readers.text.labelled_faq import is_labelled_faq, read_labelled_faq
from rejoinder_build.readers.text.markdown import has_question_headings, read_markdown
from rejoinder_build.readers.text.qna import read_qna
from rejoinder_build.readers.text.ranking import is_benchmark, read_true_conversations
from rejoinder_build.readers.text.reply_lists import read_reply_list
from rejoinder_build.readers.text.tab_pairs import has_tabs, is_tab_pairs, read_tab_pairs
from rejoinder_build.readers.text.whatsapp import is_whatsapp, read_whatsapp
from rejoinder_build.readers.tidying import tidy_conversation

_Item = Conversation | Answer | ApprovedCorrection

_JSON = (".json", ".jsonl", ".ndjson")
_YAML = (".yml", ".yaml")
_MARKDOWN = (".md", ".markdown")
_WORKBOOK = (".xlsx", ".xlsm")
_TABLES = (".csv", ".tsv", *_WORKBOOK, ".parquet")
_WHAT_IS_READ = (
    "tables of answers and chat exports (.csv, .tsv, .xlsx, .parquet); conversations, macros "
    "and intents (.json, .jsonl); a folder from `rejoinder import`; "
    "canned responses, Rasa and ChatterBot files (.yml); questions "
    "or canned responses under headings (.md); .qna files; and "
    "WhatsApp chats, Q: and A: text, tab-separated pairs, "
    "DailyDialog and lists of replies (.txt)"
)
_JSON_OPENING = re.compile(r'[\s[]*\{\s*"')
_RECORDS_SEEN = 20
_NO_OVERRIDES = Columns()


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Reading makes millions of objects and no cycles. Searching them takes a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collecting()
def read_corpus(
    paths: Sequence[Path], columns: Columns = _NO_OVERRIDES, every_override: bool = True
) -> Corpus:
    """With `every_override`, a column name that no file has is an error."""
    names, rasa = Names(columns), RasaProject()
    files = _read_files(paths, names, rasa)
    if every_override:
        names.require_all_matched()
    corpus = Corpus()
    for summary, items in files:
        corpus.files.append(summary)
        for item in items:
            if isinstance(item, Conversation):
                corpus.conversations.append(item)
            elif isinstance(item, ApprovedCorrection):
                corpus.corrected.append(item)
            elif item.text:
                corpus.answers.append(item)
            else:
                corpus.unanswered += [(question, item.source) for question in item.examples]
    screen(corpus)
    corpus.corrected = [*with_contexts(corpus.corrected, corpus.conversations)]
    for summary, items in files:
        summarise(summary, items)
    rasa.link()
    corpus.answers = merge_answers(corpus.answers)
    return corpus


def read_messages(path: Path) -> list[str]:
    """Example messages: one a line, or the question or text column of a table."""
    file, names = InputFile(path), Names(_NO_OVERRIDES)
    if file.suffix in _TABLES or (file.suffix == ".txt" and has_header(file, names)):
        messages = [text for table in tables_in(file, names) for text in _questions(table)]
    elif file.suffix in _JSON + _YAML:
        raise InputError(f"{path}: expected one message a line, or a table with a question column")
    else:
        messages = [line.strip() for line, _ in file.lines()]
    if not messages:
        raise InputError(f"{path}: the file has no messages")
    return messages


def _read_files(
    paths: Sequence[Path], names: Names, rasa: RasaProject
) -> list[tuple[FileSummary, list[_Item]]]:
    desks, files = DeskLogs(names), []
    for given in paths:
        for path in imported_files(given) if given.is_dir() else [given]:
            file = InputFile(path)
            items = _tidied(list(_read(file, names, rasa, desks)), file.summary)
            if not (items or given.is_dir() or file.name in desks.summaries):
                _require_another_use(file.summary)
            files.append((file.summary, items))
    items_by_file = {summary.name: items for summary, items in files}
    for conversation in desks.conversations():
        if conversation.turns:
            name = conversation.turns[0].source.file
            items_by_file[name] += _tidied([conversation], desks.summaries[name])
    return files


def _tidied(read: list[_Item], summary: FileSummary) -> list[_Item]:
    items = list[_Item]()
    for item in read:
        if isinstance(item, Conversation):
            tidy_conversation(item, summary)
            items += [item] if item.turns else []
            continue
        if isinstance(item, ApprovedCorrection):
            items.append(item)
            continue
        try:
            # A review sheet's replies are in this program's own words already.
            if summary.kind != REVIEW_SHEET:
                make_sendable(item)
            items.append(item)
        except LogicError as logic:
            summary.drop(f"macros with logic that is not run ({logic})", item.source, item.text)
    return items


def _require_another_use(empty: FileSummary) -> None:
    if empty.kind not in (REVIEW_SHEET, RASA):
        left_out = ", ".join(+empty.dropped)
        cause = f", only {left_out}" if left_out else ""
        raise InputError(f"{empty.name}: the file has no conversations or answers{cause}")


def _read(file: InputFile, names: Names, rasa: RasaProject, desks: DeskLogs) -> Iterable[_Item]:
    if file.suffix in _JSON:
        return _read_records(read_records(file), names, file.summary, desks)
    if file.suffix in _YAML:
        return _read_yaml(file, names, rasa)
    if file.suffix in _MARKDOWN:
        return _read_markdown(file, names)
    if file.suffix == ".qna":
        return read_qna(file, names)
    if is_benchmark(file):
        return read_true_conversations(file)
    if file.suffix == ".txt" or (file.suffix == ".tsv" and not has_header(file, names)):
        return _read_text(file, names, desks)
    if file.suffix == ".parquet":
        with needing("build"):
            from rejoinder_build.readers.tabular import parquet
        if parquet.has_conversations(file):
            return read_json_chats(parquet.read_parquet_records(file), names, file.summary)
    if file.suffix in _TABLES:
        return _read_tables(file, names)
    raise InputError(f"{file.name}: unknown type of file; what is read is {_WHAT_IS_READ}")


def _read_text(file: InputFile, names: Names, desks: DeskLogs) -> Iterable[_Item]:
    if _JSON_OPENING.match("".join(file.first_lines(3))):
        return _read_records(read_records(file), names, file.summary, desks)
    if is_whatsapp(file):
        return read_whatsapp(file, names)
    if has_header(file, names):
        return _read_tables(file, names)
    if is_daily_dialog(file):
        return read_daily_dialog(file)
    if has_question_headings(file):
        return read_markdown(file)
    if is_labelled_faq(file):
        return read_labelled_faq(file)
    if is_tab_pairs(file):
        return read_tab_pairs(file)
    if file.suffix == ".tsv" or has_tabs(file):
        return _read_tables(file, names)
    return read_reply_list(file)


def _read_markdown(file: InputFile, names: Names) -> Iterable[_Item]:
    if not has_question_headings(file):
        if is_labelled_faq(file):
            return read_labelled_faq(file)
        if has_header(file, names):
            return _read_tables(file, names)
    return read_markdown(file)


def _read_records(
    rest: Iterator[tuple[object, FileLine]], names: Names, summary: FileSummary, desks: DeskLogs
) -> Iterable[_Item]:
    """The first record tells what all are, but a desk's first pages may have no message."""
    head = list(islice(rest, _RECORDS_SEEN))
    records = chain(head, rest)
    if not head:
        return ()
    if desk := desk_of([record for record, _ in head], names):
        desks.read(desk, records, summary)
        return ()
    first, source = head[0]
    if is_intents(first):
        summary.kind = "intents"
        return (answer for record, source in records for answer in read_intents(record, source))
    if messages_in(first, source) is None:
        if is_message(first) and not names.has("conversation", list(first)):
            records = chain([([record for record, _ in records], source)])
        elif is_row(first, names):
            return _read_table(as_table(records, names, summary))
        elif key := sole_list(first):  # as in an API's answer: {"macros": [...], "count": 2}
            return _read_records(items_under(key, records), names, summary, desks)
    return read_json_chats(records, names, summary)


def _read_yaml(file: InputFile, names: Names, rasa: RasaProject) -> Iterator[_Item]:
    with needing("build"):
        from rejoinder_build.readers.structured.chatterbot import read_chatterbot
        from rejoinder_build.readers.structured.yaml_nodes import read_documents
    for document in read_documents(file):
        if is_rasa(document):
            file.summary.kind = RASA
            yield from rasa.read(document, file.summary)
        elif "conversations" not in document.fields() and (canned := [*canned_in(document, names)]):
            yield from _read_table(as_table(canned, names, file.summary))
        else:
            file.summary.kind = "ChatterBot corpus"
            yield from read_chatterbot(document)


def _read_tables(file: InputFile, names: Names) -> Iterator[_Item]:
    for table in tables_in(file, names):
        require_header(table)
        yield from _read_table(table)


def _read_table(table: Table) -> Iterable[_Item]:
    return read_chat_export(table) if is_chat_export(table) else read_answer_table(table)


def tables_in(file: InputFile, names: Names) -> list[Table]:
    with needing("build"):
        if file.suffix in _WORKBOOK:
            from rejoinder_build.readers.tabular.workbooks import read_workbook

            return read_workbook(file, names)
        if file.suffix == ".parquet":
            from rejoinder_build.readers.tabular.parquet import read_parquet_table

            return [read_parquet_table(file, names)]
    table = read_delimited(file, names)
    return [table] if table else []


def _questions(table: Table) -> Iterator[str]:
    position = table.take("question")
    if position is None:
        raise table.missing("question", "head it `question`, or use a .txt file with one a line")
    return filter(None, (row.cell(position) for row in table.rows(position)))
