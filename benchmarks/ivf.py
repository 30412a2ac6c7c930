"""Rejoinder's store as FAISS IVF is given it: the same vectors, priors and packing."""

import numpy as np

from rejoinder.release.cluster import Cluster
from rejoinder.vectors import UNIT

_LANES = 16  # FAISS is several times slower on a width that is no multiple of this


def with_priors(store):
    """A prior is one more column, against which a query has a one."""
    return _widened(store.vectors / UNIT, store.priors)


def as_queries(contexts):
    return _widened(contexts, 1)


def _widened(vectors, column):
    width = vectors.shape[-1]
    wider = np.zeros((*vectors.shape[:-1], width + _LANES), np.float32)
    wider[..., :width] = vectors
    wider[..., width] = column
    return wider


def packed(store, records, rows):
    part = Cluster.of([records[row] for row in rows], store.vectors[rows], None, store.priors[rows])
    return part.to_blob(coded=True)
