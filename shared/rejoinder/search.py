"""The best replies among some clusters, with no two of them alike."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from rejoinder.cluster import UNIT, Cluster, Query, Record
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

    This uses up `scored`: a row that has been dealt with has its cosine struck out.
    """
    parts = [part for part in scored if len(part.cosines)]
    seen: set[bytes] = set()
    wordings: list[set[str]] = []
    while (best := _take_best(parts)) is not None:
        cosine, line, vector = best
        record = None if line in seen else edit(Record.from_line(line))
        seen.add(line)
        if record is None:
            continue
        wording = set(words(normalise(record.text))) or {record.text}
        if any(len(wording & w) >= likeness.shared_words * len(wording | w) for w in wordings):
            continue
        yield Match(record, cosine)
        wordings.append(wording)
        # A store can hold thousands of paraphrases, and one more scan strikes them all out.
        for cluster, cosines in parts if likeness.cosine < 1 else ():
            alike = cluster.dots(vector[None]) >= round(likeness.cosine * UNIT**2)
            np.putmask(cosines, alike, -np.inf)


def _take_best(parts: Sequence[Scored]) -> tuple[float, bytes, Int8s] | None:
    """Ties go by line, so that the order does not depend on which cluster a row came from."""
    peaks = [cosines.item(cosines.argmax()) for _, cosines in parts]
    best = max(peaks, default=-np.inf)
    if best == -np.inf:
        return None
    line, number, row = min(
        (part.cluster.line(row), number, row)
        for number, part in enumerate(parts)
        if peaks[number] == best
        for row in (part.cosines == best).nonzero()[0].tolist()
    )
    parts[number].cosines[row] = -np.inf
    return best, line, parts[number].cluster.vectors[row]
