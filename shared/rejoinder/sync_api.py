"""What an edge may send to the server, with its limits."""

from itertools import islice
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from rejoinder.api import at_most
from rejoinder.release.usage import Counts, Usage

MAX_WAIT_SECONDS = 55  # proxies commonly give up on a silent request after 60
MAX_BATCH_REPLIES = 1000
MAX_BATCH_COUNT = 10_000

SomeCounts = Annotated[dict[str, Annotated[Usage, at_most(3)]], at_most(MAX_BATCH_REPLIES)]


class UsageBatch(BaseModel):
    """An edge sends a batch unchanged until it is acknowledged, and only then the next one."""

    edge: str = Field(pattern="^[A-Za-z0-9_-]{8,64}$", description="A random name for the sender.")
    batch: int = Field(ge=0, lt=2**53, description="Counted only if above the sender's last.")
    counts: SomeCounts = Field(description="By reply id: shown, sent and edited.")

    def total(self) -> int:
        return sum(map(sum, self.counts.values()))

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.total() > MAX_BATCH_COUNT:
            raise ValueError(f"the counts must add up to at most {MAX_BATCH_COUNT}")
        return self


def first_batch(counts: Counts) -> Counts:
    """As much of `counts` as one batch may hold. The last reply's counts may be cut short."""
    batch: Counts = {}
    room = MAX_BATCH_COUNT
    for reply_id, usage in islice(counts.items(), MAX_BATCH_REPLIES):
        taken = []
        for count in usage:
            taken.append(min(count, room))
            room -= taken[-1]
        if any(taken):
            batch[reply_id] = Usage(*taken)
    return batch
