"""Which downloads a call waits on for, on a simulated clock."""

from types import SimpleNamespace

import pytest

from rejoinder.sync import progress
from rejoinder.sync.settings import Settings


@pytest.mark.parametrize(
    ("bytes_a_tick", "ticks", "is_on_course"),
    [(25, 20, True), (15, 20, False), (100, 8, False), (900, 1, False), (0, 0, False)],
    ids=["ends at 4 s", "ends at 6.7 s", "stalled near its end", "one chunk", "silent"],
)
def test_only_a_download_that_will_end_in_time_is_on_course(
    monkeypatch, bytes_a_tick, ticks, is_on_course
):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    download = progress.DownloadProgress(size=1000)
    for _ in range(ticks):
        clock.now += 0.1
        download.add(bytes_a_tick)
    clock.now = 2
    assert download.will_end_by(5) == is_on_course


def test_a_given_deadline_is_never_extended():
    assert Settings().deadline + Settings().deadline_extension == 5
    assert Settings(deadline_seconds=Settings().deadline).deadline_extension == 0
