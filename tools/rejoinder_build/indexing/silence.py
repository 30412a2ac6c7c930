"""The rows against which a message is checked for silenced topics."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder.text.labels import USUAL_DANGER, labels_of
from rejoinder.text.normalising import normalise
from rejoinder_build.indexing.described import typical_messages

_EVERYDAY_ENDINGS = "is great", "works well", "arrived today"
_NEIGHBOURS = 3
_HARMLESS = 0.3  # what the nearest harmless message may score
_KNOWN_TOPIC = 0.6  # what such an example scores, so that only its near copies reach a match


def harmless(silenced: Sequence[str]) -> list[str]:
    """With some that have an example's subject: "The heater caught fire" is not about heaters."""
    subjects = dict.fromkeys(" ".join(text.split()[:2]) for text in silenced if text.split()[3:])
    return typical_messages() + [f"{own} {end}" for own in subjects for end in _EVERYDAY_ENDINGS]


def silence_rows(texts: Sequence[str], silenced: Tensor, everyday: Tensor) -> Tensor:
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
    # The network knows a built-in topic far better than a likeness to its examples does.
    is_known = torch.tensor([labels_of(normalise(text)).danger >= USUAL_DANGER for text in texts])
    return scaled * torch.where(is_known, _KNOWN_TOPIC, 1)[:, None]
