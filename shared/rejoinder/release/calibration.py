"""From a score to a confidence."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from rejoinder.release.blobs import Frozen


class Calibration(Frozen):
    """Evenly spaced quantiles of the best reply's score over held-out messages."""

    quantiles: list[Annotated[float, Field(ge=-2, le=2)]] = Field(min_length=2)

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.quantiles != sorted(self.quantiles):
            raise ValueError("quantiles must ascend")
        return self

    def confidence(self, score: float) -> float:
        """The share of held-out messages whose best reply fitted no better than this."""
        quantiles = self.quantiles
        above = bisect_right(quantiles, score)
        if above in (0, len(quantiles)):
            return float(above > 0)
        low, high = quantiles[above - 1], quantiles[above]
        return (above - 1 + (score - low) / (high - low)) / (len(quantiles) - 1)

    def cosine(self, confidence: float) -> float:
        """The inverse of `confidence`, to the nearest quantile."""
        return self.quantiles[round(confidence * (len(self.quantiles) - 1))]


class Softmax(Frozen):
    """Turns the best replies' scores into the chance that each is the one that gets sent."""

    sharpness: float = Field(gt=0)
    # The score that stands for a reply which the store lacks.
    unknown: float
    # A conversation whose best reply scores less is about something else.
    in_scope: float

    def margin(self, score: float, rivals: Sequence[float]) -> float:
        """The log-odds of that chance, in the units of a score."""
        others, sharpness, total = (self.unknown, *rivals), self.sharpness, 0.0
        top = max(others)
        for each in others:
            total += math.exp(sharpness * (each - top))
        return score - top - math.log(total) / sharpness
