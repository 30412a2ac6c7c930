"""Excel workbooks: a table on each visible sheet."""

import io
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from openpyxl import load_workbook
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE, is_date_format
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.files import InputFile, mend_surrogates
from rejoinder_build.readers.tabular.number_formats import LOCAL_FORMATS, display
from rejoinder_build.readers.tabular.tables import Row, Table, filled_rows


class _Number(NamedTuple):
    value: float
    format: str


# By row and then by column, with only the cells that hold something.
_Cells = dict[int, dict[int, str | _Number]]


def read_workbook(file: InputFile, names: Names) -> list[Table]:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and drawings.
            book = load_workbook(io.BytesIO(file.data), read_only=True, keep_links=False)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets = {sheet.title: _cells(book, sheet) for sheet in visible}
    except Exception as error:  # Its zip, XML and schema layers share no base class.
        raise InputError(
            f"{file.name}: not an xlsx workbook, or damaged or password-protected ({error})"
        ) from error
    file.summary.dropped["hidden sheets"] += len(book.worksheets) - len(visible)
    tables = [
        replace(table, sheet=title)
        for title, cells in sheets.items()
        if (table := _table(cells, book.epoch == MAC_EPOCH, file, names))
    ]
    known = [table for table in tables if not _is_notes(table)]
    if not known:
        return tables  # Reading them will say which column is missing.
    for table in filter(_is_notes, tables):
        file.summary.dropped[f"sheet {table.sheet!r}, which has no known header"] += 1
    return known


def _is_notes(table: Table) -> bool:
    known = table.names.count_known(table.header.cells)
    return known < 2 and not table.has("question") and not table.has("answer")


def _table(cells: _Cells, date1904: bool, file: InputFile, names: Names) -> Table | None:
    columns = sorted({column for row in cells.values() for column in row})

    def text(cell: str | _Number, is_time: bool) -> str:
        if isinstance(cell, str):
            return cell
        # Messages are sorted by the whole time, though its format may hide the seconds or year.
        is_exact = is_time and is_date_format(cell.format)
        exact = "yyyy-mm-dd hh:mm:ss" if cell.value >= 1 else "hh:mm:ss"
        return display(cell.value, exact if is_exact else cell.format, date1904)

    def rows(time: int | None) -> Iterator[Row]:
        return filled_rows(
            (
                [text(row.get(column, ""), at == time) for at, column in enumerate(columns)],
                FileLine(file.name, line),
            )
            for line, row in cells.items()
        )

    table = Table.below_titles(rows(None), names, file.summary)
    if table and not table.has("answer") and table.has("time"):
        table = Table.below_titles(rows(table.find("time")), names, file.summary)
    return table and replace(table, letters=[*map(get_column_letter, columns)])


class _SheetParser(WorkSheetParser):
    """openpyxl's own sheets make an object for every cell that a merge or a stray format spans."""

    def parse_cell(self, element: Any) -> Any:
        cell: Any = super().parse_cell(element)
        # Scripts store text with a leading = as a formula, which then has no result.
        if cell["value"] is None and cell["data_type"] == "n":
            cell["value"] = (formula := element.findtext(FORMULA_TAG)) and f"={formula}"
        return cell


def _cells(book: Any, sheet: Any) -> _Cells:
    known = BUILTIN_FORMATS | LOCAL_FORMATS
    known |= dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE))
    formats = [known.get(style.numFmtId, "General") for style in book._cell_styles]

    def content(value: Any, style: int) -> str | _Number:
        match value:
            case str():
                return mend_surrogates(unescape(value)).replace("\r\n", "\n")
            case bool():
                return str(value).upper()
            case int() | float():
                return _Number(value, formats[style])
        return str(value)  # Strict workbooks store dates as such.

    cells: _Cells = {}
    with sheet._get_source() as xml:
        parser = _SheetParser(xml, sheet._shared_strings, data_only=True)
        for line, row in parser.parse():
            filled = (cell for cell in row if cell["value"] not in (None, ""))
            if contents := {c["column"]: content(c["value"], c["style_id"] or 0) for c in filled}:
                cells[line] = contents
    # A merged cell counts for each of its rows, but not each of its columns: that is a heading.
    lines = sorted(cells)
    for area in parser.merged_cells.mergeCell if parser.merged_cells else ():
        left, top, _, bottom = area.bounds
        if merged := cells.get(top, {}).get(left):
            for line in lines[bisect_left(lines, top) : bisect_right(lines, bottom)]:
                cells[line][left] = merged
    return cells
