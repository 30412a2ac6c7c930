"""Named arrays as one blob: safetensors, compressed with Zstandard."""

import io
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejoinder import zstd

_USUAL_COMPRESSION = 12

_NUMPY_KINDS = {"F": "float", "I": "int", "U": "uint"}
_HEADER_SIZE_BYTES = 8
_MAX_HEADER_BYTES = 2**20


def pack(level: int = _USUAL_COMPRESSION, /, **arrays: NDArray[Any]) -> bytes:
    import safetensors.numpy  # a browser lacks it, and only unpacks

    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return zstd.compress(safetensors.numpy.save(contiguous), level)


def unpack(blob: bytes) -> dict[str, NDArray[Any]]:
    """Safetensors is a header's length, the header as JSON, and then the arrays' bytes."""
    try:
        with zstd.ZstdFile(io.BytesIO(blob)) as stream:
            return _read_arrays(stream)
    except EOFError as error:
        raise zstd.ZstdError(str(error)) from error


def _read_arrays(stream: io.BufferedIOBase) -> dict[str, NDArray[Any]]:
    """Decompresses straight into the arrays. A whole copy would raise an edge's peak memory."""
    header_size = int.from_bytes(stream.read(_HEADER_SIZE_BYTES), "little")
    header = json.loads(stream.read(min(header_size, _MAX_HEADER_BYTES)))
    header.pop("__metadata__", None)
    arrays = {}
    # The format allows no gaps between the arrays.
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        array = np.empty(entry["shape"], _numpy_type(entry["dtype"]))
        raw_bytes = array.reshape(-1).view(np.uint8)
        if stream.readinto(raw_bytes.data) < array.nbytes:
            raise ValueError(f"the array {name} is cut short")
        arrays[name] = array
    return arrays


def _numpy_type(stored: str) -> str:
    """Safetensors names a type by a letter and its bits, such as "F32"."""
    if stored == "BOOL":
        return "bool"
    return _NUMPY_KINDS[stored[0]] + stored[1:]


def as_lines(lines: Iterable[bytes]) -> NDArray[np.uint8]:
    """Safetensors has no strings, so text travels as newline-ended bytes."""
    return np.frombuffer(b"".join(line + b"\n" for line in lines), np.uint8)
