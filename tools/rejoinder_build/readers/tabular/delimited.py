"""CSV and its relatives. The delimiter is the one that makes a header appear."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine
from rejoinder_build.readers.columns import Names, name_key
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.tabular.tables import (
    HEADER_SEARCH_ROWS,
    Row,
    Table,
    filled_rows,
    header_likeness,
)

# In a table of one column, commas are text. No file has this character, so it splits nothing.
_NO_DELIMITER = "\uffff"
_DELIMITERS = (_NO_DELIMITER, ",", ";", "\t", "|")
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def read_delimited(file: InputFile, names: Names) -> Table | None:
    delimiter = _delimiter(file, names)
    if delimiter == "\t" and any(is_qna_maker(tab_cells(line)) for line in file.first_lines(1)):
        rows = filled_rows((tab_cells(line), source) for line, source in file.lines())
    else:
        rows = delimited_rows(file, delimiter)
    return Table.below_titles(rows, names, file.summary)


def is_qna_maker(header: list[str]) -> bool:
    keys = set(map(name_key, header))
    return {"question", "answer", "source"} <= keys and not keys.isdisjoint(("metadata", "qnaid"))


def tab_cells(line: str) -> list[str]:
    """Of a file in which a quote is text, unless a spreadsheet has put it around a whole cell."""
    cells = (cell.strip() for cell in line.split("\t"))
    return [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]


def delimited_rows(file: InputFile, delimiter: str) -> Iterator[Row]:
    return filled_rows(_records(file, delimiter))


def has_header(file: InputFile, names: Names) -> bool:
    """Whether a text file is really a table, as Excel's `Unicode Text` is."""
    return any(_best_header(file, delimiter, names)[0] > 1 for delimiter in _DELIMITERS)


def _records(file: InputFile, delimiter: str) -> Iterator[tuple[list[str], FileLine]]:
    # The module's limit on a cell is for the whole process, and no reader can be given its own.
    csv.field_size_limit(max(csv.field_size_limit(), min(len(file.data), 2**31 - 1)))
    reader = csv.reader(file.raw_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    source = FileLine(file.name, 1)
    try:
        for cells in reader:
            yield cells, source
            source = FileLine(file.name, reader.line_num + 1)
    except csv.Error as error:
        raise InputError(
            f"{source}: a quote is not closed where its cell ends ({error}); "
            'inside a quoted cell, write " as ""'
        ) from error


def _delimiter(file: InputFile, names: Names) -> str:
    first_line = "".join(file.first_lines(1))
    if hint := _EXCEL_HINT.fullmatch(first_line):
        return hint[1]
    likeness = {delimiter: _best_header(file, delimiter, names) for delimiter in _DELIMITERS}
    best = max(_DELIMITERS, key=likeness.__getitem__)
    # With no header in sight, the delimiter only serves to list the columns in the error.
    return best if any(likeness[best]) else max(_DELIMITERS, key=first_line.count)


def _best_header(file: InputFile, delimiter: str, names: Names) -> tuple[int, int]:
    best = (0, 0)
    lines = file.first_lines(HEADER_SEARCH_ROWS)
    with suppress(csv.Error):  # The real read reports it, with its line.
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            best = max(best, header_likeness(cells, names))
    return best
