"""The best replies among some clusters, with no two of them alike."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from heapq import heapify, heapreplace
from typing import NamedTuple, cast

import numkong
import numpy as np

from rejoinder.cluster import UNIT, Cluster, Kinds, Query, Record, Rows
from rejoinder.packing import Floats, Int8s
from rejoinder.text import normalise, words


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
    """Distinct replies, best first, found only as they are asked for. `edit` rewords or drops.

    This uses up `scored`: a row that has been dealt with has its cosine struck out. Ties go by
    line, which is also how a build orders rows, so it does not matter which cluster holds a reply.
    """
    peaks = [_peak(scored, number) for number, part in enumerate(scored) if len(part.cosines)]
    heapify(peaks)
    alike_from = likeness.cosine * UNIT**2
    vectors: list[Int8s] = []
    wordings: list[set[str]] = []
    while peaks and peaks[0][0] < np.inf:
        minus_cosine, line, number, row = peaks[0]
        cluster, cosines = scored[number]
        vector = cluster.vectors[row]
        alike = any(cast(float, numkong.dot(vector, other)) >= alike_from for other in vectors)
        if record := None if alike else edit(Record.from_line(line)):
            wording = set(words(normalise(record.text))) or {record.text}
            if all(len(wording & w) < likeness.shared_words * len(wording | w) for w in wordings):
                yield Match(record, -minus_cosine)
                vectors.append(vector)
                wordings.append(wording)
        if alike or record:
            np.putmask(cosines, cluster.kinds == cluster.kinds[row], -np.inf)
        else:  # a removed reply's paraphrases are still on offer
            cosines[row] = -np.inf
        heapreplace(peaks, _peak(scored, number))


def _peak(scored: Sequence[Scored], number: int) -> tuple[float, bytes, int, int]:
    cluster, cosines = scored[number]
    row = int(cosines.argmax())
    return -cosines.item(row), cluster.line(row), number, row


def kinds_of(vectors: Int8s) -> Kinds:
    """In turn, each row that has no kind yet starts one, with the others that are like it."""
    rows, kinds = Rows(vectors), np.zeros(len(vectors), np.uint32)
    free, count = np.ones(len(vectors), np.bool_), 0
    for row in range(len(vectors)):
        if free[row]:
            alike = free & (rows.dots(vectors[row, None]) >= BETWEEN_REPLIES.cosine * UNIT**2)
            alike[row] = True
            kinds[alike], free[alike] = count, False
            count += 1
    return kinds
