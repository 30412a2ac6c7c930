"""Reads back a review sheet: a table of answers with an `approve` column."""

from collections.abc import Iterator

from rejoinder.errors import InputError
from rejoinder.text.normalising import normalise, word_set
from rejoinder_build.corpus import Answer, ApprovedCorrection, FileLine
from rejoinder_build.readers.columns import name_key
from rejoinder_build.readers.contexts import AFTER_A_LOOK_UP, IN_MID_CONVERSATION, read_context
from rejoinder_build.readers.errors import quoted
from rejoinder_build.readers.tabular.tables import Row, Table

_YES = word_set("yes y x true 1 1.0 ok approve approved ✓ ✔ ☑ ✅")
_NO = word_set("no n false 0 0.0 - reject rejected ☐")


def approved_rows(table: Table, rows: Iterator[Row], approve: int, answer: int) -> Iterator[Row]:
    """The rows that are marked yes. A mark that is neither yes nor no is an error."""
    for row in rows:
        mark = normalise(row.cell(approve))
        if not mark or mark in _NO:
            table.summary.drop("rows that are not approved", row.source, row.cell(answer))
        elif mark not in _YES:
            raise InputError(
                f"{row.source}: the approve cell says {quoted(row.cell(approve))}; "
                "write yes or no, or leave it empty"
            )
        elif not row.cell(answer):
            raise InputError(f"{row.source}: the row is approved, but has no answer")
        else:
            yield row


def as_reviewed(answer: Answer, header: Row, row: Row) -> Answer | ApprovedCorrection:
    """The row's answer, or a correction if it holds only at one point of a conversation."""
    cells = dict(zip(map(name_key, header.cells), row.cells, strict=False))
    answer.logged_as = cells.get("otherwordings", "").splitlines()
    if answer.logged_as:
        return answer
    if context := cells.get("context"):
        turns, variables = read_context(context, answer.source)
        return ApprovedCorrection(answer, turns, variables=variables)
    warning = cells.get("warning", "")
    if AFTER_A_LOOK_UP not in warning and IN_MID_CONVERSATION not in warning:
        return answer
    line = cells.get("line", "").removesuffix(".0")
    number = int(line) if line.isdecimal() else 0
    return ApprovedCorrection(answer, logged_at=FileLine(cells.get("file", ""), number))
