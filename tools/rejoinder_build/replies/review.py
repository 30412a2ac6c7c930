"""The review sheet: held-back replies in groups of like meaning, for the owner to approve.

The sheet stays in the release folder and is never published. Its column "other wordings" ties a row
to its group, so that the owner can reword the reply and it still gets the group's conditions.
"""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from rejoinder.vectors import Floats
from rejoinder_build.corpus import FileSummary
from rejoinder_build.readers.columns import Columns, Names, name_key
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.formats import tables_in
from rejoinder_build.readers.tabular.answer_tables import REVIEW_SHEET
from rejoinder_build.replies.rows import HeldBack
from rejoinder_build.spreadsheet import as_cells

SheetRow = dict[str, str]

_SHOWN_CHARACTERS = 300
_ROWS_AT_ONCE = 256
_COLUMNS = (
    "approve",
    "reply",
    "turns",
    "customers",
    "reason",
    "other wordings",
    "file",
    "line",
    "sent after",
)


def group_by_meaning(vectors: Floats, alike: float) -> list[list[int]]:
    """Each row that has no group yet starts one, with the later rows that are like it."""
    is_free = np.ones(len(vectors), np.bool_)
    groups = []
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        rows = start + np.flatnonzero(is_free[start : start + _ROWS_AT_ONCE])
        are_near = vectors[rows] @ vectors.T >= alike
        for row, is_near in zip(rows.tolist(), are_near, strict=True):
            if is_free[row]:
                is_free[row] = False
                members = np.flatnonzero(is_near & is_free).tolist()
                is_free[members] = False
                groups.append([row, *members])
    return groups


def review_rows(held_back: Sequence[HeldBack], marked: Sequence[SheetRow]) -> list[SheetRow]:
    """A row for each group, in its commonest wording. Those that would save most come first.

    The rows that the owner has `marked` in the sheet that this one replaces are kept, at the end.
    """
    decided = {row.get("reply") for row in marked}
    rows = [_row_for(group) for group in held_back]
    undecided = [row for row in rows if row["reply"] not in decided]
    return [*undecided, *marked]


def _row_for(group: HeldBack) -> SheetRow:
    first = group.uses[0]
    cells = as_cells(
        "",
        group.wordings[0],
        len(group.uses),
        len({use.customer for use in group.uses}),
        group.reason,
        "\n".join(map(_on_one_line, group.wordings)),
        first.turn.source.file,
        first.turn.source.line,
        _on_one_line(first.last_message)[:_SHOWN_CHARACTERS],
    )
    return dict(zip(_COLUMNS, cells, strict=True))


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def marked_rows(replaced: Path, given: Sequence[FileSummary]) -> list[SheetRow]:
    """The rows that the owner has marked, in the sheet being replaced and in the input files.

    Where both have a row, the mark in the input files counts.
    """
    sheets = [replaced] + [Path(file.name) for file in given if file.kind == REVIEW_SHEET]
    marked = {}
    for sheet in filter(Path.is_file, sheets):
        for row in _rows_of(sheet):
            if row.get("approve") and "reply" in row:
                marked[row["reply"], row.get("other wordings")] = row
    return list(marked.values())


def _rows_of(sheet: Path) -> Iterator[SheetRow]:
    for table in tables_in(InputFile(sheet), Names(Columns())):
        header = [name_key(name) for name in table.header.cells]
        known = (name for name in _COLUMNS if name_key(name) in header)
        places = {name: header.index(name_key(name)) for name in known}
        for row in table.body:
            yield {name: row.cell(place) for name, place in places.items()}


def write_review(rows: Sequence[SheetRow], path: Path, columns: Sequence[str] = _COLUMNS) -> None:
    """Only its owner may read the file, since it has wording that was sent to single customers."""
    path.touch(mode=0o600)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)
