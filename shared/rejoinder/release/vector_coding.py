"""Lossless coding of a cluster's vectors, by linear prediction.

A vector's components are far from independent. Each is predicted from those before it, and only the
error is stored, which is smaller and so compresses better. Rounding the vectors more coarsely would
save more, but the best replies to a call lie so close together that it would often change the first
suggestion.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejoinder import zstd
from rejoinder.errors import ReleaseError
from rejoinder.kernels import aligned_empty, slow
from rejoinder.vectors import Int8s

_SHIFT = 6  # weights and offsets are in 64ths
_MAX_WIDTH = 1024  # the kernel keeps 64 vectors on the stack
_LEAST_ROWS_A_COLUMN = 8  # with fewer, the weights would cost more than they save
_ROUNDING_VARIANCE = 1 / 12  # of rounding to whole numbers; it keeps the covariance invertible
_MAX_WEIGHT = 127
# The lowest level of Zstandard seeks the fewest repeats, which here are all chance and cost more.
_RESIDUAL_COMPRESSION = 1


def encode_vectors(vectors: Int8s) -> dict[str, NDArray[Any]]:
    rows, width = vectors.shape
    if not 1 < width <= min(_MAX_WIDTH, rows / _LEAST_ROWS_A_COLUMN):
        return {"vectors": vectors}
    columns = vectors.T.astype(np.float64)
    # Row j of the inverse of a covariance's unit triangular factor regresses column j on the rest.
    factor = np.linalg.cholesky(np.cov(columns) + np.eye(width) * _ROUNDING_VARIANCE)
    exact = np.tril(-np.linalg.inv(factor / factor.diagonal()), -1)
    weights = np.rint(exact * 2**_SHIFT).clip(-_MAX_WEIGHT, _MAX_WEIGHT)
    sums = weights @ columns
    # Adding a half makes the shift below round to the nearest number.
    errors = (columns + 0.5) * 2**_SHIFT - sums
    offsets = np.rint(errors.mean(1)).astype(np.int64)
    predictions = (sums.astype(np.int64) + offsets[:, None]) >> _SHIFT
    residuals = (vectors.T - predictions).astype(np.int8).tobytes()
    return {
        "residuals": np.frombuffer(zstd.compress(residuals, _RESIDUAL_COMPRESSION), np.uint8),
        "weights": weights.astype(np.int8),
        "offsets": offsets.astype(np.int16),
    }


def decode_vectors(arrays: Mapping[str, NDArray[Any]]) -> Int8s:
    if "vectors" in arrays:
        return arrays["vectors"]
    residuals = zstd.decompress(arrays["residuals"].data)
    weights = arrays["weights"].astype(np.int8)
    offsets = arrays["offsets"].astype(np.int16)
    width = offsets.size
    if not 0 < width <= _MAX_WIDTH or weights.shape != (width, width) or len(residuals) % width:
        raise ReleaseError("a cluster's coded vectors are misshapen")
    rows = len(residuals) // width
    vectors = aligned_empty((rows, width), np.int8)
    slow.add_predictions(
        residuals, weights.tobytes(), offsets.tobytes(), rows, width, vectors.ctypes.data
    )
    return vectors
