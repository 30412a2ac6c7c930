"""The error bars of `compare`."""

import numpy as np
import pytest

from rejoinder_build.evaluation.bootstrap import paired_bootstrap


def test_the_interval_of_independent_calls_is_the_textbook_one_and_repeats():
    scores = [1] * 120 + [0] * 280
    paired = paired_bootstrap(scores, scores, range(400))
    margin = 1.96 * (0.3 * 0.7 / 400) ** 0.5
    assert paired.old == pytest.approx((0.3, 0.3 - margin, 0.3 + margin), abs=0.006)
    assert (paired.change, paired.direction) == ((0, 0, 0), 0)
    assert paired_bootstrap(scores, scores, range(400)) == paired


def test_pairing_finds_a_change_that_is_within_each_sides_interval():
    old, new = [1] * 200 + [0] * 200, [1] * 190 + [0] * 210
    paired = paired_bootstrap(old, new, range(400))
    assert paired.old.low < paired.new.value
    assert paired.direction == -1
    assert paired_bootstrap(new, old, range(400)).direction == 1


def test_calls_of_one_conversation_are_one_piece_of_evidence():
    old, new = [1] * 70 + [0] * 30, [0] * 70 + [1] * 30
    assert paired_bootstrap(old, new, range(100)).direction == -1
    assert paired_bootstrap(old, new, np.arange(100) // 10).direction == 0


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_handful_of_conversations_proves_nothing(count):
    assert paired_bootstrap([1] * count, [0] * count, range(count)).direction == 0
