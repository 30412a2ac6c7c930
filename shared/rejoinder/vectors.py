"""Vectors: unit ones in floats, stored ones in int8, and the cosines between the two."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rejoinder.kernels import quick, require_width, writable

Floats = NDArray[np.float32]
Int8s = NDArray[np.int8]
Indices = NDArray[np.int64]

# A unit vector times this never clips. Its components stay small, so they compress to 5 bits each.
UNIT = 127


def quantise(vectors: Floats) -> Int8s:
    quantised: Int8s = np.rint(vectors * UNIT).astype(np.int8)
    return quantised


class Query:
    """A unit vector that replies are scored against."""

    def __init__(self, vector: Floats) -> None:
        self.vector = np.asarray(vector, np.float32)

    def cosines(self, vectors: Int8s) -> Floats:
        """Summed as integers, so a row scores the same in every cluster that holds it."""
        rows, cosines = np.ascontiguousarray(vectors, np.int8), np.empty(len(vectors), np.float32)
        if len(rows):
            require_width(width := rows.shape[1], self.vector)
            quick.score(
                rows.ctypes.data, len(rows), self.vector.tobytes(), width, writable(cosines)
            )
        return cosines


def stack(vectors: Sequence[Floats]) -> Int8s:
    """Quantise vectors into rows, also when there are none."""
    return quantise(np.stack(vectors)) if vectors else np.empty((0, 0), np.int8)
