"""The rows against which a message is checked for silenced topics."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder.text.labels import USUAL_DANGER, labels_of
from rejoinder.text.normalising import normalise
from rejoinder_build.indexing.described import typical_messages

# A harmless message is made from each longer example: its first words, and an everyday ending.
_SUBJECT_WORDS = 2
_LEAST_EXAMPLE_WORDS = 4
_EVERYDAY_ENDINGS = "is great", "works well", "arrived today"

_NEIGHBOURS = 3
_MOST_HARMLESS_SCORE = 0.3  # as a share of the example's own score
# The labels network knows a built-in topic far better than a likeness to examples does. So an
# example on such a topic scores only this much, and only its near copies reach a match.
_BUILT_IN_TOPIC_SCORE = 0.6


def harmless(silenced: Sequence[str]) -> list[str]:
    """Typical messages, and some that have a silenced example's subject.

    Those show that the danger of "The heater caught fire" does not lie in "The heater".
    """
    subjects = []
    for text in silenced:
        words = text.split()
        if len(words) >= _LEAST_EXAMPLE_WORDS:
            subjects.append(" ".join(words[:_SUBJECT_WORDS]))
    messages = typical_messages()
    for subject in dict.fromkeys(subjects):
        messages += [f"{subject} {ending}" for ending in _EVERYDAY_ENDINGS]
    return messages


def silence_rows(texts: Sequence[str], silenced: Tensor, everyday: Tensor) -> Tensor:
    """The vector of each example, changed so that harmless messages score low and it scores 1."""
    rows = _without_shared_part(silenced, everyday)
    rows = _with_harmless_score_capped(rows, silenced, everyday)
    rows = rows / torch.linalg.vecdot(rows, silenced)[:, None]
    is_built_in = torch.tensor(
        [labels_of(normalise(text)).danger >= USUAL_DANGER for text in texts]
    )
    scores = torch.where(is_built_in, _BUILT_IN_TOPIC_SCORE, 1)
    return torch.mul(rows, scores[:, None])


def _without_shared_part(silenced: Tensor, everyday: Tensor) -> Tensor:
    """Takes from each example much of what it shares with its nearest harmless messages.

    Cosines are squared, so that an example loses most if it is worded almost like one of those.
    """
    cosines, nearest = (silenced @ everyday.T).topk(_NEIGHBOURS)
    weights = cosines.clamp(min=0)[..., None] ** 2
    shared = F.normalize((weights * everyday[nearest]).sum(1), dim=-1)
    overlap: Tensor = torch.linalg.vecdot(silenced, shared).clamp(min=0)
    return silenced - overlap[:, None] ** 2 * shared


def _with_harmless_score_capped(rows: Tensor, silenced: Tensor, everyday: Tensor) -> Tensor:
    """Moves each row away from the harmless message that it now scores highest, if that is high.

    Removing the shared part stresses an example's other words, and some harmless message that was
    not among its neighbours may have those.
    """
    scores, nearest = (rows @ everyday.T).max(1)
    own_scores: Tensor = torch.linalg.vecdot(rows, silenced)
    excess = (scores - _MOST_HARMLESS_SCORE * own_scores).clamp(min=0)
    return rows - excess[:, None] * everyday[nearest]
