"""`draft` and `filter` for whole clusters at once, since they can rule out thousands of rows.

This only spares work: a row that it keeps is still checked by itself, when its turn comes.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from rejoinder.release.cluster import Cluster
from rejoinder.text.normalising import normalise, reply_id

_HEAD_BYTES = 32


class _Columns:
    def __init__(self, cluster: Cluster) -> None:
        rows: list[Any] = [
            ("", row, {}) if isinstance(row, str) else row for row in cluster.raw_rows()
        ]
        heads = [normalise(row[1][: 2 * _HEAD_BYTES]).encode() for row in rows]
        self.heads = np.array(heads, f"S{_HEAD_BYTES}")
        self.has_braces = np.array([b"{" in head for head in heads])
        numbers: dict[bytes, int] = {}
        self.metadata_rows = np.array(
            [numbers.setdefault(to_json(r[2]), len(numbers)) for r in rows]
        )
        self.metadata = [rows[row][2] for row in np.unique(self.metadata_rows, True)[1]]
        self.ids = np.array([hash(row[0] or reply_id(row[1])) for row in rows])


_COLUMNS: WeakKeyDictionary[Cluster, _Columns] = WeakKeyDictionary()


def possible_rows(
    cluster: Cluster,
    draft: str,
    passes: Callable[[Mapping[str, Any]], bool],
    edited: Collection[str],
) -> NDArray[np.bool_]:
    """`draft` is normalised. An `edited` reply is no longer what its row says, so it stays."""
    if (columns := _COLUMNS.get(cluster)) is None:
        columns = _COLUMNS[cluster] = _Columns(cluster)
    starts = np.char.startswith(columns.heads, draft.rstrip().encode()[:_HEAD_BYTES])
    passing = np.array([*map(passes, columns.metadata)])[columns.metadata_rows]
    possible: NDArray[np.bool_] = (starts | columns.has_braces) & passing
    return possible | np.isin(columns.ids, [*map(hash, edited)]) if edited else possible
