"""Approved answers in a table: an FAQ, a desk's macros, or a review sheet."""

import re
from collections.abc import Callable, Iterator, Mapping

from rejoinder.errors import InputError
from rejoinder.text.normalising import normalise
from rejoinder_build.corpus import Answer, ApprovedCorrection, FileLine
from rejoinder_build.readers.columns import StatusColumn, name_key
from rejoinder_build.readers.contexts import AFTER_A_LOOK_UP, IN_MID_CONVERSATION, read_context
from rejoinder_build.readers.notes import NOTES, is_set, truth, writes_a_note
from rejoinder_build.readers.prose import is_question, mostly
from rejoinder_build.readers.tabular.advice import is_macro_list, no_answer_column
from rejoinder_build.readers.tabular.delimited import is_qna_maker
from rejoinder_build.readers.tabular.desks import Dialect
from rejoinder_build.readers.tabular.tables import Row, Table
from rejoinder_build.readers.usual_names import USUAL_KEYS
from rejoinder_build.spreadsheet import from_cell

REVIEW_SHEET = "review sheet"

_APPROVALS = {
    **dict.fromkeys(
        ["yes", "y", "x", "true", "1", "1.0", "ok", "approve", "approved", "✓", "✔", "☑", "✅"],
        True,
    ),
    **dict.fromkeys(["", *["no", "n", "false", "0", "0.0", "-", "reject", "rejected", "☐"]], False),
}
_LOGGED_WORDINGS = "otherwordings"
_EXPORT_HEADER = ["id", "question", "answer", "metadata", "file", "line"]
# What desks file their macros under.
_LABEL_NAME = re.compile(
    r"(macro|template)?(labels?|title|name|category|topic|tags?|folder|groups?|section|intent|key"
    r"|shortcut|shortcode|description|notes?|remarks?|language|locale|brand|team|status|owner|author"
    r"|visibility|(created|updated)by|keywords?|scope|availability|department|mailbox|inbox"
    r"|categor[ií][ae]|catégorie|kategori[ae]?|категория|分类|类别|カテゴリー?|분류|tema|thema|thème"
    r"|etiquetas?|idioma|sprache|langue|lingua|язык|语言|言語|atajo|atalho|kürzel|raccourci)?"
)
_MACRO_NAMES = frozenset[str]().union(*USUAL_KEYS["macro name"])
_INACTIVE = "inactive macros"
_OFF = re.compile(
    r"in(?:activ[eoa]|ativ[oa]|aktiv|actif)|dea[ck]tiv\w+|disabled|off|archived|retired|deleted|draft"
    r"|unpublished|expired|obsolete|deprecated|hidden",
    re.IGNORECASE,
)
_IS_UNUSED: dict[str, Callable[[str], object]] = {
    "active": lambda cell: truth(cell) is False or _OFF.fullmatch(cell),
    "state": _OFF.fullmatch,
    **dict.fromkeys(("inactive", "deleted", "draft"), is_set),
}
_NOTE_MARKS = ("public", "private", "visibility", "message type")
# What sets a further column of questions apart from the first: `Question 2`, `Alternate question`.
_FURTHER = re.compile(r"^(?:alt(?:ernat(?:e|ive))?|similar|other|extra|sample)(?=.)|#?\d+$")
# A number, a date, a truth value, a link or an identifier.
_CODE = re.compile(r"[\W\dTZ]*|true|false|yes|no|(?a:\S*[_/@\d]\S*)", re.IGNORECASE)
_BETWEEN_KEYWORDS = re.compile(r"[,;|\n，、]")
_ESCAPED_BREAK = re.compile(r"(?:\\r)?\\n")


