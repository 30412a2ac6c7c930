"""Reads approved answers from a table: an FAQ, a desk's macros, or a review sheet.

An answer needs no question. A question with no answer is one that should get no suggestion.
"""

import re
from collections.abc import Iterator

from rejoinder_build.corpus import Answer, ApprovedCorrection
from rejoinder_build.readers.causes import NOTES
from rejoinder_build.readers.columns import StatusColumn, name_key
from rejoinder_build.readers.errors import quoted
from rejoinder_build.readers.notes import is_set, truth, writes_a_note
from rejoinder_build.readers.prose import is_question, mostly
from rejoinder_build.readers.tabular.advice import is_macro_list, no_answer_column
from rejoinder_build.readers.tabular.delimited import is_qna_maker
from rejoinder_build.readers.tabular.desks import Dialect
from rejoinder_build.readers.tabular.review_sheets import approved_rows, as_reviewed
from rejoinder_build.readers.tabular.tables import Row, Table
from rejoinder_build.readers.usual_names import USUAL_KEYS, usual_keys
from rejoinder_build.spreadsheet import from_cell

REVIEW_SHEET = "review sheet"

# A table with this header is an export of replies, whose cells are protected as a review sheet's.
_EXPORT_HEADER = ["id", "question", "answer", "metadata", "file", "line"]
# The headers of the columns by which desks sort their macros.
_LABEL_NAME = re.compile(
    r"(macro|template)?(labels?|title|name|category|topic|tags?|folder|groups?|section|intent|key"
    r"|shortcut|shortcode|description|notes?|remarks?|language|locale|brand|team|status|owner|author"
    r"|visibility|(created|updated)by|keywords?|scope|availability|department|mailbox|inbox"
    r"|categor[ií][ae]|catégorie|kategori[ae]?|категория|分类|类别|カテゴリー?|분류|tema|thema|thème"
    r"|etiquetas?|idioma|sprache|langue|lingua|язык|语言|言語|atajo|atalho|kürzel|raccourci)?"
)
_OFF = re.compile(
    r"in(?:activ[eoa]|ativ[oa]|aktiv|actif)|dea[ck]tiv\w+|disabled|off|archived|retired|deleted|draft"
    r"|unpublished|expired|obsolete|deprecated|hidden",
    re.IGNORECASE,
)
_INACTIVE_MARKS = ("active", "state", "inactive", "deleted", "draft")
_NOTE_MARKS = ("public", "private", "visibility", "message type")
# What sets a further column of questions apart from the first: `Question 2`, `Alternate question`.
_FURTHER = re.compile(r"^(?:alt(?:ernat(?:e|ive))?|similar|other|extra|sample)(?=.)|#?\d+$")
# A number, a date, a truth value, a link or an identifier.
_CODE = re.compile(r"[\W\dTZ]*|true|false|yes|no|(?a:\S*[_/@\d]\S*)", re.IGNORECASE)
_LONGEST_CODE = 100  # Only this much of a cell is compared with that pattern.
_BETWEEN_KEYWORDS = re.compile(r"[,;|\n，、]")
_ESCAPED_BREAK = re.compile(r"(?:\\r)?\\n")


def read_answer_table(table: Table) -> Iterator[Answer | ApprovedCorrection]:
    """Gives one item a row. That of a question with no answer is an `Answer` with no text."""
    answer, question = _answer_and_question(table)
    id_ = table.take("id")
    approve = table.take("approve")
    is_review_sheet = approve is not None
    metadata = table.take_metadata()
    marks = table.take_marks(_INACTIVE_MARKS + _NOTE_MARKS)
    dialect = Dialect(table.header.cells)
    further = [] if is_review_sheet else _take_further_questions(table, question, answer)
    has_questions = question is not None or bool(further)
    if not has_questions and not is_review_sheet and dialect.macro is None:
        _require_no_questions(table)
    title = _take_if_free(table, "title")
    short_code = _take_if_free(table, "short code")
    keywords = table.take_all("keywords")

    table.summary.kind = "table of answers"
    rows = _in_use(table, table.rows(answer, question), marks, answer, dialect)
    if is_review_sheet or table.header.cells == _EXPORT_HEADER:
        rows = map(_without_apostrophes, rows)
    if approve is not None:
        table.summary.kind = REVIEW_SHEET
        rows = approved_rows(table, rows, approve, answer)
    elif is_qna_maker(table.header.cells):
        table.summary.kind = "QnA Maker knowledge base"
        rows = _qna_maker_rows(table, rows, question)

    for row in rows:
        examples = _questions_in(row, table.header, question, further)
        if not (row.cell(answer) or examples):
            continue
        approved = Answer(
            text=dialect.text(row, answer),
            source=row.source,
            id=row.cell(id_) or None,
            examples=examples,
            metadata=dict(row.filled(metadata)),
            title=row.cell(title),
            short_code=row.cell(short_code),
            keywords=_keywords_in(row, keywords),
        )
        yield as_reviewed(approved, table.header, row) if is_review_sheet else approved


