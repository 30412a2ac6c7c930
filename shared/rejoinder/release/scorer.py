"""The fitted scorer: from the candidates' features to the chance that each is right."""

from collections.abc import Sequence
from math import exp
from operator import mul
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from rejoinder.release.blobs import Frozen, optional

STEPS = [step / 100 for step in range(101)]  # the shares at which a calibration has a quantile
RIVALS = 3  # the best candidates, which share the softmax with "none" whatever `top_k` is
THRESHOLD = 0.01  # the chance from which a suggestion is worth an agent's reading
# Where many replies would do, none is likely. The threshold is then this share of a usual chance.
_SHARE_OF_USUAL = 0.1
_QUANTILE_DECIMALS = 5

# An approved answer may fit this much under the FAQ threshold, and still be offered.
_UNDER_FAQ_THRESHOLD = 0.02
# An answer at the FAQ threshold is about as likely as a typical best logged reply.
_LOGIT_AT_FAQ_THRESHOLD = 2.4
_TYPICAL_LOGGED_FLOOR = 0.48


class Calibration(Frozen):
    """Evenly spaced quantiles of the best reply's score over held-out messages."""

    quantiles: list[float] = Field(min_length=2)

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.quantiles != sorted(self.quantiles):
            raise ValueError("quantiles must ascend")
        return self

    @classmethod
    def through(cls, scores: dict[float, float]) -> Self:
        """Interpolates between the scores at a few shares."""
        import numpy as np  # which the commands that only read a manifest can do without

        quantiles = np.interp(STEPS, list(scores), list(scores.values()))
        return cls(quantiles=quantiles.round(_QUANTILE_DECIMALS).tolist())

    def score(self, share: float) -> float:
        """The score that this share of the messages fell short of, to the nearest quantile."""
        return self.quantiles[round(share * (len(self.quantiles) - 1))]


class Features(NamedTuple):
    """What the scorer knows of a candidate. The features of other kinds of reply stay at zero."""

    answer: float = 0  # it is an approved answer, found by a question
    answer_fit: float = 0  # how far its cosine is above the floor
    answer_lag: float = 0  # how far it is behind the best answer to the same words
    logged: float = 0  # it is kept as written, and was found by the whole conversation
    logged_fit: float = 0
    logged_lag: float = 0
    part: float = 0  # it was found by one sentence or clause of several
    new_question: float = 0  # it was found by the last of several messages, which stands alone
    predicted: float = 0  # the sentence model proposed it
    predicted_fit: float = 0
    predicted_odds: float = 0  # the log of its chance there, over that of "none of these"
    predicted_later: float = 0  # another prediction is likelier
    typed: float = 0  # how much of its start the agent has typed, up to 1
    # Held-out calls are all on topic and have nothing removed, so these two are never fitted.
    off_topic: float = 0  # how far its cosine is under the floor
    stands_in: float = 0  # the chance that the reply that fits is one that cannot be offered


_TYPICAL_WEIGHTS = Features(
    answer_fit=12,
    answer_lag=-18,
    logged=-0.25,
    logged_fit=12,
    logged_lag=-8,
    part=-1.2,
    new_question=4,
    predicted=-0.5,
    predicted_fit=4,
    predicted_odds=1,
    predicted_later=-0.3,
    typed=2,
    off_topic=-200,
    stands_in=-3.5,
)


class Scorer(Frozen):
    """A softmax over the best candidates and "none of these", which has a logit of 0."""

    weights: tuple[float, ...]  # one for each feature
    # The cosines under which a reply is about something else.
    answer_floor: float
    logged_floor: float
    threshold: float = optional(THRESHOLD)

    @classmethod
    def typical(cls, answer_floor: float, faq_threshold: float, has_logs: bool) -> Self:
        """The scorer that fitting starts from, and that a desk with too little data keeps."""
        bias = 0.0
        if has_logs:
            answer_floor = max(answer_floor, faq_threshold - _UNDER_FAQ_THRESHOLD)
            logit_lost = _TYPICAL_WEIGHTS.answer_fit * (faq_threshold - answer_floor)
            bias = _LOGIT_AT_FAQ_THRESHOLD - logit_lost
        weights = _TYPICAL_WEIGHTS._replace(answer=bias)
        return cls(weights=weights, answer_floor=answer_floor, logged_floor=_TYPICAL_LOGGED_FLOOR)

    def for_usual_chance(self, chance: float) -> Self:
        """Lowers the threshold to suit `chance`, the median chance of a first suggestion."""
        return self.model_copy(update={"threshold": min(THRESHOLD, _SHARE_OF_USUAL * chance)})

    def logit(self, features: Features) -> float:
        total: float = sum(map(mul, self.weights, features))
        return total


def chances_of(logits: Sequence[float]) -> list[float]:
    """Turns logits, which must be in descending order, into chances."""
    # The largest logit is taken off each one, so that none overflows.
    top = max(0.0, logits[0]) if logits else 0.0
    shares = [exp(logit - top) for logit in logits]
    total = exp(-top) + sum(shares[:RIVALS])
    return [share / total for share in shares]
