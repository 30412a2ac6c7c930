"""The review sheet: held-back replies in groups of like meaning, for the owner to approve."""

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
from rejoinder_build.replies.selection import HeldBack
from rejoinder_build.spreadsheet import as_cells

SheetRow = dict[str, str]

_SHOWN_CHARACTERS = 300
_COLUMNS = (
    *("approve", "reply", "turns", "customers", "reason", "other wordings", "file", "line"),
    "sent after",
)


def group_by_meaning(vectors: Floats, alike: float) -> list[list[int]]:
    """Each row that has no group yet starts one, with the later rows that are like it."""
    free, groups = np.ones(len(vectors), np.bool_), []
    for start in range(0, len(vectors), 256):
        rows = start + np.flatnonzero(free[start : start + 256])
        for row, near in zip(rows.tolist(), vectors[rows] @ vectors.T >= alike, strict=True):
            if free[row]:
                free[row] = False
                groups.append([row, *np.flatnonzero(near & free).tolist()])
                free[groups[-1]] = False
    return groups


def review_rows(held_back: Sequence[HeldBack], marked: Sequence[SheetRow]) -> list[SheetRow]:
    """A row for each group, in its commonest wording. Those that would save most come first.

    The rows that the owner has `marked` in the sheet that this one replaces are kept, at the end.
    """
    decided, rows = {row.get("reply") for row in marked}, []
    for wordings, uses, reason, _ in held_back:
        counts = len(uses), len({use.customer for use in uses})
        cells = as_cells(
            "",
            wordings[0],
            *counts,
            reason,
            "\n".join(map(_on_one_line, wordings)),
            *uses[0].turn.source,
            _on_one_line(uses[0].last_message)[:_SHOWN_CHARACTERS],
        )
        rows.append(dict(zip(_COLUMNS, cells, strict=True)))
    return [*(row for row in rows if row["reply"] not in decided), *marked]


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def marked_rows(replaced: Path, given: Sequence[FileSummary]) -> list[SheetRow]:
    """Of the sheet that a build replaces, and of those among its files, whose marks win."""
    sheets = [replaced, *(Path(file.name) for file in given if file.kind == REVIEW_SHEET)]
    rows = (row for sheet in sheets if sheet.is_file() for row in _rows_of(sheet))
    marked = (row for row in rows if row.get("approve") and "reply" in row)
    return list({(row["reply"], row.get("other wordings")): row for row in marked}.values())


def _rows_of(sheet: Path) -> Iterator[SheetRow]:
    for table in tables_in(InputFile(sheet), Names(Columns())):
        header = [name_key(name) for name in table.header.cells]
        known = (name for name in _COLUMNS if name_key(name) in header)
        places = {name: header.index(name_key(name)) for name in known}
        for row in table.body:
            yield {name: row.cell(place) for name, place in places.items()}


def write_review(rows: Sequence[SheetRow], path: Path, columns: Sequence[str] = _COLUMNS) -> None:
    """For its owner's eyes alone."""
    path.touch(mode=0o600)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)
