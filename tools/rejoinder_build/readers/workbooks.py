"""Excel workbooks: a table on each visible sheet."""

import io
import warnings
from collections.abc import Iterator

from openpyxl import Workbook, load_workbook
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.worksheet import Worksheet

from rejoinder.errors import InputError
from rejoinder_build.corpus import Source
from rejoinder_build.readers.cell_formats import display
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.files import InputFile, mend_surrogates
from rejoinder_build.readers.tables import Table, filled_rows


def read_workbook(file: InputFile, names: Names) -> list[Table]:
    results, formulas = _load(file, data_only=True), _load(file, data_only=False)
    tables = []
    for sheet in results.worksheets:
        if sheet.sheet_state == "visible":
            rows = filled_rows(_sheet_rows(sheet, formulas[sheet.title], file.name))
            if table := Table.below_titles(rows, names):
                tables.append(table)
    # Sheets of notes are passed over, unless there is nothing else to report on.
    return [table for table in tables if names.count_known(table.header.cells)] or tables


def _load(file: InputFile, *, data_only: bool) -> Workbook:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and drawings.
            return load_workbook(io.BytesIO(file.data), data_only=data_only)
    except Exception as error:  # Its zip, XML and schema layers share no base class.
        raise InputError(
            f"{file.name}: not an xlsx workbook, or damaged or password-protected ({error})"
        ) from error


def _sheet_rows(
    sheet: Worksheet, formulas: Worksheet, file_name: str
) -> Iterator[tuple[list[str], Source]]:
    # A merged cell counts for each of its rows, but not each of its columns: that is a heading.
    top_row = {cell: area.left[0][0] for area in sheet.merged_cells.ranges for cell in area.left}

    def text(row: int, column: int) -> str:
        cell = sheet.cell(top_row.get((row, column), row), column)
        value = cell.value
        if value is None and cell.data_type == "n":
            # Scripts store text with a leading = as a formula, which then has no result.
            value = formulas.cell(cell.row, column).value
        shown = mend_surrogates(unescape(display(value, cell.number_format)))
        return shown.replace("\r\n", "\n")

    columns = range(1, sheet.max_column + 1)
    for row in range(1, sheet.max_row + 1):
        yield [text(row, column) for column in columns], Source(file_name, row)
