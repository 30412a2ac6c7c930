"""The query of a poly-encoder, whose context is several vectors that each reply attends over."""

import numpy as np

from rejoinder.cluster import UNIT, Query
from rejoinder.packing import Floats, Int8s


class PolyQuery(Query):
    def cosines(self, vectors: Int8s) -> Floats:
        logits = np.stack([Query(code).cosines(vectors) for code in self.vector])
        attention = np.exp(logits - logits.max(0))
        # Dividing by this keeps a score within a cosine's range, and keeps the order.
        longest = max(float(np.linalg.norm(self.vector, axis=1).max()), 1 / UNIT)
        cosines: Floats = (attention * logits).sum(0) / (attention.sum(0) * longest)
        return cosines