def _without_apostrophes(row: Row) -> Row:
    return Row([from_cell(cell).strip() for cell in row.cells], row.source)


def _take_further_questions(table: Table, first: int | None, answer: int) -> list[int]:
    """Takes columns such as `Question 2`, unless an `Answer 2` makes that another pair."""
    keys = [name_key(name) for name in table.header.cells]
    foreign_names = USUAL_KEYS["question"][-1]
    stems = usual_keys("more questions") | foreign_names
    if first is not None and table.names.is_chosen(keys[first]):
        stems = frozenset([_FURTHER.sub("", keys[first])])
    positions = []
    for position, key in enumerate(keys):
        stem = _FURTHER.sub("", key)
        has_own_answer = stem != key and key.replace(stem, keys[answer]) in keys
        if stem in stems and position not in table.taken and not has_own_answer:
            table.summary.columns[table.header.cells[position]] = "question"
            positions.append(position)
    table.taken.update(positions)
    return positions


def _questions_in(row: Row, header: Row, first: int | None, further: list[int]) -> list[str]:
    """A further column with a name in the plural has a question on each line."""
    texts = [row.cell(first)]
    for position in further:
        is_list = name_key(header.cell(position)).endswith("s")
        texts += row.cell(position).splitlines() if is_list else [row.cell(position)]
    return [text.strip() for text in texts if text.strip()]


def _take_if_free(table: Table, kind: str) -> int | None:
    """A column headed `macro` may hold the macros themselves, and not their titles."""
    name = table.header.cell(table.find(kind))
    return None if table.summary.columns.get(name) == "answer" else table.take(kind)


def _keywords_in(row: Row, positions: list[int]) -> list[str]:
    keywords = []
    for position in positions:
        for written in _BETWEEN_KEYWORDS.split(row.cell(position)):
            keyword = written.strip(" \"'[]{}")  # The cell may hold a list in JSON.
            if keyword:
                keywords.append(keyword)
    return keywords


def _answer_and_question(table: Table) -> tuple[int, int | None]:
    if table.has("answer"):
        return table.require("answer"), table.take("question")
    if not is_macro_list(table):
        raise no_answer_column(table)
    text = table.require("text")
    table.summary.columns[table.header.cells[text]] = "answer"
    # The macros' column has a name that a question column could have too, so it is hidden.
    others = list(table.header.cells)
    others[text] = ""
    question = table.names.column("question", others, table.header.source)
    return text, question


def _in_use(
    table: Table, rows: Iterator[Row], marks: list[StatusColumn], answer: int, dialect: Dialect
) -> Iterator[Row]:
    """Drops the macros that are one agent's own, are switched off, or write a note."""
    for row in rows:
        cause = "personal macros" if dialect.is_personal(row) else _why_unused(row, marks)
        if cause:
            table.summary.drop(cause, row.source, row.cell(answer))
        else:
            yield row


def _why_unused(row: Row, marks: list[StatusColumn]) -> str | None:
    for mark in marks:
        cell = row.cell(mark.position)
        if mark.kind in _INACTIVE_MARKS and _is_inactive(mark.kind, cell):
            return "inactive macros"
        if mark.kind in _NOTE_MARKS and writes_a_note(mark, cell, row.source):
            return NOTES
    return None


def _is_inactive(kind: str, cell: str) -> bool:
    if kind == "active":
        return truth(cell) is False or bool(_OFF.fullmatch(cell))
    if kind == "state":
        return bool(_OFF.fullmatch(cell))
    return is_set(cell)


def _qna_maker_rows(table: Table, rows: Iterator[Row], question: int | None) -> Iterator[Row]:
    """Turns QnA Maker's escaped line breaks into real ones, and drops its follow-up questions."""
    keys = [name_key(name) for name in table.header.cells]
    context_only = keys.index("iscontextonly") if "iscontextonly" in keys else None
    for row in rows:
        cells = [_ESCAPED_BREAK.sub("\n", cell).strip() for cell in row.cells]
        # A follow-up such as "Yes" asks for its answer only after another answer's prompt.
        if question is not None and truth(row.cell(context_only)):
            table.summary.drop("questions that are only follow-ups", row.source, cells[question])
            cells[question] = ""
        yield Row(cells, row.source)


def _require_no_questions(table: Table) -> None:
    """Refuses a table with an unread column of words, which may be its questions.

    Answers that lost their questions would build without complaint, and then match badly.
    """
    for position, (name, cells) in enumerate(zip(table.header.cells, table.sample(), strict=True)):
        if name and position not in table.taken and _could_be_questions(name, cells):
            raise table.missing(
                "question",
                f"if {quoted(name)} has the questions, give --question-column {quoted(name)}; "
                "if not, remove it, or keep it with --metadata-column",
            )


def _could_be_questions(name: str, cells: list[str]) -> bool:
    key = name_key(name)
    if _LABEL_NAME.fullmatch(key) or key in usual_keys("macro name"):
        return mostly(is_question, cells)
    return mostly(lambda cell: not _CODE.fullmatch(cell[:_LONGEST_CODE]), cells)
