"""The training loop that the default networks share."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from rejoinder_build.progress import track

T = TypeVar("T")

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
HAS_BF16 = DEVICE.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
MASKED = -1e4  # a logit that a softmax ignores

_BETAS = 0.9, 0.98
_WARM_UP_SHARE = 0.05  # of the steps
_MOST_GRADIENT_NORM = 1.0
_RATE_FACTOR = 3  # biases and gains learn this much faster, and gentle parameters this much slower


def low_precision() -> torch.autocast:
    """Does matrix products in bfloat16, on processors that are quicker at that."""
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
    """AdamW with a short warm-up and a linear decay.

    The `gentle` parameters are those that start near their best values.
    """
    parameters = list(parameters)
    gentle = list(gentle)
    gentle_ids = {id(parameter) for parameter in gentle}
    rest = [parameter for parameter in parameters if id(parameter) not in gentle_ids]
    matrices = [parameter for parameter in rest if parameter.ndim > 1]
    vectors = [parameter for parameter in rest if parameter.ndim <= 1]
    groups = [
        {"params": matrices, "weight_decay": decay},
        {"params": vectors, "lr": rate * _RATE_FACTOR},
        {"params": gentle, "lr": rate / _RATE_FACTOR},
    ]
    optimiser = torch.optim.AdamW(groups, rate, betas=_BETAS, weight_decay=0, fused=True)
    steps = max(len(batches), 1)

    def share_of_rate(step: int) -> float:
        return min((step + 1) / (_WARM_UP_SHARE * steps), 1 - step / steps)

    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, share_of_rate)
    for batch in track(batches, doing):
        optimiser.zero_grad()
        torch.autograd.backward(loss(batch))
        nn.utils.clip_grad_norm_(parameters, _MOST_GRADIENT_NORM)
        optimiser.step()
        schedule.step()


def shuffled_batches(rows: Tensor, size: int, steps: int) -> list[Tensor]:
    """`steps` batches of `rows`, which are shuffled anew for each pass."""
    batches: list[Tensor] = []
    while len(batches) < steps:
        batches += rows[torch.randperm(len(rows))].tensor_split(max(1, len(rows) // size))
    return batches[:steps]
