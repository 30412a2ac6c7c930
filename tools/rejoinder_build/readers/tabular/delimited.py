"""Reads CSV and its relatives. The delimiter is the one that gives the most likely header."""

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
    HeaderLikeness,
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
_LARGEST_FIELD_LIMIT = 2**31 - 1  # The csv module keeps its limit in a C long.


def read_delimited(file: InputFile, names: Names) -> Table | None:
    delimiter = _delimiter(file, names)
    # QnA Maker does not quote its cells, so the csv module would misread a quote in one.
    if delimiter == "\t" and is_qna_maker(tab_cells(file.first_line())):
        rows = filled_rows((tab_cells(line), source) for line, source in file.lines())
    else:
        rows = delimited_rows(file, delimiter)
    return Table.below_titles(rows, names, file.summary)


def is_qna_maker(header: list[str]) -> bool:
    keys = set(map(name_key, header))
    return {"question", "answer", "source"} <= keys and not keys.isdisjoint(("metadata", "qnaid"))


def tab_cells(line: str) -> list[str]:
    """Splits a line at tabs. A quote is text, unless a spreadsheet put it around a whole cell."""
    return [_unquoted(cell.strip()) for cell in line.split("\t")]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def delimited_rows(file: InputFile, delimiter: str) -> Iterator[Row]:
    return filled_rows(_records(file, delimiter))


def has_header(file: InputFile, names: Names) -> bool:
    """Whether a text file is really a table, as Excel's `Unicode Text` is."""
    return any(_best_header(file, delimiter, names).known > 1 for delimiter in _DELIMITERS)


def _records(file: InputFile, delimiter: str) -> Iterator[tuple[list[str], FileLine]]:
    # The module's limit on a cell is for the whole process, and no reader can be given its own.
    needed = min(len(file.data), _LARGEST_FIELD_LIMIT)
    csv.field_size_limit(max(csv.field_size_limit(), needed))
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
    first_line = file.first_line()
    if hint := _EXCEL_HINT.fullmatch(first_line):
        return hint[1]
    likeness = {delimiter: _best_header(file, delimiter, names) for delimiter in _DELIMITERS}
    best = max(_DELIMITERS, key=likeness.__getitem__)
    if likeness[best].known:
        return best
    # With no header in sight, the delimiter only serves to list the columns in the error.
    return max(_DELIMITERS, key=first_line.count)


def _best_header(file: InputFile, delimiter: str, names: Names) -> HeaderLikeness:
    best = HeaderLikeness(known=0, width=0)
    lines = file.first_lines(HEADER_SEARCH_ROWS)
    with suppress(csv.Error):  # The real read reports it, with its line.
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            best = max(best, header_likeness(cells, names))
    return best
