"""Tells each file's format, and gathers what the files hold."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from rejoinder.errors import InputError, needing
from rejoinder_build.corpus import Answer, Conversation, Corpus, FileSummary
from rejoinder_build.readers.answers import merge_answers
from rejoinder_build.readers.columns import Columns, Names
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.structured.intents import is_intents, read_intents
from rejoinder_build.readers.structured.json_chats import read_json_chats
from rejoinder_build.readers.structured.json_records import read_records
from rejoinder_build.readers.structured.rasa import RASA, RASA_KEYS, RasaProject
from rejoinder_build.readers.summaries import summarise
from rejoinder_build.readers.tabular.advice import require_header
from rejoinder_build.readers.tabular.answer_tables import REVIEW_SHEET, read_answer_table
from rejoinder_build.readers.tabular.chat_exports import is_chat_export, read_chat_export
from rejoinder_build.readers.tabular.delimited import has_header, read_delimited
from rejoinder_build.readers.tabular.tables import Table
from rejoinder_build.readers.text.dialogues import is_daily_dialog, read_daily_dialog
from rejoinder_build.readers.text.labelled_faq import is_labelled_faq, read_labelled_faq
from rejoinder_build.readers.text.markdown import has_question_headings, read_markdown
from rejoinder_build.readers.text.ranking import is_benchmark, read_true_conversations
from rejoinder_build.readers.text.reply_lists import read_reply_list
from rejoinder_build.readers.text.tab_pairs import has_tabs, is_tab_pairs, read_tab_pairs
from rejoinder_build.readers.text.whatsapp import is_whatsapp, read_whatsapp
from rejoinder_build.readers.tidying import tidy_conversation

_Item = Conversation | Answer

_JSON = (".json", ".jsonl", ".ndjson")
_YAML = (".yml", ".yaml")
_MARKDOWN = (".md", ".markdown")
_WORKBOOK = (".xlsx", ".xlsm")
_TABLES = (".csv", ".tsv", *_WORKBOOK, ".parquet")
_WHAT_IS_READ = (
    "tables of answers and chat exports (.csv, .tsv, .xlsx, .parquet); OpenAI, Anthropic or "
    "ShareGPT conversations and intents (.json, .jsonl); Rasa and ChatterBot files (.yml); "
    "questions as headings (.md); and WhatsApp chats, Q: and A: text, tab-separated pairs, "
    "DailyDialog and lists of replies (.txt)"
)
_JSON_OPENING = re.compile(r'[\s[]*\{\s*"')
_NO_OVERRIDES = Columns()


def read_corpus(
    paths: Sequence[Path], columns: Columns = _NO_OVERRIDES, every_override: bool = True
) -> Corpus:
    """With `every_override`, a column name that no file has is an error."""
    names, rasa = Names(columns), RasaProject()
    files = [_read_file(InputFile(path), names, rasa) for path in paths]
    if every_override:
        names.require_all_matched()
    corpus = Corpus()
    for summary, items in files:
        summarise(summary, items)
        corpus.files.append(summary)
        for item in items:
            if isinstance(item, Conversation):
                corpus.conversations.append(item)
            elif item.text:
                corpus.answers.append(item)
            else:
                corpus.unanswered += [(question, item.source) for question in item.examples]
    rasa.link()
    corpus.answers = merge_answers(corpus.answers)
    return corpus


def read_messages(path: Path) -> list[str]:
    """Example messages: one a line, or the question or text column of a table."""
    file, names = InputFile(path), Names(_NO_OVERRIDES)
    if file.suffix in _TABLES or (file.suffix == ".txt" and has_header(file, names)):
        messages = [text for table in _tables(file, names) for text in _questions(table)]
    elif file.suffix in _JSON + _YAML:
        raise InputError(f"{path}: expected one message a line, or a table with a question column")
    else:
        messages = [line.strip() for line, _ in file.lines()]
    if not messages:
        raise InputError(f"{path}: the file has no messages")
    return messages


def _read_file(file: InputFile, names: Names, rasa: RasaProject) -> tuple[FileSummary, list[_Item]]:
    summary, items = file.summary, list[_Item]()
    for item in _read(file, names, rasa):
        if isinstance(item, Conversation):
            item = tidy_conversation(item, summary.dropped)
        if isinstance(item, Answer) or item.turns:
            items.append(item)
    if not items and summary.kind not in (REVIEW_SHEET, RASA):
        left_out = ", ".join(+summary.dropped)
        cause = f", only {left_out}" if left_out else ""
        raise InputError(f"{file.name}: the file has no conversations or answers{cause}")
    return summary, items


def _read(file: InputFile, names: Names, rasa: RasaProject) -> Iterable[_Item]:
    if file.suffix in _JSON:
        return _read_json(file, names)
    if file.suffix in _YAML:
        return _read_yaml(file, rasa)
    if file.suffix in _MARKDOWN:
        return _read_markdown(file, names)
    if is_benchmark(file):
        return read_true_conversations(file)
    if file.suffix == ".txt" or (file.suffix == ".tsv" and not has_header(file, names)):
        return _read_text(file, names)
    if file.suffix == ".parquet":
        with needing("build"):
            from rejoinder_build.readers.tabular import parquet
        if parquet.has_conversations(file):
            return read_json_chats(parquet.read_parquet_records(file), names, file.summary)
    if file.suffix in _TABLES:
        return _read_tables(file, names)
    raise InputError(f"{file.name}: unknown type of file; what is read is {_WHAT_IS_READ}")


def _read_text(file: InputFile, names: Names) -> Iterable[_Item]:
    if _JSON_OPENING.match("".join(file.first_lines(3))):
        return _read_json(file, names)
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


def _read_json(file: InputFile, names: Names) -> Iterable[_Item]:
    rest = read_records(file)
    head = list(islice(rest, 1))
    records = chain(head, rest)
    if head and is_intents(head[0][0]):
        file.summary.kind = "intents"
        return (answer for record, source in records for answer in read_intents(record, source))
    return read_json_chats(records, names, file.summary)


def _read_yaml(file: InputFile, rasa: RasaProject) -> Iterator[_Item]:
    with needing("build"):
        from rejoinder_build.readers.structured.chatterbot import read_chatterbot
        from rejoinder_build.readers.structured.yaml_nodes import read_documents
    for document in read_documents(file):
        if RASA_KEYS.isdisjoint(document.fields()):
            file.summary.kind = "ChatterBot corpus"
            yield from read_chatterbot(document)
        else:
            file.summary.kind = RASA
            yield from rasa.read(document, file.summary)


def _read_tables(file: InputFile, names: Names) -> Iterator[_Item]:
    for table in _tables(file, names):
        require_header(table)
        yield from (read_chat_export if is_chat_export(table) else read_answer_table)(table)


def _tables(file: InputFile, names: Names) -> list[Table]:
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
