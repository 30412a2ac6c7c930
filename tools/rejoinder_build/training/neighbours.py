"""Nearest neighbours in bulk."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder_build.progress import track
from rejoinder_build.training.loop import HAS_BF16

_BLOCK = 64
_BYTES_AT_ONCE = 2**28
# With more, so few queries would fit at once that reading the vectors took most of the time.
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
    """The highest dots must lie in the `count` blocks of vectors that have the highest maxima.

    Finding those blocks is many times quicker than a top-k over every score.
    """
    kind = torch.bfloat16 if roughly and HAS_BF16 else vectors.dtype
    padded = F.pad(vectors.to(kind), (0, 0, 0, -len(vectors) % _BLOCK))
    count = min(count, len(vectors))
    blocks = len(padded) // _BLOCK
    bytes_per_query = len(padded) * kind.itemsize + count * vectors[0].nbytes
    step = max(1, _BYTES_AT_ONCE // bytes_per_query)
    # These are allocated first, as small results between large temporaries would fragment the heap.
    dots = torch.empty(len(queries), count)
    rows = torch.empty(len(queries), count, dtype=torch.long)
    buffer = torch.empty(min(step, len(queries)), len(padded), dtype=kind)
    chunks = list(zip(queries.split(step), dots.split(step), rows.split(step), strict=True))
    tracked = track(chunks, "Searching the store") if len(chunks) > 1 else chunks
    for chunk, own_dots, own_rows in tracked:
        scores = _multiply(chunk.to(kind), padded.T, out=buffer[: len(chunk)])
        scores[:, len(vectors) :] = -torch.inf
        # A block's rows lie evenly apart, so that many maxima are taken side by side.
        maxima = scores.view(len(chunk), _BLOCK, blocks).amax(1)
        firsts = maxima.float().topk(min(count, blocks)).indices
        candidates = (firsts[:, :, None] + blocks * torch.arange(_BLOCK)).flatten(1)
        best = scores.gather(1, candidates).float().topk(count).indices
        chosen = candidates.gather(1, best)
        exact, order = (vectors[chosen] @ chunk[:, :, None])[:, :, 0].sort(descending=True)
        own_dots[:] = exact
        own_rows[:] = chosen.gather(1, order)
    return dots, rows


def _multiply(left: Tensor, right: Tensor, out: Tensor) -> Tensor:
    if out.dtype == torch.bfloat16:
        return torch.mm(left, right, out=out)
    # On AMD processors, numpy's BLAS is twice as quick as torch's.
    np.matmul(left.numpy(), right.numpy(), out=out.numpy())
    return out
