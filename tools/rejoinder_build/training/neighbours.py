"""Nearest neighbours in bulk."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder_build.progress import track
from rejoinder_build.training.loop import HAS_BF16

_BLOCK = 64
_BYTES_AT_ONCE = 2**28
# Against more, so few queries would fit at once that reading the vectors took most of the time.
_VECTORS_AT_ONCE = 2**17


def nearest(
    queries: Tensor, vectors: Tensor, count: int, roughly: bool = False
) -> tuple[Tensor, Tensor]:
    """The `count` highest dots of each query, highest first, and the rows that gave them.

    `roughly` allows choosing the rows in low precision.
    """
    first, *others = vectors.split(_VECTORS_AT_ONCE)
    dots, rows = _nearest_in_part(queries, first, count, roughly)
    for number, part in enumerate(others, 1):
        more_dots, more_rows = _nearest_in_part(queries, part, count, roughly)
        dots, chosen = torch.cat([dots, more_dots], 1).topk(count)
        rows = torch.cat([rows, more_rows + number * _VECTORS_AT_ONCE], 1).gather(1, chosen)
    return dots, rows


def _nearest_in_part(
    queries: Tensor, vectors: Tensor, count: int, roughly: bool
) -> tuple[Tensor, Tensor]:
    """They must lie in the `count` blocks with the highest maxima, and finding those is many times
    quicker than a top-k over every score.
    """
    kind = torch.bfloat16 if roughly and HAS_BF16 else vectors.dtype
    padded = F.pad(vectors.to(kind), (0, 0, 0, -len(vectors) % _BLOCK))
    count, blocks = min(count, len(vectors)), len(padded) // _BLOCK
    each_query = len(padded) * kind.itemsize + count * vectors[0].nbytes
    step = max(1, _BYTES_AT_ONCE // each_query)
    # Made at once: small results between the large temporaries would fragment the heap.
    dots, rows = (
        torch.empty(len(queries), count),
        torch.empty(len(queries), count, dtype=torch.long),
    )
    chunks = [*zip(queries.split(step), dots.split(step), rows.split(step), strict=True)]
    buffer = torch.empty(min(step, len(queries)), len(padded), dtype=kind)
    for chunk, own_dots, own_rows in track(chunks, "Searching the store") if chunks[1:] else chunks:
        scores = _multiply(chunk.to(kind), padded.T, out=buffer[: len(chunk)])
        scores[:, len(vectors) :] = -torch.inf
        # A block's rows lie evenly apart, so that many maxima are taken side by side.
        maxima = scores.view(len(chunk), _BLOCK, blocks).amax(1)
        firsts = maxima.float().topk(min(count, blocks)).indices
        candidates = (firsts[:, :, None] + blocks * torch.arange(_BLOCK)).flatten(1)
        chosen = candidates.gather(1, scores.gather(1, candidates).float().topk(count).indices)
        exact, order = (vectors[chosen] @ chunk[:, :, None])[:, :, 0].sort(descending=True)
        own_dots[:], own_rows[:] = exact, chosen.gather(1, order)
    return dots, rows


def _multiply(left: Tensor, right: Tensor, out: Tensor) -> Tensor:
    if out.dtype == torch.bfloat16:
        return torch.mm(left, right, out=out)
    # On AMD processors, numpy's BLAS is twice as quick as torch's.
    np.matmul(left.numpy(), right.numpy(), out=out.numpy())
    return out
