"""The best replies among some clusters, with no two of them alike."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import groupby, repeat
from operator import itemgetter
from typing import NamedTuple, cast

import numkong
import numpy as np

from rejoinder.cluster import UNIT, Cluster, Query, Record
from rejoinder.packing import Floats, Int8s
from rejoinder.text import normalise, words

_FIRST_BAND = 0.05
_LOWEST = -2.0


class Likeness(NamedTuple):
    """From where on two replies count as one reply, spelt twice."""

    cosine: float
    shared_words: float


# An approved answer's vector stands for its questions, and one word can be all that matters in it.
BETWEEN_ANSWERS = Likeness(cosine=np.inf, shared_words=1.0)
BETWEEN_REPLIES = Likeness(cosine=0.92, shared_words=0.7)


class Scored(NamedTuple):
    cluster: Cluster
    cosines: Floats


class Match(NamedTuple):
    record: Record
    cosine: float


def score(cluster: Cluster, queries: Sequence[Query]) -> Scored:
    """Each row takes its cosine from the query that suits it best."""
    return Scored(cluster, reduce(np.maximum, map(cluster.cosines, queries)))


def best_matches(
    scored: Sequence[Scored], edit: Callable[[Record], Record | None], likeness: Likeness
) -> Iterator[Match]:
    """Distinct replies, best first, found only as they are asked for. `edit` rewords or drops."""
    seen: set[bytes] = set()
    wordings: list[set[str]] = []
    vectors: list[Int8s] = []
    closest = likeness.cosine * UNIT**2
    for negated, line, vector in _descending(scored):
        if line in seen:
            continue
        seen.add(line)
        if any(cast(float, numkong.dot(vector, other)) >= closest for other in vectors):
            continue
        record = edit(Record.from_line(line))
        if record is None:
            continue
        wording = set(words(normalise(record.text))) or {record.text}
        if any(len(wording & w) >= likeness.shared_words * len(wording | w) for w in wordings):
            continue
        yield Match(record, -negated)
        wordings.append(wording)
        vectors.append(vector)


def _descending(scored: Sequence[Scored]) -> Iterator[tuple[float, bytes, Int8s]]:
    """Every row, as its negated cosine, its line and its vector.

    Ties go by line, so that the order does not depend on which cluster a row came from. Rows are
    taken in ever wider bands of cosines: comparing with a floor is far quicker than sorting.
    """
    parts = [part for part in scored if len(part.cosines)]
    floor = max((cosines.item(cosines.argmax()) for _, cosines in parts), default=_LOWEST)
    ceiling, width = None, _FIRST_BAND
    while floor > _LOWEST:
        floor -= width
        band: list[tuple[float, int, int]] = []
        for number, (_, cosines) in enumerate(parts):
            inside = (
                cosines > floor if ceiling is None else (cosines > floor) & (cosines <= ceiling)
            )
            rows = inside.nonzero()[0]
            band += zip((-cosines[rows]).tolist(), repeat(number), rows.tolist())
        band.sort()
        for negated, tied in groupby(band, itemgetter(0)):
            places = {parts[n].cluster.line(row): (parts[n].cluster, row) for _, n, row in tied}
            for line in sorted(places):
                cluster, row = places[line]
                yield negated, line, cluster.vectors[row]
        ceiling, width = floor, width * 1.5
