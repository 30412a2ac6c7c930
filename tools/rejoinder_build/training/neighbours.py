"""Exact nearest neighbours in bulk."""

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder_build.progress import track

_BLOCK = 64
_SCORES_AT_ONCE = 2**26


def nearest(queries: Tensor, vectors: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The `count` highest dots of each query, highest first, and the rows that gave them.

    They must lie in the `count` blocks with the highest maxima, and finding those is many times
    quicker than a top-k over every score.
    """
    padded = F.pad(vectors, (0, 0, 0, -len(vectors) % _BLOCK))
    count = min(count, len(vectors))
    chunks = queries.split(max(1, _SCORES_AT_ONCE // len(padded)))
    buffer = torch.empty(len(chunks[0]), len(padded))
    dots, rows = [], []
    for chunk in track(chunks, "Searching the store") if len(chunks) > 1 else chunks:
        scores = torch.mm(chunk, padded.T, out=buffer[: len(chunk)])
        scores[:, len(vectors) :] = -torch.inf
        maxima = scores.view(len(chunk), -1, _BLOCK).amax(2)
        blocks = maxima.topk(min(count, maxima.shape[1])).indices
        candidates = (blocks[:, :, None] * _BLOCK + torch.arange(_BLOCK)).flatten(1)
        best = scores.gather(1, candidates).topk(count)
        dots.append(best.values)
        rows.append(candidates.gather(1, best.indices))
    return torch.cat(dots), torch.cat(rows)
