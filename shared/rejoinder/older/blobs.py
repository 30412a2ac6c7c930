"""Converts the older forms of message models, overlay layers, corrections and samples."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejoinder.release.packing import unpack
from rejoinder.vectors import Floats

Arrays = dict[str, NDArray[Any]]

_NO_BYTES = np.empty(0, np.uint8)
# The arrays that a message model lacks if it was built before they were added.
_MESSAGE_MODEL_DEFAULTS: Arrays = {
    "spellings": _NO_BYTES,
    "answered": _NO_BYTES,
    "silenced": _NO_BYTES,
    "words": _NO_BYTES,
    "word_costs": _NO_BYTES,
    "word_warnings": _NO_BYTES,
    "rare_words": np.empty(0, np.uint32),
    "conditions": np.frombuffer(b"{}", np.uint8),
    "languages": _NO_BYTES,
    "language_keys": _NO_BYTES,
    "language_costs": _NO_BYTES,
}

# Formats 3 and 4 keep corrections under this name, and did not screen them for private values.
_UNSCREENED_CORRECTIONS = "corrections"
# A layer of format 1 has no metadata and no times, and replaces nothing in earlier layers.
_LAYER_OF_FORMAT_1 = b"[{},{},{},[]]"


def upgraded_message_model(arrays: Arrays) -> Arrays:
    return _MESSAGE_MODEL_DEFAULTS | arrays


def upgraded_layer(parts: dict[str, bytes]) -> dict[str, bytes]:
    upgraded = {"layer": _LAYER_OF_FORMAT_1} | parts
    if _UNSCREENED_CORRECTIONS in parts:
        upgraded.setdefault("screened_corrections", parts[_UNSCREENED_CORRECTIONS])
    return upgraded


def has_unscreened_corrections(layer: bytes) -> bool:
    return _UNSCREENED_CORRECTIONS in unpack(layer)


def upgraded_corrections(stored: Any, pack_direction: Callable[[Floats], object]) -> Any:
    for correction in stored:
        scope = correction["scope"]
        scope["after"] = _direction(scope.get("after"), pack_direction)
        scope["words"] = [_direction(each, pack_direction) for each in scope.get("words", ())]
    return stored


def upgraded_sample(stored: Any, pack_direction: Callable[[Floats], object]) -> Any:
    usual = [(ids, _direction(each, pack_direction)) for ids, each in stored.get("usual", ())]
    return stored | {"usual": usual}


def _direction(stored: Any, pack_direction: Callable[[Floats], object]) -> Any:
    """Formats 3 and 4 list a direction's weights as numbers."""
    if stored and "weights" in stored:
        return pack_direction(np.array(stored["weights"], np.float32))
    return stored
