"""Rows under a header, whether they come from delimited text or from a sheet."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple, Self

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine, FileSummary
from rejoinder_build.readers.columns import Names, StatusColumn, name_key
from rejoinder_build.readers.errors import quoted
from rejoinder_build.readers.usual_names import usual_keys

HEADER_SEARCH_ROWS = 30  # The header must be among this many first filled rows.
UNSHOWN = "#####"  # what Excel shows for a value that its format cannot take

_ROWS_SAMPLED = 200
_RULE = re.compile("[-:]{6,}")  # under the header of a table in Markdown
_ERRORS = frozenset(
    ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
) | {"#ERROR!", "#GETTING_DATA", "#BLOCKED!", "#CONNECT!", "#FIELD!", "#BUSY!", UNSHOWN}


class HeaderLikeness(NamedTuple):
    """Known names count first. Width then tells a header from a title such as `Answers`."""

    known: int
    width: int


class Row(NamedTuple):
    cells: list[str]
    source: FileLine

    def cell(self, position: int | None) -> str:
        return self.cells[position] if position is not None and position < len(self.cells) else ""

    def filled(self, positions: dict[str, int]) -> dict[str, str]:
        """The cells at these named positions, without the empty ones."""
        return {name: self.cell(at) for name, at in positions.items() if self.cell(at)}


@dataclass
class Table:
    """A header and its rows, which can be read once. A reader takes each column that it uses."""

    header: Row
    body: Iterator[Row]
    names: Names
    summary: FileSummary
    sheet: str = ""
    letters: Sequence[str] = ()  # what a sheet calls its columns
    taken: set[int] = field(default_factory=set)

    @classmethod
    def below_titles(cls, rows: Iterator[Row], names: Names, summary: FileSummary) -> Self | None:
        """The table that starts at the row most like a header, if there are any rows."""
        head = list(islice(rows, HEADER_SEARCH_ROWS))
        if not head:
            return None
        header = max(head, key=lambda row: header_likeness(row.cells, names))
        below = head[head.index(header) + 1 :]
        return cls(header, chain(below, rows), names, summary)

    def first_rows(self) -> list[Row]:
        """A look ahead at the first rows, which `rows` will still give."""
        head = list(islice(self.body, _ROWS_SAMPLED))
        self.body = chain(head, self.body)
        return head

    def sample(self) -> list[list[str]]:
        """The filled cells of each column, in the first rows."""
        head = self.first_rows()
        columns = []
        for position in range(len(self.header.cells)):
            cells = [row.cell(position) for row in head]
            columns.append([cell for cell in cells if cell])
        return columns

    def find(self, kind: str) -> int | None:
        return self.names.column(kind, self.header.cells, self.header.source)

    def has(self, kind: str) -> bool:
        return self.find(kind) is not None

    def take(self, kind: str) -> int | None:
        """Finds a column and notes that it is read, so that a spreadsheet error in it counts."""
        position = self.find(kind)
        if position is not None:
            self._note_use(position, kind)
        return position

    def take_all(self, kind: str) -> list[int]:
        """Takes every column that has a usual name of this kind and no other use."""
        positions = []
        for position, name in enumerate(self.header.cells):
            if name_key(name) in usual_keys(kind) and position not in self.taken:
                self._note_use(position, kind)
                positions.append(position)
        return positions

    def take_marks(self, kinds: Container[str]) -> list[StatusColumn]:
        marks = [mark for mark in self.names.marks(self.header.cells) if mark.kind in kinds]
        for mark in marks:
            self._note_use(mark.position, mark.kind)
        return marks

    def take_metadata(self) -> dict[str, int]:
        positions = self.names.metadata_columns(self.header.cells)
        for position in positions.values():
            self._note_use(position, "metadata")
        return positions

    def require(self, kind: str) -> int:
        position = self.take(kind)
        if position is None:
            raise self.missing(kind, f"name it with --{kind}-column")
        return position

    def missing(self, kind: str, remedy: str) -> InputError:
        found = ", ".join(quoted(name) for name in self.header.cells if name)
        return InputError(
            f"{self.header.source}: no {kind} column{self._place} among {found}; {remedy}"
        )

    def rows(self, *required: int | None) -> Iterator[Row]:
        """The data rows. Each must reach the required columns, and line up with the header."""
        width = len(self.header.cells)
        titles = {at: self.header.cells[at].lower() for at in required if at is not None}
        needed = max(titles) + 1
        head = list(islice(self.body, HEADER_SEARCH_ROWS))
        # Some exporters end every row with a delimiter.
        usual_width = max(width, min((len(row.cells) for row in head), default=0))
        for row in chain(head, self.body):
            # A stray delimiter can push a last, empty cell over the edge and the answer sideways.
            pushed = len(row.cells) > usual_width and any(row.cells[needed:])
            if len(row.cells) < needed or pushed or any(row.cells[width:]):
                raise InputError(
                    f"{row.source}: the header has {width} cells, but this row has "
                    f"{len(row.cells)}; put quotes around a cell with a delimiter or line break"
                )
            if not _ERRORS.isdisjoint(row.cells):
                self._require_no_error(row)
            # Files joined end to end repeat the header, and QnA Maker fills in its other cells.
            if all(row.cells[at].lower() == title for at, title in titles.items()):
                self.summary.drop("repeated headers", row.source)
            elif not _is_markdown_rule(row):
                yield row

    def _note_use(self, position: int, kind: str) -> None:
        self.taken.add(position)
        self.summary.columns.setdefault(self.header.cells[position], kind)

    @property
    def _place(self) -> str:
        return f" on sheet {self.sheet!r}" if self.sheet else ""

    def _require_no_error(self, row: Row) -> None:
        for at in sorted(self.taken):
            if row.cell(at) in _ERRORS:
                address = f" {self.letters[at]}{row.source.line}" if self.letters else ""
                raise InputError(
                    f"{row.source}: the {self.header.cells[at]!r} cell{address}{self._place} has "
                    f"the spreadsheet error {row.cell(at)}; mend its formula, or type its value"
                )


def header_likeness(cells: list[str], names: Names) -> HeaderLikeness:
    known = names.count_known(cells)
    filled = len(cells) - cells.count("")
    return HeaderLikeness(known, width=filled if known else 0)


def _is_markdown_rule(row: Row) -> bool:
    return len(row.cells) > 2 and bool(_RULE.fullmatch("".join(row.cells)))


def filled_rows(rows: Iterable[tuple[Iterable[str], FileLine]]) -> Iterator[Row]:
    """The rows that hold anything, without the spaces around their cells."""
    for cells, source in rows:
        stripped = [cell.strip() for cell in cells]
        if any(stripped):
            yield Row(stripped, source)
