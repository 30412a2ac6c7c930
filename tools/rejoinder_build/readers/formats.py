"""Tells a file's format, by its extension and then by its content, and calls its reader."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from rejoinder.errors import InputError, needing
from rejoinder_build.corpus import FileSummary, Item
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.desks.logs import DeskLogs, desk_of
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.structured.intents import is_intents, read_intents
from rejoinder_build.readers.structured.json_chats import is_message, messages_in, read_json_chats
from rejoinder_build.readers.structured.json_records import (
    Record,
    items_under,
    read_records,
    sole_list,
)
from rejoinder_build.readers.structured.rasa import RASA, RasaProject, is_rasa
from rejoinder_build.readers.structured.record_tables import as_table, canned_in, is_row
from rejoinder_build.readers.tabular.advice import require_header
from rejoinder_build.readers.tabular.answer_tables import read_answer_table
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

JSON = (".json", ".jsonl", ".ndjson")
YAML = (".yml", ".yaml")
_MARKDOWN = (".md", ".markdown")
_WORKBOOK = (".xlsx", ".xlsm")
TABLES = (".csv", ".tsv", *_WORKBOOK, ".parquet")
_WHAT_IS_READ = (
    "tables of answers and chat exports (.csv, .tsv, .xlsx, .parquet); conversations, macros "
    "and intents (.json, .jsonl); a folder from `rejoinder import`; "
    "canned responses, Rasa and ChatterBot files (.yml); questions "
    "or canned responses under headings (.md); .qna files; and "
    "WhatsApp chats, Q: and A: text, tab-separated pairs, "
    "DailyDialog and lists of replies (.txt)"
)
_JSON_OPENING = re.compile(r'[\s[]*\{\s*"')
_JSON_OPENING_LINES = 3  # The bracket, the brace and the first key may each have a line.
# One record is not enough to recognise a desk, whose first pages may have no message.
_RECORDS_SEEN = 20


def read_file(file: InputFile, names: Names, rasa: RasaProject, desks: DeskLogs) -> Iterable[Item]:
    """The file's conversations and answers. A desk's conversations go into `desks` instead."""
    if file.suffix in JSON:
        return _read_records(read_records(file), names, file.summary, desks)
    if file.suffix in YAML:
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
    if file.suffix in TABLES:
        return _read_tables(file, names)
    raise InputError(f"{file.name}: unknown type of file; what is read is {_WHAT_IS_READ}")


def _read_text(file: InputFile, names: Names, desks: DeskLogs) -> Iterable[Item]:
    if _JSON_OPENING.match("".join(file.first_lines(_JSON_OPENING_LINES))):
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


def _read_markdown(file: InputFile, names: Names) -> Iterable[Item]:
    if not has_question_headings(file):
        if is_labelled_faq(file):
            return read_labelled_faq(file)
        if has_header(file, names):
            return _read_tables(file, names)
    return read_markdown(file)


def _read_records(
    unread: Iterator[Record], names: Names, summary: FileSummary, desks: DeskLogs
) -> Iterable[Item]:
    """Reads JSON. Unless it is a known desk's, the first record tells what all of them are."""
    head = list(islice(unread, _RECORDS_SEEN))
    if not head:
        return ()
    records = chain(head, unread)
    if desk := desk_of([record for record, _ in head], names):
        desks.read(desk, records, summary)
        return ()
    first, source = head[0]
    if is_intents(first):
        return read_intents(records, summary)
    if messages_in(first, source) is not None:
        return read_json_chats(records, names, summary)
    if is_message(first) and not names.has("conversation", list(first)):
        one_conversation = [message for message, _ in records]
        return read_json_chats([(one_conversation, source)], names, summary)
    if is_row(first, names):
        return _read_table(as_table(records, names, summary))
    if key := sole_list(first):  # An API wraps its list, as in {"macros": [...], "count": 2}.
        return _read_records(items_under(key, records), names, summary, desks)
    return read_json_chats(records, names, summary)  # Its error says what a record should be.


def _read_yaml(file: InputFile, names: Names, rasa: RasaProject) -> Iterator[Item]:
    with needing("build"):
        from rejoinder_build.readers.structured.chatterbot import read_chatterbot
        from rejoinder_build.readers.structured.yaml_nodes import read_documents
    for document in read_documents(file):
        if is_rasa(document):
            file.summary.kind = RASA
            yield from rasa.read(document, file.summary)
            continue
        canned = [] if "conversations" in document.fields() else list(canned_in(document, names))
        if canned:
            yield from _read_table(as_table(canned, names, file.summary))
        else:
            file.summary.kind = "ChatterBot corpus"
            yield from read_chatterbot(document)


def _read_tables(file: InputFile, names: Names) -> Iterator[Item]:
    for table in tables_in(file, names):
        require_header(table)
        yield from _read_table(table)


def _read_table(table: Table) -> Iterable[Item]:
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
