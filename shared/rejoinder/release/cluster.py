"""A cluster: int8 reply vectors, each with its reply's id, text, metadata and rules.

Its blob has the vectors, plain or coded; the replies as JSON lines in `records`; each row's group
of paraphrases in `kinds`; and `priors`, unless they are all zero.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue
from pydantic_core import from_json, to_json

from rejoinder import zstd
from rejoinder.errors import ReleaseError
from rejoinder.kernels import (
    MAX_WIDTH,
    SKETCH_BLOCK,
    ClusterLayout,
    aligned,
    in_one_block,
    slow,
)
from rejoinder.release.packing import as_lines, pack, unpack
from rejoinder.release.rules import NO_RULES, Rules, read_rules
from rejoinder.release.vector_coding import decode_vectors, encode_vectors
from rejoinder.text.normalising import reply_id
from rejoinder.vectors import Floats, Int8s, stack

Groups = NDArray[np.uint32]


class StoredReply(NamedTuple):
    id: str
    text: str
    metadata: Mapping[str, JsonValue]
    rules: Rules = NO_RULES

    def to_line(self) -> bytes:
        if self.rules != NO_RULES:
            return to_json([self.id, self.text, self.metadata, self.rules.to_json()], fallback=dict)
        if self.metadata or self.id != reply_id(self.text):
            return to_json([self.id, self.text, self.metadata])
        # An id that follows from the text would not compress, so it is left out.
        return to_json(self.text)

    @classmethod
    def from_line(cls, line: bytes) -> Self:
        value = from_json(line, cache_strings=False)
        if isinstance(value, str):
            return cls(reply_id(value), value, {})
        key, text, metadata, *rest = value
        rules = read_rules(rest[0], text) if rest else NO_RULES
        return cls(key, text, metadata, rules)


class Cluster:
    """The replies stay as one run of bytes, since Python objects would double a cluster's size.

    Rows that share a group are paraphrases, which a search masks all at once. A row's prior is
    added to its cosine, in favour of replies that are often sent.
    """

    def __init__(
        self,
        vectors: Int8s,
        lines: bytes,
        groups: Groups | None = None,
        priors: Floats | None = None,
    ) -> None:
        rows, width = vectors.shape
        self.rows = rows
        self.width = width
        self.vectors = aligned(vectors.astype(np.int8, copy=False))
        self._lines = lines
        text = np.frombuffer(lines, np.uint8)
        line_starts = np.append(0, np.flatnonzero(text == ord("\n")) + 1)
        self.groups, self._starts, self.priors, *sketch = in_one_block(
            np.asarray(np.arange(rows) if groups is None else groups, np.uint32),
            line_starts.astype(np.uint32),
            np.asarray(np.zeros(rows) if priors is None else priors, np.float32),
            *_empty_sketch(rows, width),
        )
        lengths = {len(self.groups), len(self.priors), len(self._starts) - 1}
        if lengths != {rows} or width > MAX_WIDTH:
            raise ReleaseError("a cluster's vectors and replies do not go together")
        self.has_priors = bool(self.priors.any())
        # The layout holds only addresses, so the arrays are kept alive here, in its order.
        self._arrays = (self.vectors, self.groups, self._starts, text, self.priors, *sketch)
        addresses = [array.ctypes.data for array in self._arrays]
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
        lines = as_lines(reply.to_line() for reply in replies)
        return cls(vectors, lines.tobytes(), groups, priors)

    @classmethod
    def joined(cls, clusters: Iterable[Self]) -> Self:
        """The rows of all the clusters, in order, without their groups and priors."""
        filled = [cluster for cluster in clusters if len(cluster)]
        vectors = np.concatenate([cluster.vectors for cluster in filled] or [stack([])])
        return cls(vectors, b"".join(cluster._lines for cluster in filled))

    @classmethod
    def union(cls, clusters: Iterable[Self]) -> Self:
        """Each reply of some overlapping clusters, once, in the order that a build gives them."""
        vectors: dict[bytes, bytes] = {}
        groups: dict[bytes, int] = {}
        priors: dict[bytes, float] = {}
        first_free_group = 0
        for cluster in clusters:
            for row, group in enumerate(cluster.groups.tolist()):
                line = cluster.line(row)
                if line not in vectors:
                    vectors[line] = cluster.vectors[row].tobytes()
                    groups[line] = first_free_group + group
                    priors[line] = cluster.priors.item(row)
            first_free_group += int(cluster.groups.max(initial=0)) + 1
        lines = sorted(vectors)
        components = np.frombuffer(b"".join(vectors[line] for line in lines), np.int8)
        return cls(
            components.reshape(len(lines), -1 if lines else 0),
            as_lines(lines).tobytes(),
            np.array([groups[line] for line in lines], np.uint32),
            np.array([priors[line] for line in lines], np.float32),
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
        """A coded blob is smaller, and slower to make."""
        arrays: dict[str, NDArray[Any]] = {
            "records": np.frombuffer(self._lines, np.uint8),
            "kinds": self.groups,
        }
        if self.has_priors:
            arrays["priors"] = self.priors.astype(np.float16)
        if coded:
            return pack(zstd.BEST_LEVEL, **encode_vectors(self.vectors), **arrays)
        return pack(vectors=self.vectors, **arrays)

    def line(self, row: int) -> bytes:
        return self._lines[self._starts.item(row) : self._starts.item(row + 1) - 1]

    def raw_rows(self) -> list[Any]:
        """Every row as it is stored, a text or a list. This is far quicker than `replies`."""
        items = self._lines[:-1].replace(b"\n", b",")
        rows: list[Any] = from_json(b"[%b]" % items, cache_strings=False)
        return rows

    def replies(self) -> Iterator[StoredReply]:
        return (StoredReply.from_line(self.line(row)) for row in range(len(self)))


def _empty_sketch(rows: int, width: int) -> tuple[NDArray[Any], ...]:
    """Room for the sketch from which the kernel estimates scores. The kernel fills it in."""
    axis = np.empty(width, np.int16)
    along = np.empty(rows, np.float32)
    sizes = np.empty(rows, np.float32)
    padded_rows = rows + -rows % SKETCH_BLOCK
    signs = np.zeros((padded_rows, (width + 7) // 8), np.uint8)  # a bit for each component
    return axis, along, sizes, signs
