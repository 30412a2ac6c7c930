"""Named arrays as one blob: safetensors, compressed with Zstandard."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import safetensors.numpy
import zstandard
from numpy.typing import NDArray


def pack(level: int = 12, /, **arrays: NDArray[Any]) -> bytes:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return zstandard.compress(safetensors.numpy.save(contiguous), level)


def unpack(blob: bytes) -> dict[str, NDArray[Any]]:
    return safetensors.numpy.load(zstandard.decompress(blob))


def as_lines(lines: Iterable[bytes]) -> NDArray[np.uint8]:
    """Safetensors has no strings, so text travels as newline-ended bytes."""
    return np.frombuffer(b"".join(line + b"\n" for line in lines), np.uint8)
