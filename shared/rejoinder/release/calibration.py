"""From a score to a confidence."""

from bisect import bisect_right
from typing import Annotated, Self

from pydantic import Field, model_validator

from rejoinder.release.blobs import Frozen


class Calibration(Frozen):
    """Evenly spaced quantiles of the best reply's cosine over held-out messages."""

    quantiles: list[Annotated[float, Field(ge=-2, le=2)]] = Field(min_length=2)

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.quantiles != sorted(self.quantiles):
            raise ValueError("quantiles must ascend")
        return self

    def confidence(self, cosine: float) -> float:
        """The share of held-out messages whose best reply fitted no better than this."""
        above = bisect_right(self.quantiles, cosine)
        if above in (0, len(self.quantiles)):
            return float(above > 0)
        low, high = self.quantiles[above - 1 : above + 1]
        return (above - 1 + (cosine - low) / (high - low)) / (len(self.quantiles) - 1)

    def cosine(self, confidence: float) -> float:
        """The inverse of `confidence`, to the nearest quantile."""
        return self.quantiles[round(confidence * (len(self.quantiles) - 1))]
