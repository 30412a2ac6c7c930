"""The review sheet: held-back replies in groups of like meaning, for the owner to approve."""

import csv
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from rejoinder.vectors import Floats
from rejoinder_build.readers.columns import Columns, Names, name_key
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.tabular.delimited import read_delimited
from rejoinder_build.replies.selection import HeldBack
from rejoinder_build.spreadsheet import as_cells

SheetRow = dict[str, str]
Embed = Callable[[Sequence[str]], Floats]

_COLUMNS = "approve", "reply", "turns", "customers", "reason", "other wordings", "file", "line"
_MOST_WORDINGS = 10_000  # the commonest; the rest would not be read
_ALIKE = 0.8
_OTHERS_SHOWN = 5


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


def review_rows(
    held_back: Sequence[HeldBack], embed: Embed, marked: Sequence[SheetRow]
) -> list[SheetRow]:
    """A row for each group, in its commonest wording. Those that cover most turns come first.

    The rows that the owner has `marked` in the sheet that this one replaces are kept, at the end.
    """
    decided = {row.get("reply") for row in marked}
    listed = [
        each
        for each in held_back[:_MOST_WORDINGS]
        if as_cells(each.template.text)[0] not in decided
    ]
    if not listed:
        return list(marked)
    vectors = embed([each.template.text for each in listed])
    groups = [[listed[row] for row in rows] for rows in group_by_meaning(vectors, _ALIKE)]
    rows = []
    for group in sorted(groups, key=lambda group: -sum(len(each.template.uses) for each in group)):
        (template, reason), *others = group
        uses = [use for each in group for use in each.template.uses]
        wordings = "\n".join(each.template.text for each in others[:_OTHERS_SHOWN])
        counts = len(uses), len({use.customer for use in uses})
        cells = as_cells("", template.text, *counts, reason, wordings, *uses[0].turn.source)
        rows.append(dict(zip(_COLUMNS, cells, strict=True)))
    return [*rows, *marked]


def marked_rows(sheet: Path) -> list[SheetRow]:
    table = read_delimited(InputFile(sheet), Names(Columns())) if sheet.is_file() else None
    if table is None:
        return []
    header = [name_key(name) for name in table.header.cells]
    places = {name: header.index(name_key(name)) for name in _COLUMNS if name_key(name) in header}
    rows = ({name: row.cell(place) for name, place in places.items()} for row in table.body)
    return [row for row in rows if row.get("approve")]


def write_review(rows: Sequence[SheetRow], path: Path, columns: Sequence[str] = _COLUMNS) -> None:
    """For its owner's eyes alone."""
    path.touch(mode=0o600)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)
