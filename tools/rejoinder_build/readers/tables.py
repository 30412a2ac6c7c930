"""Rows under a header, whether they come from delimited text or from a sheet."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileSummary, Source
from rejoinder_build.readers.columns import Names

HEADER_SEARCH_ROWS = 30


class Row(NamedTuple):
    cells: list[str]
    source: Source

    def cell(self, position: int | None) -> str:
        return self.cells[position] if position is not None and position < len(self.cells) else ""

    def filled(self, positions: dict[str, int]) -> dict[str, str]:
        return {name: cell for name, at in positions.items() if (cell := self.cell(at))}


@dataclass(frozen=True)
class Table:
    header: Row
    body: Iterator[Row]
    names: Names
    summary: FileSummary
    sheet: str = ""

    @classmethod
    def below_titles(
        cls, rows: Iterator[Row], names: Names, summary: FileSummary, sheet: str = ""
    ) -> "Table | None":
        """The table that starts at the row most like a header, if there are any rows."""
        head = list(islice(rows, HEADER_SEARCH_ROWS))
        if not head:
            return None
        header = max(head, key=lambda row: header_likeness(row.cells, names))
        return cls(header, chain(head[head.index(header) + 1 :], rows), names, summary, sheet)

    def find(self, kind: str) -> int | None:
        return self.names.column(kind, self.header.cells, self.header.source)

    def has(self, kind: str) -> bool:
        return self.find(kind) is not None

    def take(self, kind: str) -> int | None:
        """As `find`, for a column that will be read."""
        position = self.find(kind)
        if position is not None:
            self.summary.columns[self.header.cells[position]] = kind
        return position

    def take_metadata(self) -> dict[str, int]:
        positions = self.names.metadata_columns(self.header.cells)
        for position in positions.values():
            self.summary.columns.setdefault(self.header.cells[position], "metadata")
        return positions

    def require(self, kind: str) -> int:
        position = self.take(kind)
        if position is None:
            raise self.missing(kind, f"name it with --{kind}-column")
        return position

    def missing(self, kind: str, remedy: str) -> InputError:
        found = ", ".join(repr(name[:40]) for name in self.header.cells if name)
        place = f" on sheet {self.sheet!r}" if self.sheet else ""
        return InputError(f"{self.header.source}: no {kind} column{place} among {found}; {remedy}")

    def rows(self, *required: int | None) -> Iterator[Row]:
        """The data rows, each checked to reach the required columns and to be in step."""
        width = len(self.header.cells)
        needed = max(position + 1 for position in required if position is not None)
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
            if row.cells != self.header.cells:  # Files joined end to end repeat it.
                yield row


def header_likeness(cells: list[str], names: Names) -> tuple[int, int]:
    """Known names count first. Width then tells a header from a title such as `Answers`."""
    known = names.count_known(cells)
    return known, sum(map(bool, cells)) if known else 0


def filled_rows(rows: Iterable[tuple[Iterable[str], Source]]) -> Iterator[Row]:
    """The rows that hold anything, without the spaces around their cells."""
    for cells, source in rows:
        stripped = [cell.strip() for cell in cells]
        if any(stripped):
            yield Row(stripped, source)
