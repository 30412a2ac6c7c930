"""Named arrays as one blob: safetensors, compressed with Zstandard."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejoinder import zstd

_NUMPY_KINDS = {"F": "float", "I": "int", "U": "uint"}


def pack(level: int = 12, /, **arrays: NDArray[Any]) -> bytes:
    import safetensors.numpy  # a browser lacks it, and only unpacks

    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return zstd.compress(safetensors.numpy.save(contiguous), level)


def unpack(blob: bytes) -> dict[str, NDArray[Any]]:
    """Safetensors is a header's length, the header as JSON, and then the arrays' bytes."""
    packed = memoryview(zstd.decompress(blob))
    header_end = 8 + int.from_bytes(packed[:8], "little")
    header, data = json.loads(bytes(packed[8:header_end])), packed[header_end:]
    header.pop("__metadata__", None)
    arrays = {}
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        values = np.frombuffer(data[start:end], _numpy_type(entry["dtype"]))
        # A copy is aligned and writable, and does not keep the other arrays' bytes alive.
        arrays[name] = values.reshape(entry["shape"]).copy()
    return arrays


def _numpy_type(stored: str) -> str:
    return "bool" if stored == "BOOL" else _NUMPY_KINDS[stored[0]] + stored[1:]


def as_lines(lines: Iterable[bytes]) -> NDArray[np.uint8]:
    """Safetensors has no strings, so text travels as newline-ended bytes."""
    return np.frombuffer(b"".join(line + b"\n" for line in lines), np.uint8)
