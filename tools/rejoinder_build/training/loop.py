"""The one training loop."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from rejoinder_build.progress import track

T = TypeVar("T")

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
HAS_BF16 = DEVICE.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def low_precision() -> torch.autocast:
    """For large matrix products, on processors that are quicker at it."""
    return torch.autocast("cpu", enabled=HAS_BF16)


def train(
    parameters: Iterable[nn.Parameter],
    loss: Callable[[T], Tensor],
    batches: Sequence[T],
    rate: float,
    doing: str,
    gentle: Iterable[nn.Parameter] = (),
    decay: float = 0.05,
) -> None:
    """AdamW with a short warm-up and a linear decay. `gentle` ones start near their best."""
    parameters, gentle = list(parameters), list(gentle)
    rest = [p for p in parameters if not any(p is other for other in gentle)]
    groups = [
        {"params": [p for p in rest if p.ndim > 1], "weight_decay": decay},
        {"params": [p for p in rest if p.ndim <= 1], "lr": 3 * rate},
        {"params": gentle, "lr": rate / 3},
    ]
    optimiser = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), weight_decay=0, fused=True)
    steps = max(len(batches), 1)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.05 * steps), 1 - step / steps)
    )
    for batch in track(batches, doing):
        optimiser.zero_grad()
        torch.autograd.backward(loss(batch))
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        schedule.step()


def shuffled_batches(rows: Tensor, size: int, steps: int) -> list[Tensor]:
    """`steps` batches of `rows`, which are shuffled anew for each pass."""
    batches: list[Tensor] = []
    while len(batches) < steps:
        batches += rows[torch.randperm(len(rows))].tensor_split(max(1, len(rows) // size))
    return batches[:steps]
