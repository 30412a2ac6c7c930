"""Rejoinder's store as FAISS IVF is given it: the same vectors, priors and packing."""

import numpy as np

from rejoinder.release.cluster import Cluster
from rejoinder.vectors import UNIT


def with_priors(store):
    """A prior is one more column, against which a query has a one."""
    return np.column_stack([store.vectors / UNIT, store.priors]).astype(np.float32)


def as_queries(contexts):
    return np.concatenate([contexts, np.ones_like(contexts[..., :1])], axis=-1)


def packed(store, records, rows):
    part = Cluster.of([records[row] for row in rows], store.vectors[rows], None, store.priors[rows])
    return part.to_blob(coded=True)
