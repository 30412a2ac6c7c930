import random
from collections.abc import Iterator

FIRST_SECONDS = 0.25
LONGEST_SECONDS = 4.0


def pauses() -> Iterator[float]:
    """Doubling waits, jittered so that a fleet does not return to its server all at once."""
    pause = FIRST_SECONDS
    while True:
        yield random.uniform(pause / 2, pause)
        pause = min(2 * pause, LONGEST_SECONDS)
