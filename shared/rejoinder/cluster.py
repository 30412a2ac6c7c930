"""A cluster: int8 reply vectors, each with its reply's id, text and metadata."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numkong
import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue
from pydantic_core import from_json, to_json

from rejoinder.packing import Floats, Int8s, as_lines, pack, unpack
from rejoinder.text import reply_id

# A unit vector times this never clips. Its components stay small, so they compress to 5 bits each.
UNIT = 127

Kinds = NDArray[np.uint32]


class Record(NamedTuple):
    id: str
    text: str
    metadata: Mapping[str, JsonValue]

    def to_line(self) -> bytes:
        # An id that follows from the text would not compress, so it is left out.
        plain = not self.metadata and self.id == reply_id(self.text)
        return to_json(self.text if plain else list(self))

    @classmethod
    def from_line(cls, line: bytes) -> Self:
        value = from_json(line, cache_strings=False)
        return cls(reply_id(value), value, {}) if isinstance(value, str) else cls(*value)


def quantise(vectors: Floats) -> Int8s:
    quantised: Int8s = np.rint(vectors * UNIT).astype(np.int8)
    return quantised


class Query:
    """A unit vector, stretched over the whole int8 range."""

    def __init__(self, vector: Floats) -> None:
        stretch = UNIT / max(float(np.abs(vector).max()), 1e-6)
        self.vector: Int8s = np.rint(vector * stretch).astype(np.int8).reshape(-1, vector.shape[-1])
        self._step = 1 / (stretch * UNIT)

    def from_dots(self, dots: NDArray[np.int32]) -> Floats:
        cosines: Floats = np.multiply(dots, self._step, dtype=np.float32)
        return cosines

    def cosines(self, vectors: Int8s) -> Floats:
        return Rows(vectors).cosines(self)


class Rows:
    """int8 vectors, with a copy in the processor's own layout, which scores three times as fast."""

    def __init__(self, vectors: Int8s) -> None:
        self.vectors = vectors
        self._packed = numkong.dots_pack(vectors) if len(vectors) else None

    def __len__(self) -> int:
        return len(self.vectors)

    def dots(self, vector: Int8s) -> NDArray[np.int32]:
        """Exact, so a row scores the same in every cluster that holds it. `vector` is one row."""
        if self._packed is None:
            return np.empty(0, np.int32)
        return np.asarray(numkong.dots_packed(vector, self._packed)).reshape(-1)

    def cosines(self, query: Query) -> Floats:
        return query.from_dots(self.dots(query.vector))


class Cluster(Rows):
    """Records stay as one run of bytes: as Python objects they would double a cluster's size.

    Rows of one `kind` are paraphrases. A store can hold thousands, and a search drops them at once.
    """

    def __init__(self, vectors: Int8s, lines: bytes, kinds: Kinds | None = None) -> None:
        super().__init__(vectors)
        self.kinds = np.arange(len(vectors), dtype=np.uint32) if kinds is None else kinds
        self._lines = lines
        ends = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")) + 1
        self._starts = np.concatenate([[0], ends]).astype(np.uint32)
        packed = self._packed.nbytes if self._packed else 0
        self.nbytes = vectors.nbytes + packed + len(lines) + 2 * self._starts.nbytes

    @classmethod
    def of(cls, records: Iterable[Record], vectors: Int8s, kinds: Kinds | None = None) -> Self:
        return cls(vectors, as_lines(record.to_line() for record in records).tobytes(), kinds)

    @classmethod
    def joined(cls, clusters: Iterable[Self]) -> Self:
        filled = [cluster for cluster in clusters if len(cluster)]
        vectors = np.concatenate([cluster.vectors for cluster in filled] or [stack([])])
        return cls(vectors, b"".join(cluster._lines for cluster in filled))

    @classmethod
    def union(cls, clusters: Iterable[Self]) -> Self:
        """Each reply of some overlapping clusters, once, in the order that a build gives them."""
        rows: dict[bytes, tuple[bytes, int]] = {}
        seen = 0
        for cluster in clusters:
            for row, kind in enumerate((cluster.kinds + seen).tolist()):
                rows.setdefault(cluster.line(row), (cluster.vectors[row].tobytes(), kind))
            seen += int(cluster.kinds.max(initial=0)) + 1
        lines = sorted(rows)
        vectors = np.frombuffer(b"".join(rows[line][0] for line in lines), np.int8)
        kinds = np.array([rows[line][1] for line in lines], np.uint32)
        return cls(vectors.reshape(len(rows), -1), as_lines(lines).tobytes(), kinds)

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        arrays = unpack(blob)
        return cls(arrays["vectors"], arrays["records"].tobytes(), arrays["kinds"])

    def to_blob(self) -> bytes:
        records = np.frombuffer(self._lines, np.uint8)
        return pack(vectors=self.vectors, records=records, kinds=self.kinds)

    def line(self, row: int) -> bytes:
        return self._lines[self._starts.item(row) : self._starts.item(row + 1) - 1]

    def records(self) -> Iterator[Record]:
        return (Record.from_line(self.line(row)) for row in range(len(self)))


def stack(vectors: Sequence[Floats]) -> Int8s:
    """Quantise vectors into rows, also when there are none."""
    return quantise(np.stack(vectors)) if vectors else np.empty((0, 0), np.int8)
