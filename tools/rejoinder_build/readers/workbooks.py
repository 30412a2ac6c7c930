"""Excel workbooks: a table on each visible sheet."""

import io
import logging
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

logger = logging.getLogger(__name__)


def read_workbook(file: InputFile, names: Names) -> list[Table]:
    # openpyxl gives either formulas or their results, so it takes two loads to have both.
    written, computed = _load(file, data_only=False), _load(file, data_only=True)
    tables = []
    for sheet in computed.worksheets:
        if sheet.sheet_state == "visible":
            rows = filled_rows(_sheet_rows(sheet, written[sheet.title], file.name))
            if table := Table.below_titles(rows, names, file.summary, sheet.title):
                tables.append(table)
    notes = [table for table in tables if _is_notes(table)]
    if len(notes) == len(tables):
        return tables  # Reading them will say which column is missing.
    for table in notes:
        logger.warning("%s: skipped sheet %r, which has no known header", file.name, table.sheet)
    return [table for table in tables if table not in notes]


def _is_notes(table: Table) -> bool:
    known = table.names.count_known(table.header.cells)
    return known < 2 and not table.has("question") and not table.has("answer")


def _load(file: InputFile, *, data_only: bool) -> Workbook:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and drawings.
            return load_workbook(io.BytesIO(file.data), data_only=data_only)
    except Exception as error:  # Its zip, XML and schema layers share no base class.
        raise InputError(
            f"{file.name}: not an xlsx workbook, or damaged or password-protected ({error})"
        ) from error


def _sheet_rows(
    sheet: Worksheet, written: Worksheet, file_name: str
) -> Iterator[tuple[list[str], Source]]:
    texts: dict[tuple[int, int], str] = {}
    # The public iterators fill in the whole grid, which one stray format makes a million rows long.
    for place, cell in sheet._cells.items():
        value = cell.value
        if value is None and cell.data_type == "n":
            # Scripts store text with a leading = as a formula, which then has no result.
            value = written.cell(*place).value
        if text := display(value, cell.number_format):
            texts[place] = mend_surrogates(unescape(text)).replace("\r\n", "\n")
    # A merged cell counts for each of its rows, but not each of its columns: that is a heading.
    for area in sheet.merged_cells.ranges:
        if merged := texts.get(area.left[0]):
            texts.update(dict.fromkeys(area.left, merged))

    columns = sorted({column for _, column in texts})
    for row in sorted({row for row, _ in texts}):
        yield [texts.get((row, column), "") for column in columns], Source(file_name, row)
