"""Reads times, and puts each conversation's messages in their order."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from email.utils import parsedate_to_datetime
from itertools import chain, pairwise

from rejoinder.errors import InputError, needing
from rejoinder_build.readers.errors import quoted
from rejoinder_build.readers.tabular.threads import ThreadedMessage

_DAY = 24 * 3600
_MONTHS = 12
_DEFAULT_DATE = datetime(2000, 1, 1)  # It fills in what a time leaves out.
_UNIX_EPOCH = datetime(1970, 1, 1)
# The range of numbers that are taken for seconds since 1970.
_EARLIEST = 1e9  # the year 2001
_LATEST = 1e10  # the year 2286
_LONGEST_TIME = 100  # characters
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE]\+\d+)?")
_CLOCK_ALONE = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?\s?(?:[ap]\.?m\.?)?", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)\b,?")
_EAST_ASIAN = re.compile(r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]")
_TWITTER = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}")
_BLANKS = ("", "nan", "nat", "null", "none")


def sort_by_time(threads: list[list[ThreadedMessage]]) -> list[list[float]]:
    """Sorts each thread in place. Returns its times, or an empty list if they are not certain.

    A date such as 01/02/2025 is read as the file's other dates show. If they do not, the file is
    refused only where the order depends on it, and the rows are not in order already.
    """
    stamps = [message.time for message in chain.from_iterable(threads)]
    readings = []
    for day_first in _day_first_options(stamps):
        readings.append([_times(thread, day_first) for thread in threads])
    orders = [_orders(reading) for reading in readings]
    if orders[0] != orders[-1]:
        if not any(map(_changes_nothing, orders)):
            _refuse_ambiguous_order(threads, orders[0], orders[-1])
        return [[] for _ in threads]

    for thread, order in zip(threads, orders[0], strict=True):
        thread[:] = [thread[position] for position in order]
    certain = []
    for times, other_times in zip(readings[0], readings[-1], strict=True):
        certain.append(_as_epoch_seconds(sorted(times)) if times == other_times else [])
    return certain


def dates_of(texts: Sequence[str]) -> list[float]:
    """The texts in seconds since 1970, or an empty list unless every one of them is certain."""
    distinct = dict.fromkeys(texts)
    readings = []
    try:
        for day_first in _day_first_options(distinct):
            readings.append({text: _read(text, day_first) for text in distinct})
    except (ValueError, OverflowError, InputError):  # InputError: the build extra is missing.
        return []
    if len(readings) > 1 and readings[0] != readings[1]:
        return []
    return _as_epoch_seconds([readings[0][text] for text in texts])


def _changes_nothing(orders: list[list[int]]) -> bool:
    return all(order == sorted(order) for order in orders)


def _refuse_ambiguous_order(
    threads: list[list[ThreadedMessage]], orders: list[list[int]], other_orders: list[list[int]]
) -> None:
    for thread, order, other_order in zip(threads, orders, other_orders, strict=True):
        if order != other_order:
            first = thread[0]
            raise InputError(
                f"{first.turn.source}: cannot tell whether {first.time!r} has the day or the month "
                "first, and this conversation's order depends on it; write dates as 2025-03-14"
            )


def _day_first_options(texts: Iterable[str]) -> list[bool]:
    """Whether the day comes before the month. It gives both answers if the dates allow both."""
    dates = [date for date in map(_YEAR_LAST.match, texts) if date]
    month_may_be_first = bool(dates) and all(int(date[1]) <= _MONTHS for date in dates)
    if not month_may_be_first:
        return [True]
    month_may_be_second = all(int(date[2]) <= _MONTHS for date in dates)
    return [True, False] if month_may_be_second else [False]


def _as_epoch_seconds(times: list[float]) -> list[float]:
    """Small numbers only order the rows, and give no dates. Large ones count parts of a second."""
    if not times or min(times) < _EARLIEST or max(times) == math.inf:
        return []
    if times[0] < _LATEST:
        return times
    return _as_epoch_seconds([time / 1000 for time in times])


def _orders(times: list[list[float]]) -> list[list[int]]:
    """The positions of each thread's messages, from the oldest to the newest."""
    # If the file has the newest first, then so it has among messages of the same minute.
    is_newest_first = _mostly_fall(times)
    orders = []
    for thread_times in times:
        positions = list(range(len(thread_times)))
        if is_newest_first:
            positions.reverse()
        orders.append(sorted(positions, key=thread_times.__getitem__))
    return orders


def _mostly_fall(times: list[list[float]]) -> bool:
    rises = 0
    falls = 0
    for thread_times in times:
        for above, below in pairwise(thread_times):
            if above < below:
                rises += 1
            elif above > below:
                falls += 1
    return falls > rises


def _times(thread: list[ThreadedMessage], day_first: bool) -> list[float]:
    """Each message's time. One that has none gets that of the message above it."""
    read = [_seconds(message, day_first) for message in thread]
    last = next((seconds for seconds in read if seconds is not None), 0.0)
    times = []
    for message, seconds in zip(thread, read, strict=True):
        if seconds is not None and _CLOCK_ALONE.fullmatch(message.time):
            # A time with no date is taken to be within half a day, so that 00:05 follows 23:55.
            last = last + (seconds - last + _DAY / 2) % _DAY - _DAY / 2
        elif seconds is not None:
            last = seconds
        times.append(last)
    return times


def _seconds(message: ThreadedMessage, day_first: bool) -> float | None:
    text = message.time
    if not message.turn.text or text.casefold() in _BLANKS:
        return None
    try:
        return _read(text, day_first)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{message.turn.source}: cannot read the time {quoted(message.time)}; write times as "
            "2025-03-14 09:05, or rename the column if the rows are in order already"
        ) from error


def _read(text: str, day_first: bool) -> float:
    if _NUMBER.fullmatch(text):
        return float(text)
    if date := _YEAR_LAST.match(text):
        day = date[1] if day_first else date[2]
        month = date[2] if day_first else date[1]
        year = date[3] if len(date[3]) == 4 else f"20{date[3]}"
        text = f"{year}-{month:0>2}-{day:0>2}{text[date.end() :]}"
    elif date := _EAST_ASIAN.match(text):
        text = f"{date[1]}-{date[2]:0>2}-{date[3]:0>2} {text[date.end() :].strip()}".strip()
    moment = _parse(text.removesuffix(" UTC"))
    return moment.timestamp() if moment.tzinfo else (moment - _UNIX_EPOCH).total_seconds()


def _parse(text: str) -> datetime:
    """Tries the standard library first, which reads the commonest forms many times as quickly."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if _TWITTER.fullmatch(text):
            return parsedate_to_datetime(text)
    with needing("build"):
        from dateutil import parser

    # A zone's name such as CET is ignored. Such names are ambiguous, and one file uses only one.
    return parser.parse(
        text[:_LONGEST_TIME], default=_DEFAULT_DATE, tzinfos=lambda _, offset: offset or 0
    )
