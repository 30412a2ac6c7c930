"""The inner loops of a call, in C. Each has one caller, which checks the sizes that it passes.

They are built on installing (hatch_build.py) once for each family of processor. Every build gives
the same results, bit for bit.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from ctypes import (
    CDLL,
    Array,
    PyDLL,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int32,
    c_void_p,
)
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rejoinder.errors import ReleaseError

MAX_WIDTH = 8192  # of a vector: the kernels keep a few on the stack
MAX_ESTIMATE_WIDTH = 4096  # an estimate sums in 16 bits
SKETCH_BLOCK = 64  # the most rows whose signs lie side by side
_CACHE_LINE = 64

_SIGNATURES = {
    "fill_slots": (None, [c_void_p, c_void_p, c_int32]),
    "split_plain_text": (c_int32, [c_void_p, c_void_p, c_int32, c_void_p]),
    "split_word": (c_int32, [c_void_p, c_void_p, c_int32, c_void_p]),
    "read_turn": (None, [c_void_p, c_void_p, c_int32, c_void_p, c_void_p, c_void_p]),
    "read_question": (None, [c_void_p, c_void_p, c_int32, c_void_p]),
    "classify": (None, [c_void_p, c_void_p, c_int32, c_void_p]),
    "identify": (None, [c_void_p, c_void_p, c_void_p]),
    "add_predictions": (None, [*[c_void_p] * 3, c_int32, c_int32, c_void_p]),
    "sketch": (None, [c_void_p]),
    "score": (None, [c_void_p, c_int32, c_void_p, c_int32, c_void_p]),
    "estimate": (None, [c_void_p, c_int32, c_void_p, c_void_p]),
    "mask": (None, [c_void_p, c_void_p, c_bool, c_void_p]),
    "find_next": (c_bool, [c_void_p, c_int32, *[c_void_p] * 3, c_int32, c_float, c_void_p]),
    "best_build": (c_char_p, []),
}


def load(path: Path, kind: type[CDLL] = PyDLL) -> CDLL:
    library = kind(str(path))
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = arguments
    return library


FOLDER = Path(__file__).parent
BUILD: str = load(FOLDER / "plain.so").best_build().decode()
# `quick` keeps the GIL, since getting it back from a busy thread takes longer than its kernels do.
# `slow` lets other threads run.
quick = load(FOLDER / f"{BUILD}.so")
slow = load(FOLDER / f"{BUILD}.so", CDLL)


# An array as an argument, at a fraction of the cost of its `ctypes` attribute.
writable: Callable[[Any], Array[c_char]] = (c_char * 0).from_buffer


def pointers(*names: str) -> list[tuple[str, type[c_void_p]]]:
    return [(name, c_void_p) for name in names]


def integers(*names: str) -> list[tuple[str, type[c_int32]]]:
    return [(name, c_int32) for name in names]


def addresses_of(arrays: Iterable[NDArray[Any]]) -> list[int]:
    return [array.ctypes.data for array in arrays]


def require_width(width: int, vector: NDArray[Any]) -> None:
    if vector.shape != (width,) or vector.itemsize != 4 or width > MAX_WIDTH:
        raise ReleaseError("the parts of the release differ in the width of their vectors")


def aligned_empty(shape: tuple[int, ...], kind: DTypeLike) -> NDArray[Any]:
    room = np.empty(math.prod(shape) * np.dtype(kind).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, kind, room, -room.ctypes.data % _CACHE_LINE)


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """The array, contiguous and starting on a cache line. It is copied only if it has to be."""
    if array.flags.c_contiguous and array.ctypes.data % _CACHE_LINE == 0:
        return array
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def in_one_block(*arrays: NDArray[Any]) -> list[NDArray[Any]]:
    """Aligned copies. Freeing one large block returns its memory, where small ones leave holes."""
    sizes = [array.nbytes + -array.nbytes % _CACHE_LINE for array in arrays]
    block = aligned_empty((sum(sizes),), np.uint8)
    copies = []
    for array, start in zip(arrays, accumulate(sizes, initial=0), strict=False):
        copy = np.ndarray(array.shape, array.dtype, block, start)
        copy[...] = array
        copies.append(copy)
    return copies


def int8_rows(weights: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[Any]]:
    """Each row in int8, and the scale of each."""
    scales = np.abs(weights).max(1).clip(min=1e-12) / 127
    return np.rint(weights / scales[:, None]).astype(np.int8), scales


class Layer(Structure):
    _fields_ = pointers("weights", "scales", "biases")

    def __init__(
        self, weights: NDArray[np.int8], scales: NDArray[Any], biases: NDArray[Any]
    ) -> None:
        """`weights` has a row for each output."""
        if not scales.shape == biases.shape == weights.shape[:1] or max(weights.shape) > MAX_WIDTH:
            raise ReleaseError("a layer of one of the release's networks is misshapen")
        # lanes.h takes no -128, and reads blocks of 16 rows by 64 columns.
        codes = weights.clip(-127)
        codes = np.pad(codes, [(0, -len(codes) % 16), (0, -codes.shape[1] % 64)])
        self._arrays = aligned(codes), scales.astype(np.float32), biases.astype(np.float32)
        super().__init__(*addresses_of(self._arrays))


class VocabularyLayout(Structure):
    _fields_ = (
        ("pieces", c_char_p),
        ("continuing", c_char_p),
        ("slots", c_void_p),
        *integers("slot_count", "longest_piece", "longest_word", "unknown"),
    )


class TurnLayout(Structure):
    _fields_ = (
        ("layers", Layer * 3),
        *pointers("table", "codes", "token_weights", "norm_weights", "norm_biases", "memos"),
        ("width", c_int32),
        ("piece_width", c_int32),
        ("bag_gain", c_float),
    )


class ConversationLayout(Structure):
    _fields_ = (("turn", TurnLayout), ("layers", Layer * 4), ("bag_decay", c_float))


class QuestionLayout(Structure):
    _fields_ = (
        ("turn", TurnLayout),
        ("layers", Layer * 2),
        ("meaning_width", c_int32),
        ("bag_share", c_float),
    )


class IdentifierLayout(Structure):
    _fields_ = (
        ("layers", Layer * 2),
        *integers("inputs", "units", "outputs"),
    )


class ClassifierLayout(Structure):
    _fields_ = (
        *pointers("filters", "hidden", "output", "filter_biases", "hidden_biases", "output_biases"),
        ("mean_gain", c_double),
        *integers("token_width", "filter_count", "units", "outputs"),
    )

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        # C sees only their addresses, so the layout keeps the arrays alive.
        self._arrays = [
            np.ascontiguousarray(weights["filters"].T, np.int16),
            np.ascontiguousarray(weights["hidden"]),
            np.ascontiguousarray(weights["output"]),
            weights["filter_biases"].astype(np.float64),
            weights["hidden_biases"].astype(np.float64),
            weights["output_biases"].astype(np.float64),
        ]
        super().__init__(*addresses_of(self._arrays))
        self.mean_gain = float(weights.get("mean_gain", 0))
        self.token_width = weights["rows"].shape[1]
        self.filter_count = len(weights["filter_biases"])
        self.units, self.outputs = weights["output"].shape


class ClusterLayout(Structure):
    _fields_ = (
        ("rows", c_int32),
        ("width", c_int32),
        *pointers("vectors", "kinds", "line_starts", "lines", "priors"),
        *pointers("axis", "along", "sizes", "signs"),
    )


class HitLayout(Structure):
    _fields_ = (("cluster", c_int32), ("row", c_int32), ("cosine", c_float))
