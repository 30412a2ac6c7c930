"""Reads an Excel workbook, with a table on each visible sheet that has a known header.

A formula gives its saved result, and numbers and dates read as English Excel shows them.
"""

import io
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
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
from rejoinder_build.readers.tabular.tables import Table, filled_rows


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
    tables = []
    for title, cells in sheets.items():
        if table := _table(cells, book.epoch == MAC_EPOCH, file, names):
            tables.append(replace(table, sheet=title))
    known = [table for table in tables if _has_known_header(table)]
    if not known:
        return tables  # Reading them will say which column is missing.
    for table in tables:
        if not _has_known_header(table):
            file.summary.dropped[f"sheet {table.sheet!r}, which has no known header"] += 1
    return known


def _has_known_header(table: Table) -> bool:
    known = table.names.count_known(table.header.cells)
    return known > 1 or table.has("question") or table.has("answer")


def _table(cells: _Cells, date1904: bool, file: InputFile, names: Names) -> Table | None:
    columns = sorted(set(chain.from_iterable(cells.values())))

    def rows(time: int | None) -> Iterator[tuple[list[str], FileLine]]:
        for line, row in cells.items():
            texts = []
            for position, column in enumerate(columns):
                texts.append(_text(row.get(column, ""), date1904, is_time=position == time))
            yield texts, FileLine(file.name, line)

    table = Table.below_titles(filled_rows(rows(time=None)), names, file.summary)
    if table and not table.has("answer") and table.has("time"):
        # Only the header can say which column has a chat's times, so the sheet is read again.
        table = Table.below_titles(filled_rows(rows(table.find("time"))), names, file.summary)
    if table:
        table.letters = [get_column_letter(column) for column in columns]
    return table


def _text(cell: str | _Number, date1904: bool, is_time: bool) -> str:
    if isinstance(cell, str):
        return cell
    number_format = cell.format
    if is_time and is_date_format(number_format):
        # Messages are sorted by the whole time, though its format may hide the seconds or year.
        number_format = "yyyy-mm-dd hh:mm:ss" if cell.value >= 1 else "hh:mm:ss"
    return display(cell.value, number_format, date1904)


class _SheetParser(WorkSheetParser):
    """Parses cells directly. openpyxl's sheets make an object for each cell that a format spans."""

    def parse_cell(self, element: Any) -> Any:
        cell: Any = super().parse_cell(element)
        # Scripts store text with a leading = as a formula, which then has no result.
        if cell["value"] is None and cell["data_type"] == "n":
            formula = element.findtext(FORMULA_TAG)
            cell["value"] = f"={formula}" if formula else None
        return cell


def _cells(book: Any, sheet: Any) -> _Cells:
    formats = _formats_by_style(book)
    cells: _Cells = {}
    with sheet._get_source() as xml:
        parser = _SheetParser(xml, sheet._shared_strings, data_only=True)
        for line, row in parser.parse():
            contents = {}
            for cell in row:
                if cell["value"] not in (None, ""):
                    contents[cell["column"]] = _content(cell, formats)
            if contents:
                cells[line] = contents
    if parser.merged_cells:
        _fill_merged(cells, parser.merged_cells.mergeCell)
    return cells


def _formats_by_style(book: Any) -> list[str]:
    by_id = BUILTIN_FORMATS | LOCAL_FORMATS
    by_id |= dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE))
    return [by_id.get(style.numFmtId, "General") for style in book._cell_styles]


def _content(cell: dict[str, Any], formats: list[str]) -> str | _Number:
    value = cell["value"]
    match value:
        case str():
            return mend_surrogates(unescape(value)).replace("\r\n", "\n")
        case bool():
            return str(value).upper()
        case int() | float():
            return _Number(value, formats[cell["style_id"] or 0])
    return str(value)  # Strict workbooks store a date as a date, and not as a number.


def _fill_merged(cells: _Cells, areas: Iterable[Any]) -> None:
    """Copies a merged cell down its rows. It is not copied across, where it is a heading."""
    lines = sorted(cells)
    for area in areas:
        left, top, _, bottom = area.bounds
        if merged := cells.get(top, {}).get(left):
            for line in lines[bisect_left(lines, top) : bisect_right(lines, bottom)]:
                cells[line][left] = merged
