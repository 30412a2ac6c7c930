"""What an edge may send to the server, with its limits."""

from itertools import islice
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ModelWrapValidatorHandler, OnErrorOmit, model_validator

from rejoinder.api import at_most
from rejoinder.release.usage import COUNT_LIMIT, Counts, Usage

MAX_WAIT_SECONDS = 55  # proxies commonly give up on a silent request after 60
MAX_BATCH_REPLIES = 1000
MAX_BATCH_COUNT = 10_000

_Row = Annotated[Usage, at_most(len(Usage._fields))]
SomeCounts = Annotated[dict[str, _Row], at_most(MAX_BATCH_REPLIES)]
# A malformed row is left out, so that the others can still be counted.
SoundCounts = Annotated[dict[str, OnErrorOmit[_Row]], at_most(MAX_BATCH_REPLIES)]


class UsageBatch(BaseModel):
    """The sum of a sender's reports from `first` to `batch`. A sender's reports go in order."""

    edge: str = Field(pattern="^[A-Za-z0-9_-]{8,64}$", description="A random name for the sender.")
    first: int | None = Field(
        default=None, ge=0, lt=COUNT_LIMIT, description="By default, `batch`."
    )
    batch: int = Field(ge=0, lt=COUNT_LIMIT, description="The number of its last report.")
    counts: SoundCounts = Field(description="By reply id: shown, sent and edited.")
    _bad_rows: int = 0

    @property
    def bad_rows(self) -> int:
        """How many rows were left out of `counts`."""
        return self._bad_rows

    def start(self) -> int:
        """Its first report's number. The batch counts only if that is new to the server."""
        return self.batch if self.first is None else min(self.first, self.batch)

    def total(self) -> int:
        return sum(sum(usage) for usage in self.counts.values())

    @model_validator(mode="wrap")
    @classmethod
    def _bounded(cls, given: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        batch = check(given)
        if batch.total() > MAX_BATCH_COUNT:
            raise ValueError(f"the counts must add up to at most {MAX_BATCH_COUNT}")
        if isinstance(given, dict):
            batch._bad_rows = len(given["counts"]) - len(batch.counts)
        return batch


class Overlap(BaseModel):
    """The answer to a batch that starts with reports which have been counted."""

    detail: str = "part of this batch has been counted; send the reports after `counted`"
    counted: int = Field(description="The number of the sender's last counted report.")


def first_batch(counts: Counts) -> Counts:
    """As much of `counts` as one batch may hold. The last reply's counts may be cut short."""
    batch: Counts = {}
    room = MAX_BATCH_COUNT
    for reply_id, usage in islice(counts.items(), MAX_BATCH_REPLIES):
        taken = []
        for count in usage:
            fitting = min(count, room)
            taken.append(fitting)
            room -= fitting
        if any(taken):
            batch[reply_id] = Usage(*taken)
    return batch
