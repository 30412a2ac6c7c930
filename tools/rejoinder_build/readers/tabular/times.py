"""Reads times, and puts each conversation's messages in their order."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from email.utils import parsedate_to_datetime
from itertools import pairwise

from rejoinder.errors import InputError, needing
from rejoinder_build.readers.tabular.threads import ThreadedMessage

_DAY = 24 * 3600
_EPOCH = datetime(2000, 1, 1)  # for what a time leaves out
_UNIX_EPOCH = datetime(1970, 1, 1)
_EARLIEST, _LATEST = 1e9, 1e10  # the years 2001 and 2286
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE]\+\d+)?")
_CLOCK_ALONE = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?\s?(?:[ap]\.?m\.?)?", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)\b,?")
_EAST_ASIAN = re.compile(r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]")
_TWITTER = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}")
_BLANKS = ("", "nan", "nat", "null", "none")


def sort_by_time(threads: list[list[ThreadedMessage]]) -> list[list[float]]:
    """Returns each thread's times, or none for a thread whose dates are not certain.

    01/02 is read as the file's other dates show, and refused if the order could depend on it.
    """
    readings = _readings(each.time for thread in threads for each in thread)
    times = [[_times(thread, day_first) for thread in threads] for day_first in readings]
    orders = [*map(_orders, times)]
    if orders[0] != orders[-1]:
        if any(all(order == sorted(order) for order in reading) for reading in orders):
            return [[] for _ in threads]  # The rows are in order already.
        thread = next(t for t, a, b in zip(threads, *orders, strict=True) if a != b)
        raise InputError(
            f"{thread[0].turn.source}: cannot tell whether {thread[0].time!r} has the day or the "
            "month first, and this conversation's order depends on it; write dates as 2025-03-14"
        )
    for thread, order in zip(threads, orders[0], strict=True):
        thread[:] = [thread[place] for place in order]
    return [
        _dated(sorted(one)) if one == other else []
        for one, other in zip(times[0], times[-1], strict=True)
    ]


def dates_of(texts: Sequence[str]) -> list[float]:
    """For files whose order does not depend on them. Empty unless every one is certain."""
    distinct = dict.fromkeys(texts)
    try:
        first, *others = ({t: _read(t, way) for t in distinct} for way in _readings(distinct))
    except (ValueError, OverflowError, InputError):  # the last, without the build extra
        return []
    return _dated([first[text] for text in texts]) if others in ([], [first]) else []


def _readings(texts: Iterable[str]) -> list[bool]:
    """Whether the day comes first: both answers, where the dates allow both."""
    dates = [*filter(None, map(_YEAR_LAST.match, texts))]
    possible = [
        day_first
        for day_first, month in ((True, 2), (False, 1))
        if all(int(date[month]) <= 12 for date in dates)
    ]
    return (possible if dates else []) or [True]


def _dated(times: list[float]) -> list[float]:
    """A small number is a row's place, and a very large one counts parts of a second."""
    if not times or min(times) < _EARLIEST or max(times) == math.inf:
        return []
    return times if times[0] < _LATEST else _dated([time / 1000 for time in times])


def _orders(times: list[list[float]]) -> list[list[int]]:
    rising = sum((a < b) - (a > b) for each in times for a, b in pairwise(each))
    # In a file that starts with the newest, so do the messages of one minute.
    step = -1 if rising < 0 else 1
    return [sorted(range(len(each))[::step], key=each.__getitem__) for each in times]


def _times(thread: list[ThreadedMessage], day_first: bool) -> list[float]:
    """A message with no time stays beside the one above it."""
    read = [_seconds(message, day_first) for message in thread]
    last = next((seconds for seconds in read if seconds is not None), 0.0)
    times = []
    for message, seconds in zip(thread, read, strict=True):
        if seconds is not None and _CLOCK_ALONE.fullmatch(message.time):
            # With no date, 00:05 is soon after 23:55.
            seconds = last + (seconds - last + _DAY / 2) % _DAY - _DAY / 2
        times.append(last := last if seconds is None else seconds)
    return times


def _seconds(message: ThreadedMessage, day_first: bool) -> float | None:
    text = message.time
    if not message.turn.text or text.casefold() in _BLANKS:
        return None
    try:
        return _read(text, day_first)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{message.turn.source}: cannot read the time {message.time[:40]!r}; write times as "
            "2025-03-14 09:05, or rename the column if the rows are in order already"
        ) from error


def _read(text: str, day_first: bool) -> float:
    if _NUMBER.fullmatch(text):
        return float(text)
    if date := _YEAR_LAST.match(text):
        day, month = (date[1], date[2]) if day_first else (date[2], date[1])
        year = date[3] if len(date[3]) == 4 else f"20{date[3]}"
        text = f"{year}-{month:0>2}-{day:0>2}{text[date.end() :]}"
    elif date := _EAST_ASIAN.match(text):
        text = f"{date[1]}-{date[2]:0>2}-{date[3]:0>2} {text[date.end() :].strip()}".strip()
    moment = _parse(text.removesuffix(" UTC"))
    return moment.timestamp() if moment.tzinfo else (moment - _UNIX_EPOCH).total_seconds()


def _parse(text: str) -> datetime:
    """The standard library reads the commonest forms, and many times as quickly."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if _TWITTER.fullmatch(text):
            return parsedate_to_datetime(text)
    with needing("build"):
        from dateutil import parser

    # Names such as CET mean different things in different places. One file uses one.
    return parser.parse(text[:100], default=_EPOCH, tzinfos=lambda _, offset: offset or 0)
