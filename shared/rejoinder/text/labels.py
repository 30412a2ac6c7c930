"""What a message is about and where its writer stands, and what an agent's sentence claims.

One small network reads all three, and is the same for every release.
`rejoinder_build.training.labels` makes its weights.
"""

from functools import cache
from math import exp
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from rejoinder.memos import memoised
from rejoinder.text.classifier import Classifier
from rejoinder.text.topics import TOPICS, Topic

Stance = Literal[
    "yes",  # clear, and with no condition
    "no",
    "unsure",  # "maybe", "one moment", or a question in return
    "given",  # hands over what was asked for
    "solved",
    "unsolved",
    "sarcasm",
    "never_mind",
    "thanks",
    "automatic",  # a machine wrote all of it
]
Claim = Literal[
    "did",  # something was done for this customer
    "got",  # something from the customer was seen or received
    "state",  # this customer's order or account is in some state
]
STANCES: tuple[Stance, ...] = get_args(Stance)
CLAIMS: tuple[Claim, ...] = get_args(Claim)
# The network's outputs. In each head, the first is for none of its labels.
HEADS = [(None, *TOPICS), (None, *STANCES), (None, *CLAIMS)]

WEIGHTS = Path(__file__).with_name("labels.npz")
WINDOW = 3  # tokens that a filter sees
LONGEST = 400  # characters that are read
LEAST_DANGER = 0.3  # under this chance, no desk silences a message
USUAL_DANGER = 0.5  # for a desk with too few messages to set a level of its own
_LEAST_STANCE = 0.4
_LEAST_CLAIM = 0.7
_TOPICS_END = len(HEADS[0])
_STANCES_END = _TOPICS_END + len(HEADS[1])


class Labels(NamedTuple):
    topics: tuple[Topic, ...]  # if it is dangerous: those that it may be about, likeliest first
    danger: float  # the chance that it is about any of them
    stance: Stance | None
    claim: Claim | None


@memoised(2048)
def labels_of(normalised: str) -> Labels:
    """The labels of one sentence or short message."""
    classifier, logit_step = _network()
    logits = [logit_step * steps for steps in classifier.logits(normalised[:LONGEST])]
    harmless, *by_topic = _softmax(logits[:_TOPICS_END])
    danger = 1 - harmless
    return Labels(
        topics=_likely_topics(by_topic, danger),
        danger=danger,
        stance=_stance(_softmax(logits[_TOPICS_END:_STANCES_END])),
        claim=_claim(_softmax(logits[_STANCES_END:])),
    )


def _likely_topics(chances: list[float], danger: float) -> tuple[Topic, ...]:
    """Each topic with a fair share of the danger, so that allowing one does not hide another."""
    if danger < LEAST_DANGER:
        return ()
    chance_of = dict(zip(TOPICS, chances, strict=True))
    likely = [topic for topic in TOPICS if chance_of[topic] >= danger / len(TOPICS)]
    return tuple(sorted(likely, key=chance_of.__getitem__, reverse=True))


def _stance(chances: list[float]) -> Stance | None:
    best = max(chances)
    if best < _LEAST_STANCE:
        return None
    return (None, *STANCES)[chances.index(best)]


def _claim(chances: list[float]) -> Claim | None:
    no_claim, *by_claim = chances
    if 1 - no_claim < _LEAST_CLAIM:
        return None
    return CLAIMS[by_claim.index(max(by_claim))]


def _softmax(logits: list[float]) -> list[float]:
    """For a handful of numbers, plain Python is several times quicker than numpy."""
    top = max(logits)
    shares = [exp(logit - top) for logit in logits]
    total = sum(shares)
    return [share / total for share in shares]


@cache
def _network() -> tuple[Classifier, float]:
    """The classifier gives whole numbers. The float is the logit that one of them stands for."""
    with np.load(WEIGHTS) as stored:
        return Classifier(stored), float(stored["logit_step"])
