"""A cluster: int8 reply vectors, each with its reply's id, text and metadata."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue
from pydantic_core import from_json, to_json

from rejoinder.errors import ReleaseError
from rejoinder.kernels import (
    MAX_WIDTH,
    SKETCH_BLOCK,
    ClusterLayout,
    aligned,
    in_one_block,
    slow,
)
from rejoinder.release.format_2 import read_rules
from rejoinder.release.packing import as_lines, pack, unpack
from rejoinder.release.rules import NO_RULES, Rules
from rejoinder.release.vector_coding import decode_vectors, encode_vectors
from rejoinder.text.normalising import reply_id
from rejoinder.vectors import Floats, Int8s, stack

Groups = NDArray[np.uint32]

_THOROUGH = 19  # a level of Zstandard


class StoredReply(NamedTuple):
    id: str
    text: str
    metadata: Mapping[str, JsonValue]
    rules: Rules = NO_RULES

    def to_line(self) -> bytes:
        if self.rules != NO_RULES:
            return to_json([*self[:3], self.rules.to_json()], fallback=dict)
        # An id that follows from the text would not compress, so it is left out.
        plain = not self.metadata and self.id == reply_id(self.text)
        return to_json(self.text if plain else self[:3])

    @classmethod
    def from_line(cls, line: bytes) -> Self:
        value = from_json(line, cache_strings=False)
        if isinstance(value, str):
            return cls(reply_id(value), value, {})
        key, text, metadata, *rules = value
        return cls(key, text, metadata, *(read_rules(each, text) for each in rules))


class Cluster:
    """Replies stay as one run of bytes: as Python objects they would double a cluster's size.

    Rows of one duplicate group are paraphrases. A store can hold thousands, and a search masks them
    at once. A row's prior is added to its cosine, in favour of replies that are often sent.
    """

    def __init__(
        self,
        vectors: Int8s,
        lines: bytes,
        groups: Groups | None = None,
        priors: Floats | None = None,
    ) -> None:
        self.vectors, self._lines = aligned(vectors.astype(np.int8, copy=False)), lines
        self.rows, self.width = rows, width = vectors.shape
        text = np.frombuffer(lines, np.uint8)
        self.groups, self._starts, self.priors, *sketch = in_one_block(
            np.asarray(np.arange(rows) if groups is None else groups, np.uint32),
            np.append(0, np.flatnonzero(text == ord("\n")) + 1).astype(np.uint32),
            np.asarray(np.zeros(rows) if priors is None else priors, np.float32),
            np.empty(width, np.int16),
            *np.empty((2, rows), np.float32),
            np.zeros((rows + -rows % SKETCH_BLOCK, (width + 7) // 8), np.uint8),
        )
        lengths = {len(self.groups), len(self.priors), len(self._starts) - 1}
        if lengths != {rows} or width > MAX_WIDTH:
            raise ReleaseError("a cluster's vectors and replies do not go together")
        self.has_priors = bool(self.priors.any())
        self._arrays = self.vectors, self.groups, self._starts, text, self.priors, *sketch
        addresses = (array.ctypes.data for array in self._arrays)
        self.layout = bytes(ClusterLayout(rows, width, *addresses))
        self.nbytes = sum(array.nbytes for array in self._arrays)
        if self.vectors.size:
            slow.sketch(self.layout)

    def __len__(self) -> int:
        return len(self.vectors)

    @classmethod
    def of(
        cls,
        replies: Iterable[StoredReply],
        vectors: Int8s,
        groups: Groups | None = None,
        priors: Floats | None = None,
    ) -> Self:
        return cls(
            vectors, as_lines(reply.to_line() for reply in replies).tobytes(), groups, priors
        )

    @classmethod
    def joined(cls, clusters: Iterable[Self]) -> Self:
        filled = [cluster for cluster in clusters if len(cluster)]
        vectors = np.concatenate([cluster.vectors for cluster in filled] or [stack([])])
        return cls(vectors, b"".join(cluster._lines for cluster in filled))

    @classmethod
    def union(cls, clusters: Iterable[Self]) -> Self:
        """Each reply of some overlapping clusters, once, in the order that a build gives them."""
        rows: dict[bytes, tuple[bytes, int, float]] = {}
        seen = 0
        for cluster in clusters:
            for row, group in enumerate((cluster.groups + seen).tolist()):
                own = cluster.vectors[row].tobytes(), group, cluster.priors.item(row)
                rows.setdefault(cluster.line(row), own)
            seen += int(cluster.groups.max(initial=0)) + 1
        lines = sorted(rows)
        vectors = np.frombuffer(b"".join(rows[line][0] for line in lines), np.int8)
        groups = np.array([rows[line][1] for line in lines], np.uint32)
        priors = np.array([rows[line][2] for line in lines], np.float32)
        return cls(
            vectors.reshape(len(rows), -1 if rows else 0), as_lines(lines).tobytes(), groups, priors
        )

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        arrays = unpack(blob)
        return cls(
            decode_vectors(arrays),
            arrays["records"].tobytes(),
            arrays["kinds"],
            arrays.get("priors"),
        )

    def to_blob(self, coded: bool = False) -> bytes:
        """`coded` is smaller and slower to make. Not for live edits, which format 1 must read."""
        priors = {"priors": self.priors.astype(np.float16)} if self.has_priors else {}
        rest = {"records": np.frombuffer(self._lines, np.uint8), "kinds": self.groups, **priors}
        if coded:
            return pack(_THOROUGH, **encode_vectors(self.vectors), **rest)
        return pack(vectors=self.vectors, **rest)

    def line(self, row: int) -> bytes:
        return self._lines[self._starts.item(row) : self._starts.item(row + 1) - 1]

    def raw_rows(self) -> list[Any]:
        """Every row as it is stored: a text, or a list. Far quicker than `replies`."""
        rows: list[Any] = from_json(
            b"[%b]" % self._lines[:-1].replace(b"\n", b","), cache_strings=False
        )
        return rows

    def replies(self) -> Iterator[StoredReply]:
        return (StoredReply.from_line(self.line(row)) for row in range(len(self)))
