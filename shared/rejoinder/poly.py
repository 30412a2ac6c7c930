"""The query of a poly-encoder, whose context is several vectors that each reply attends over."""

import numpy as np
from numpy.typing import NDArray

from rejoinder.cluster import UNIT, Query
from rejoinder.packing import Floats


class PolyQuery(Query):
    def __init__(self, codes: Floats) -> None:
        super().__init__(codes)
        # Dividing by this keeps a score within a cosine's range, and keeps the order.
        self._longest = max(float(np.linalg.norm(codes, axis=1).max()), 1 / UNIT)

    def from_dots(self, dots: NDArray[np.int32]) -> Floats:
        logits = super().from_dots(dots).reshape(len(self.vector), -1)
        attention = np.exp(logits - logits.max(0))
        cosines: Floats = (attention * logits).sum(0) / (attention.sum(0) * self._longest)
        return cosines
