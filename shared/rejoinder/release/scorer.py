"""The fitted scorer: what each feature of a candidate counts for, and the confidence scale."""

from bisect import bisect_right
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from rejoinder.release.blobs import Frozen

STEPS = [step / 100 for step in range(101)]
# An approved answer may fit this much under the FAQ threshold, and still be offered.
_UNDER_FAQ_THRESHOLD = 0.02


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
        """From the scores at a few percentiles."""
        import numpy as np  # which the commands that only read a manifest can do without

        return cls(quantiles=np.interp(STEPS, [*scores], [*scores.values()]).round(5).tolist())

    def confidence(self, score: float) -> float:
        """The share of held-out messages whose best reply fitted no better than this."""
        quantiles = self.quantiles
        above = bisect_right(quantiles, score)
        if above in (0, len(quantiles)):
            return float(above > 0)
        low, high = quantiles[above - 1], quantiles[above]
        return (above - 1 + (score - low) / (high - low)) / (len(quantiles) - 1)

    def score(self, confidence: float) -> float:
        """The inverse of `confidence`, to the nearest quantile."""
        return self.quantiles[round(confidence * (len(self.quantiles) - 1))]


class Features(NamedTuple):
    """Of one candidate. Each kind of reply has its own three, and leaves the other's at zero."""

    answer: float = 0  # it is an approved answer, found by a question
    answer_fit: float = 0  # how far its cosine is above the floor
    answer_lag: float = 0  # how far it is behind the best answer to the same words
    logged: float = 0  # it was found by the whole conversation
    logged_fit: float = 0
    logged_lag: float = 0
    part: float = 0  # it was found by one sentence or clause of several
    new_question: float = 0  # by the last of several messages, which stands alone


class Scorer(Frozen):
    weights: Features  # "none of these" has a logit of 0
    scale: Calibration  # of log-odds
    # A reply that scores less is about something else.
    answer_floor: float
    logged_floor: float

    @classmethod
    def typical(cls, answer_floor: float, faq_threshold: float, has_logs: bool) -> Self:
        """For a small desk, which has too little to fit one.

        An answer at the FAQ threshold is about as likely as a typical best logged reply.
        """
        bias = 0.0
        if has_logs:
            answer_floor = max(answer_floor, faq_threshold - _UNDER_FAQ_THRESHOLD)
            bias = 12 * (answer_floor - faq_threshold) + 2.4
        return cls(
            weights=Features(bias, 12, -18, -0.25, 12, -8, part=-1.2, new_question=4),
            scale=Calibration.through({0: -5, 0.06: -0.6, 0.5: 2.8, 1: 7}),
            answer_floor=answer_floor,
            logged_floor=0.48,
        )
