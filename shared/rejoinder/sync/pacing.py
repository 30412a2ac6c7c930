"""When an edge next asks its server."""

import random
from collections.abc import Iterator

from rejoinder.sync_api import MAX_WAIT_SECONDS

FIRST_SECONDS = 0.25
LONGEST_SECONDS = 4.0
# An answer that comes before this share of the requested wait has passed is early.
_EARLY_SHARE = 0.9


def pauses() -> Iterator[float]:
    """Doubling waits, jittered so that a fleet does not return to its server all at once."""
    pause = FIRST_SECONDS
    while True:
        yield random.uniform(pause / 2, pause)
        pause = min(2 * pause, LONGEST_SECONDS)


class PollSchedule:
    """Long polling, at one request an interval while nothing changes, whatever the server does.

    Each method takes how a poll ended, and returns the pause before the next.
    """

    def __init__(self, interval: float) -> None:
        self.wait = 0.0  # how long the server may hold the next poll
        self._interval = interval
        self._retries = pauses()
        self._was_early = False

    def failed(self) -> float:
        self.wait = 0.0  # so that the edge knows at once when the server is back
        return min(self._interval, next(self._retries))

    def answered(self, changed: bool, seconds: float) -> float:
        asked = self.wait
        self.wait = min(self._interval, MAX_WAIT_SECONDS)
        self._retries = pauses()
        soon = min(self._interval, FIRST_SECONDS)
        if changed or not asked:
            return soon
        # One early answer comes from a server that is stopping, so another is asked at once. Two
        # in a row mean that something on the way, such as a proxy, does not hold a poll.
        is_early = seconds < _EARLY_SHARE * asked
        is_first_early = is_early and not self._was_early
        self._was_early = is_early
        return soon if is_first_early else max(0.0, self._interval - seconds)
