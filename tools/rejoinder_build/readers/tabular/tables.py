"""Rows under a header, whether they come from delimited text or from a sheet."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple, Self

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine, FileSummary
from rejoinder_build.readers.columns import Names, StatusColumn, name_key
from rejoinder_build.readers.usual_names import USUAL_KEYS

HEADER_SEARCH_ROWS = 30
_RULE = re.compile("[-:]{6,}")  # under the header of a table in Markdown
_ROWS_SAMPLED = 200
UNSHOWN = "#####"  # what Excel shows for a value that its format cannot take
_ERRORS = frozenset(
    ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
) | {"#ERROR!", "#GETTING_DATA", "#BLOCKED!", "#CONNECT!", "#FIELD!", "#BUSY!", UNSHOWN}


class Row(NamedTuple):
    cells: list[str]
    source: FileLine

    def cell(self, position: int | None) -> str:
        return self.cells[position] if position is not None and position < len(self.cells) else ""

    def filled(self, positions: dict[str, int]) -> dict[str, str]:
        return {name: cell for name, at in positions.items() if (cell := self.cell(at))}


@dataclass
class Table:
    header: Row
    body: Iterator[Row]
    names: Names
    summary: FileSummary
    sheet: str = ""
    letters: Sequence[str] = ()  # of a sheet's columns
    taken: set[int] = field(default_factory=set)

    @classmethod
    def below_titles(cls, rows: Iterator[Row], names: Names, summary: FileSummary) -> Self | None:
        """The table that starts at the row most like a header, if there are any rows."""
        head = list(islice(rows, HEADER_SEARCH_ROWS))
        if not head:
            return None
        header = max(head, key=lambda row: header_likeness(row.cells, names))
        return cls(header, chain(head[head.index(header) + 1 :], rows), names, summary)

    def first_rows(self) -> list[Row]:
        """It uses none of them up."""
        head = list(islice(self.body, _ROWS_SAMPLED))
        self.body = chain(head, self.body)
        return head

    def sample(self) -> list[list[str]]:
        """The filled cells of each column, in the first rows."""
        head, positions = self.first_rows(), range(len(self.header.cells))
        return [[cell for row in head if (cell := row.cell(at))] for at in positions]

    def find(self, kind: str) -> int | None:
        return self.names.column(kind, self.header.cells, self.header.source)

    def has(self, kind: str) -> bool:
        return self.find(kind) is not None

    def take(self, kind: str) -> int | None:
        """As `find`, for a column that will be read."""
        position = self.find(kind)
        if position is not None:
            self.taken.add(position)
            self.summary.columns.setdefault(self.header.cells[position], kind)
        return position

    def take_all(self, kind: str) -> list[int]:
        """Every column with a usual name of this kind that has no other use."""
        keys = frozenset[str]().union(*USUAL_KEYS[kind])
        positions = []
        for position, name in enumerate(self.header.cells):
            if name_key(name) in keys and position not in self.taken:
                self.summary.columns.setdefault(name, kind)
                positions.append(position)
        self.taken.update(positions)
        return positions

    def take_marks(self, kinds: Container[str]) -> list[StatusColumn]:
        marks = [mark for mark in self.names.marks(self.header.cells) if mark.kind in kinds]
        for mark in marks:
            self.taken.add(mark.position)
            self.summary.columns.setdefault(self.header.cells[mark.position], mark.kind)
        return marks

    def take_metadata(self) -> dict[str, int]:
        positions = self.names.metadata_columns(self.header.cells)
        for position in positions.values():
            self.taken.add(position)
            self.summary.columns.setdefault(self.header.cells[position], "metadata")
        return positions

    def require(self, kind: str) -> int:
        position = self.take(kind)
        if position is None:
            raise self.missing(kind, f"name it with --{kind}-column")
        return position

    def missing(self, kind: str, remedy: str) -> InputError:
        found = ", ".join(repr(name[:40]) for name in self.header.cells if name)
        return InputError(
            f"{self.header.source}: no {kind} column{self._place} among {found}; {remedy}"
        )

    def rows(self, *required: int | None) -> Iterator[Row]:
        """The data rows, each checked to reach the required columns and to be in step."""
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
            elif not (len(row.cells) > 2 and _RULE.fullmatch("".join(row.cells))):
                yield row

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


def header_likeness(cells: list[str], names: Names) -> tuple[int, int]:
    """Known names count first. Width then tells a header from a title such as `Answers`."""
    known = names.count_known(cells)
    return known, sum(map(bool, cells)) if known else 0


def filled_rows(rows: Iterable[tuple[Iterable[str], FileLine]]) -> Iterator[Row]:
    """The rows that hold anything, without the spaces around their cells."""
    for cells, source in rows:
        stripped = [cell.strip() for cell in cells]
        if any(stripped):
            yield Row(stripped, source)