def read_answer_table(table: Table) -> Iterator[Answer | ApprovedCorrection]:
    """One `Answer` a row. That of an unanswered question has no text."""
    (answer, question), id_ = _answer_and_question(table), table.take("id")
    approve, metadata = table.take("approve"), table.take_metadata()
    marks, dialect = table.take_marks({*_IS_UNUSED, *_NOTE_MARKS}), Dialect(table.header.cells)
    further = _take_further_questions(table, question, answer) if approve is None else []
    if question is None and approve is None and dialect.macro is None and not further:
        _require_no_questions(table)
    title, short_code = _take_if_free(table, "title"), _take_if_free(table, "short code")
    keywords = table.take_all("keywords")
    rows = _in_use(table, table.rows(answer, question), marks, answer, dialect)
    table.summary.kind = "table of answers"
    if approve is not None or table.header.cells == _EXPORT_HEADER:
        rows = (Row([from_cell(cell).strip() for cell in row.cells], row.source) for row in rows)
    if approve is not None:
        table.summary.kind = REVIEW_SHEET
        rows = _approved(table, rows, approve, answer)
    elif is_qna_maker(table.header.cells):
        table.summary.kind = "QnA Maker knowledge base"
        rows = _qna_maker_rows(table, rows, question)
    keys = [name_key(name) for name in table.header.cells] if approve is not None else []
    for row in rows:
        cells = dict(zip(keys, row.cells, strict=False))
        examples = _questions_in(row, table.header, question, further)
        if row.cell(answer) or examples:
            approved = Answer(
                text=dialect.text(row, answer),
                source=row.source,
                id=row.cell(id_) or None,
                examples=examples,
                metadata={**row.filled(metadata)},
                logged_as=cells.get(_LOGGED_WORDINGS, "").splitlines(),
                title=row.cell(title),
                short_code=row.cell(short_code),
                keywords=[word for at in keywords for word in _keywords_in(row.cell(at))],
            )
            yield approved if approved.logged_as else _in_context(approved, cells)


def _take_further_questions(table: Table, first: int | None, answer: int) -> list[int]:
    """Not `Question 2` beside `Answer 2`, which is another pair."""
    keys = [name_key(name) for name in table.header.cells]
    stems = {*USUAL_KEYS["more questions"][0], *USUAL_KEYS["question"][-1]}
    if first is not None and table.names.is_chosen(keys[first]):
        stems = {_FURTHER.sub("", keys[first])}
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


def _keywords_in(cell: str) -> list[str]:
    words = (word.strip(" \"'[]{}") for word in _BETWEEN_KEYWORDS.split(cell))
    return [word for word in words if word]


def _in_context(answer: Answer, cells: Mapping[str, str]) -> Answer | ApprovedCorrection:
    if context := cells.get("context"):
        turns, variables = read_context(context, answer.source)
        return ApprovedCorrection(answer, turns, variables=variables)
    if not any(mark in cells.get("warning", "") for mark in (AFTER_A_LOOK_UP, IN_MID_CONVERSATION)):
        return answer
    line = cells.get("line", "").removesuffix(".0")
    return ApprovedCorrection(
        answer, logged_at=FileLine(cells.get("file", ""), int(line) if line.isdecimal() else 0)
    )


def _answer_and_question(table: Table) -> tuple[int, int | None]:
    if table.has("answer"):
        return table.require("answer"), table.take("question")
    if not is_macro_list(table):
        raise no_answer_column(table)
    text = table.require("text")
    table.summary.columns[table.header.cells[text]] = "answer"
    others = [name if at != text else "" for at, name in enumerate(table.header.cells)]
    question = table.names.column("question", others, table.header.source)
    return text, question


def _in_use(
    table: Table, rows: Iterator[Row], marks: list[StatusColumn], answer: int, dialect: Dialect
) -> Iterator[Row]:
    """A desk's macros include those that write a note, and those that were switched off."""
    for row in rows:
        if cause := "personal macros" if dialect.is_personal(row) else _why_unused(row, marks):
            table.summary.drop(cause, row.source, row.cell(answer))
        else:
            yield row


def _why_unused(row: Row, marks: list[StatusColumn]) -> str | None:
    for mark in marks:
        cell = row.cell(mark.position)
        if mark.kind in _IS_UNUSED and _IS_UNUSED[mark.kind](cell):
            return _INACTIVE
        if mark.kind in _NOTE_MARKS and writes_a_note(mark, cell, row.source):
            return NOTES
    return None


def _qna_maker_rows(table: Table, rows: Iterator[Row], question: int | None) -> Iterator[Row]:
    keys = [name_key(name) for name in table.header.cells]
    context_only = keys.index("iscontextonly") if "iscontextonly" in keys else None
    for row in rows:
        cells = [_ESCAPED_BREAK.sub("\n", cell).strip() for cell in row.cells]
        # A follow-up such as "Yes" asks for its answer only after another answer's prompt.
        if question is not None and truth(row.cell(context_only)):
            table.summary.drop("questions that are only follow-ups", row.source, cells[question])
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
            table.summary.drop("rows that are not approved", row.source, row.cell(answer))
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
    if _LABEL_NAME.fullmatch(key := name_key(name)) or key in _MACRO_NAMES:
        return mostly(is_question, cells)
    return mostly(lambda cell: not _CODE.fullmatch(cell[:100]), cells)
