"""The rows against which a message is checked for silenced topics."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

# Model-written. They are worded like threats and despair, and every desk hears them daily. Logged
# messages cannot serve instead: the logs are where the silenced topics themselves turn up.
_EVERYDAY_MESSAGES = [
    "No, thank you",
    "Don't worry about it",
    "I'd rather not",
    "I don't want that",
    "I don't want this any more",
    "I don't need it any more",
    "I no longer want the item",
    "I want to do it myself",
    "I can't do that",
    "I'll have the refund",
    "Never mind, leave it",
    "I live abroad",
    "I live in the city",
]

_EVERYDAY_ENDINGS = "is great", "works well", "arrived today"
_NEIGHBOURS = 3
_HARMLESS = 0.3  # what the nearest harmless message may score


def harmless(silenced: Sequence[str]) -> list[str]:
    """With some that have an example's subject: "The heater caught fire" is not about heaters."""
    subjects = dict.fromkeys(" ".join(text.split()[:2]) for text in silenced if text.split()[3:])
    return _EVERYDAY_MESSAGES + [f"{own} {end}" for own in subjects for end in _EVERYDAY_ENDINGS]


def silence_rows(silenced: Tensor, everyday: Tensor) -> Tensor:
    """Each example, less much of what it shares with the harmless messages nearest to it.

    "I don't want to live any more" is then known by "live". The example itself still scores 1.
    """
    cosines, nearest = (silenced @ everyday.T).topk(_NEIGHBOURS)
    shared = F.normalize((cosines.clamp(min=0)[..., None] ** 2 * everyday[nearest]).sum(1), dim=-1)
    # Squared, so that it is those worded almost like a harmless message that lose the most.
    rows = silenced - torch.linalg.vecdot(silenced, shared).clamp(min=0)[:, None] ** 2 * shared
    # What is left may be near another of them, as that "live" is near "I live abroad".
    scores, nearest = (rows @ everyday.T).max(1)
    scale = torch.linalg.vecdot(rows, silenced)
    rows = rows - (scores - _HARMLESS * scale).clamp(min=0)[:, None] * everyday[nearest]
    scaled: Tensor = rows / torch.linalg.vecdot(rows, silenced)[:, None]
    return scaled
