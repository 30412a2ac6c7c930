"""What is held out, and the confidence scales that are measured on it."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from rejoinder.release.scorer import STEPS, Calibration, Features
from rejoinder_build.corpus import Conversation

# The least confidence that is offered by default. It is under one in ten, because held-out data
# comes from the corpus and real traffic fits less well.
THRESHOLD = 0.06

_HELD_OUT_EVERY = 20
_MOST_HELD_OUT = 250
_LEAST_CONVERSATIONS = 400  # a smaller corpus can spare none

# A missed question costs this many times as much as a message that an answer takes by mistake. A
# question has only one right answer, while a conversation usually has many good replies.
_MISSED_QUESTION_COST = 3
_TRIED_THRESHOLDS = np.linspace(0, 1, 201)
_ERROR_TOLERANCE = 0.004  # the middle is taken of the thresholds that come this close to the best

# Measurements are blended with the typical figures below, which count for this many messages.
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
    """The conversations to train on, and a twentieth that is held out with all its copies.

    The replies of held-out conversations are stored all the same.
    """
    keys = [_order_of(conversation) for conversation in conversations]
    distinct = sorted(set(keys))
    if len(distinct) < _LEAST_CONVERSATIONS:
        return list(conversations), []
    count = min(len(distinct) // _HELD_OUT_EVERY, _MOST_HELD_OUT)
    chosen = set(distinct[:count])
    training = []
    held_out = []
    for conversation, key in zip(conversations, keys, strict=True):
        if key in chosen:
            held_out.append(conversation)
        else:
            training.append(conversation)
    return training, held_out


def _order_of(conversation: Conversation) -> int:
    return stable_order(" ".join(turn.text for turn in conversation.turns))


def calibrate(best_scores: ArrayLike, prior: Calibration) -> Calibration:
    scores = np.asarray(best_scores)
    if not len(scores):
        return prior
    trust = len(scores) / (len(scores) + _PRIOR_MESSAGES)
    blend = trust * np.quantile(scores, STEPS) + (1 - trust) * np.array(prior.quantiles)
    return Calibration(quantiles=np.maximum.accumulate(blend).round(5).tolist())


def measure_faq_threshold(questions: ArrayLike, others: ArrayLike) -> float:
    """The cosine that best parts FAQ questions from conversation messages, by their best answer."""
    questions = np.asarray(questions)
    others = np.asarray(others)
    missed = (questions < _TRIED_THRESHOLDS[:, None]).mean(1)
    taken = (others >= _TRIED_THRESHOLDS[:, None]).mean(1)
    errors = _MISSED_QUESTION_COST * missed + taken
    measured = float(np.median(_TRIED_THRESHOLDS[errors <= errors.min() + _ERROR_TOLERANCE]))
    trust = 1 / (1 + 2 * _PRIOR_MESSAGES / min(len(questions), len(others)))
    return trust * measured + (1 - trust) * FAQ_THRESHOLD_PRIOR
