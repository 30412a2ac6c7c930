"""The best replies among some clusters, with no two of them alike."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from rejoinder.cluster import UNIT, Cluster, Query, Record, Rows
from rejoinder.packing import Floats, Int8s
from rejoinder.text import normalise, words

_FIRST_BAND = 0.08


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
    chosen: list[Int8s] = []
    for band in _bands([part for part in scored if len(part.cosines)]):
        for vector in chosen:
            band.drop_like(vector, likeness.cosine)
        for line, vector, cosine in band:
            record = None if line in seen else edit(Record.from_line(line))
            seen.add(line)
            if record is None:
                continue
            wording = set(words(normalise(record.text))) or {record.text}
            if any(len(wording & w) >= likeness.shared_words * len(wording | w) for w in wordings):
                continue
            yield Match(record, cosine)
            wordings.append(wording)
            chosen.append(vector)
            band.drop_like(vector, likeness.cosine)


def _bands(scored: Sequence[Scored]) -> Iterator["_Band"]:
    """Ever wider, lower ranges of cosines. Comparing with a floor is far quicker than sorting."""
    if not scored:
        return
    ceiling, width = np.inf, _FIRST_BAND
    floor = max(part.cosines.item(part.cosines.argmax()) for part in scored)
    while floor > -2:
        floor -= width
        yield _Band(scored, floor, ceiling)
        ceiling, width = floor, width * 2


class _Band:
    def __init__(self, scored: Sequence[Scored], floor: float, ceiling: float) -> None:
        self._parts = [
            (part.cluster, rows, part.cosines[rows])
            for part in scored
            if len(rows := ((part.cosines > floor) & (part.cosines <= ceiling)).nonzero()[0])
        ]
        self._cosines = np.concatenate([cosines for *_, cosines in self._parts] or [np.empty(0)])
        self._vectors: Rows | None = None

    def __iter__(self) -> Iterator[tuple[bytes, Int8s, float]]:
        cosines = self._cosines
        while len(cosines) and (best := cosines.item(cosines.argmax())) > -np.inf:
            tied = (cosines == best).nonzero()[0]
            cosines[tied] = -np.inf
            # Ties go by text, so that the answer does not depend on which cluster a row came from.
            for line, vector in sorted(dict(map(self._row, tied.tolist())).items()):
                yield line, vector, best

    def drop_like(self, vector: Int8s, cosine: float) -> None:
        if not self._parts or cosine > 1:
            return
        if self._vectors is None:
            self._vectors = Rows(np.concatenate([c.vectors[rows] for c, rows, _ in self._parts]))
        self._cosines[self._vectors.cosines(Query(vector[None], UNIT**-2)) >= cosine] = -np.inf

    def _row(self, place: int) -> tuple[bytes, Int8s]:
        for cluster, rows, _ in self._parts:
            if place < len(rows):
                return cluster.line(rows.item(place)), cluster.vectors[rows.item(place)]
            place -= len(rows)
        raise IndexError(place)
