"""What is held out, and the confidence scales that are measured on it."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from rejoinder.release.scorer import STEPS, Calibration, Features
from rejoinder_build.corpus import Conversation

# A little under one in ten: held-out data comes from the corpus, and real traffic fits less well.
THRESHOLD = 0.06

_MAX_HELD_OUT = 250
# Where little or nothing can be held out, these typical curves stand in for the missing messages.
_PRIOR_MESSAGES = 20
FAQ_THRESHOLD_PRIOR = 0.6
QUESTION_PRIOR = Calibration.through({0: 0.2, THRESHOLD: 0.4, 0.5: 0.68, 1: 1.0})

# The best candidates of a held-out call, each with whether it was right.
Choice = Sequence[tuple[Features, bool]]


def stable_order(text: str) -> int:
    """Shuffles by content, so that a rebuild with `--model` holds out what training did."""
    return zlib.crc32(text.encode())


def hold_out(
    conversations: Sequence[Conversation],
) -> tuple[list[Conversation], list[Conversation]]:
    """A twentieth of the conversations, with all their copies. A small corpus can spare none."""
    keys = [stable_order(" ".join(turn.text for turn in each.turns)) for each in conversations]
    distinct = sorted(set(keys))
    count = min(len(distinct) // 20, _MAX_HELD_OUT) if len(distinct) >= 400 else 0
    chosen = set(distinct[:count])
    pairs = list(zip(conversations, keys, strict=True))
    return [c for c, key in pairs if key not in chosen], [c for c, key in pairs if key in chosen]


def calibrate(best_scores: ArrayLike, prior: Calibration) -> Calibration:
    scores = np.asarray(best_scores)
    if not len(scores):
        return prior
    trust = len(scores) / (len(scores) + _PRIOR_MESSAGES)
    blend = trust * np.quantile(scores, STEPS) + (1 - trust) * np.array(prior.quantiles)
    return Calibration(quantiles=np.maximum.accumulate(blend).round(5).tolist())


def measure_faq_threshold(questions: ArrayLike, others: ArrayLike) -> float:
    """The cosine that best parts FAQ questions from conversation messages, by their best answer."""
    questions, others, cuts = np.asarray(questions), np.asarray(others), np.linspace(0, 1, 201)
    # A question has one right answer to lose, while a conversation usually has many good replies.
    errors = 3 * (questions < cuts[:, None]).mean(1) + (others >= cuts[:, None]).mean(1)
    measured = float(np.median(cuts[errors <= errors.min() + 0.004]))
    trust = 1 / (1 + 2 * _PRIOR_MESSAGES / min(len(questions), len(others)))
    return trust * measured + (1 - trust) * FAQ_THRESHOLD_PRIOR
