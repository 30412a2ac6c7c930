"""Approved answers in a table: an FAQ, a desk's macros, or a review sheet."""

import re
from collections.abc import Iterator

from rejoinder.errors import InputError
from rejoinder.text.normalising import normalise
from rejoinder_build.corpus import Answer
from rejoinder_build.readers.columns import name_key
from rejoinder_build.readers.notes import PRIVATE_NOTES, truth
from rejoinder_build.readers.prose import is_question, mostly
from rejoinder_build.readers.tabular.advice import no_answer_column
from rejoinder_build.readers.tabular.delimited import is_qna_maker
from rejoinder_build.readers.tabular.tables import Row, Table
from rejoinder_build.spreadsheet import from_cell

REVIEW_SHEET = "review sheet"

_APPROVALS = {
    **dict.fromkeys(
        ["yes", "y", "x", "true", "1", "1.0", "ok", "approve", "approved", "✓", "✔", "☑", "✅"],
        True,
    ),
    **dict.fromkeys(["", *["no", "n", "false", "0", "0.0", "-", "reject", "rejected", "☐"]], False),
}
_EXPORT_HEADER = ["id", "question", "answer", "metadata", "file", "line"]
# What desks file their macros under.
_LABEL_NAME = re.compile(
    r"(macro|template)?(labels?|title|name|category|topic|tags?|folder|group|section|intent|key"
    r"|shortcut|shortcode|description|notes?|language|locale|brand|team|status|owner|author"
    r"|visibility|(created|updated)by)?"
)
# A number, a date, a truth value, a link or an identifier.
_CODE = re.compile(r"[\W\dTZ]*|true|false|yes|no|(?a:\S*[_/@\d]\S*)", re.IGNORECASE)
_ESCAPED_BREAK = re.compile(r"(?:\\r)?\\n")


def read_answer_table(table: Table) -> Iterator[Answer]:
    """One `Answer` a row. That of an unanswered question has no text."""
    if not table.has("answer"):
        raise no_answer_column(table)
    answer, question, id_ = table.require("answer"), table.take("question"), table.take("id")
    approve, metadata = table.take("approve"), table.take_metadata()
    if question is None and approve is None:
        _require_no_questions(table)
    rows = _without_private(table, table.rows(answer, question))
    table.summary.kind = "table of answers"
    if approve is not None or table.header.cells == _EXPORT_HEADER:
        rows = (Row([from_cell(cell).strip() for cell in row.cells], row.source) for row in rows)
    if approve is not None:
        table.summary.kind = REVIEW_SHEET
        rows = _approved(table, rows, approve, answer)
    elif is_qna_maker(table.header.cells):
        table.summary.kind = "QnA Maker knowledge base"
        rows = _qna_maker_rows(table, rows, question)
    for row in rows:
        if row.cell(answer) or row.cell(question):
            yield Answer(
                text=row.cell(answer),
                source=row.source,
                id=row.cell(id_) or None,
                examples=[row.cell(question)] if row.cell(question) else [],
                metadata={**row.filled(metadata)},
            )


def _without_private(table: Table, rows: Iterator[Row]) -> Iterator[Row]:
    """A desk's macros include those that write a note."""
    public, private = table.take("public"), table.take("private")
    for row in rows:
        if truth(row.cell(public)) is False or truth(row.cell(private)):
            table.summary.dropped[PRIVATE_NOTES] += 1
        else:
            yield row


def _qna_maker_rows(table: Table, rows: Iterator[Row], question: int | None) -> Iterator[Row]:
    keys = [name_key(name) for name in table.header.cells]
    context_only = keys.index("iscontextonly") if "iscontextonly" in keys else None
    for row in rows:
        cells = [_ESCAPED_BREAK.sub("\n", cell).strip() for cell in row.cells]
        # A follow-up such as "Yes" asks for its answer only after another answer's prompt.
        if question is not None and truth(row.cell(context_only)):
            table.summary.dropped["questions that are only follow-ups"] += 1
            cells[question] = ""
        yield Row(cells, row.source)


def _approved(table: Table, rows: Iterator[Row], approve: int, answer: int) -> Iterator[Row]:
    for row in rows:
        approved = _APPROVALS.get(normalise(row.cell(approve)))
        if approved is None:
            raise InputError(
                f"{row.source}: the approve cell says {row.cell(approve)[:40]!r}; "
                "write yes or no, or leave it empty"
            )
        if not approved:
            table.summary.dropped["rows that are not approved"] += 1
        elif row.cell(answer):
            yield row
        else:
            raise InputError(f"{row.source}: the row is approved, but has no answer")


def _require_no_questions(table: Table) -> None:
    """Answers that lost their questions would build without complaint, and then match badly."""
    for position, (name, cells) in enumerate(zip(table.header.cells, table.sample(), strict=True)):
        if name and position not in table.taken and _could_be_questions(name, cells):
            raise table.missing(
                "question",
                f"if {name[:40]!r} has the questions, give --question-column {name[:40]!r}; "
                "if not, remove it, or keep it with --metadata-column",
            )


def _could_be_questions(name: str, cells: list[str]) -> bool:
    if _LABEL_NAME.fullmatch(name_key(name)):
        return mostly(is_question, cells)
    return mostly(lambda cell: not _CODE.fullmatch(cell[:100]), cells)
