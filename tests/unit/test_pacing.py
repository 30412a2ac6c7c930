"""How often an idle edge asks, on a simulated clock, for each way that a server can behave."""

import pytest

from rejoinder.sync.pacing import LONGEST_SECONDS, PollSchedule

HOUR = 3600


def simulate(interval, hold):
    """The polls in an idle hour, and the share of it in which one was waiting at the server."""
    schedule, now, polls, waiting = PollSchedule(interval), 0.0, 0, 0.0
    while now < HOUR:
        seconds = hold(schedule.wait)
        now += seconds + schedule.answered(False, seconds)
        polls, waiting = polls + 1, waiting + seconds
    return polls, waiting / now


@pytest.mark.parametrize("interval", [1, 30, 600])
@pytest.mark.parametrize(
    "hold",
    [lambda wait: wait, lambda wait: 0.001, lambda wait: wait / 2, lambda wait: min(wait, 2)],
    ids=["holds", "ignores wait", "holds half", "holds 2 s"],
)
def test_an_idle_edge_asks_once_an_interval(interval, hold):
    polls, _ = simulate(interval, hold)
    assert HOUR / interval <= polls <= HOUR / interval + 2


def test_by_default_a_poll_is_always_waiting():
    assert simulate(30, lambda wait: wait)[1] > 0.999


def test_the_next_poll_follows_at_once_on_news_and_on_a_stopping_server():
    schedule = PollSchedule(30)
    assert schedule.answered(True, 0.01) < 1
    for _ in range(3):
        assert schedule.answered(False, 12) < 1
        assert schedule.answered(True, 3) < 1
        assert schedule.answered(False, 30) == 0


def test_a_failed_server_is_retried_soon_and_not_left_to_hold_the_retry():
    schedule = PollSchedule(30)
    schedule.answered(True, 0.01)
    waits = [schedule.failed() for _ in range(20)]
    assert 0.1 < min(waits) < LONGEST_SECONDS / 2 < max(waits) <= LONGEST_SECONDS
    assert schedule.wait == 0
