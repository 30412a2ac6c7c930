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
        """The products are summed as integers, so a row scores the same in every cluster."""
        if not len(vectors):
            return np.empty(0, np.float32)
        return Matrix(vectors).times(self.vector)


class Matrix:
    """Rows of int8 as the kernel reads them. Keeping one spares a slow look-up of its address."""

    def __init__(self, rows: Int8s) -> None:
        self._rows = np.ascontiguousarray(rows, np.int8)
        self._address = self._rows.ctypes.data
        self._count, self._width = rows.shape

    def times(self, vector: Floats) -> Floats:
        """Each row's dot product with the vector, divided by `UNIT`."""
        require_width(self._width, vector)
        products = np.empty(self._count, np.float32)
        quick.score(self._address, self._count, vector.tobytes(), self._width, writable(products))
        return products


def stack(vectors: Sequence[Floats]) -> Int8s:
    """Quantise vectors into rows, also when there are none."""
    return quantise(np.stack(vectors)) if vectors else np.empty((0, 0), np.int8)
