"""A set of texts that holds only a 32-bit hash of each."""

import zlib
from bisect import bisect_left
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import NDArray


class Fingerprints:
    def __init__(self, hashes: NDArray[np.uint32]) -> None:
        self.hashes = hashes  # sorted

    @classmethod
    def of(cls, texts: Iterable[str] = ()) -> Self:
        hashes = [zlib.crc32(text.encode()) for text in texts]
        return cls(np.unique(np.array(hashes, np.uint32)))

    def __contains__(self, text: str) -> bool:
        wanted = zlib.crc32(text.encode())
        hashes = self.hashes.data
        place = bisect_left(hashes, wanted)
        return place < len(hashes) and hashes[place] == wanted
