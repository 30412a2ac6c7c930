"""The best replies among some clusters, with no two of them alike."""

from collections.abc import Callable, Sequence
from ctypes import addressof
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rejoinder.kernels import (
    MAX_ESTIMATE_WIDTH,
    HitLayout,
    quick,
    require_width,
    writable,
)
from rejoinder.release.cluster import Cluster, StoredReply
from rejoinder.text.normalising import normalise, words
from rejoinder.vectors import Floats, Query


class Likeness(NamedTuple):
    """Two replies are paraphrases if they reach either of these."""

    cosine: float
    shared_words: float


# An approved answer's vector stands for its questions, and one word can be all that matters in it.
BETWEEN_ANSWERS = Likeness(cosine=np.inf, shared_words=1.0)

_SHORT_LINE = 1024
_MOST_DROPPED = 1000  # it bounds a call's time
_NO_SCORES = np.empty(0, np.float32)


class Match(NamedTuple):
    reply: StoredReply
    cosine: float
    is_barred: bool = False


class Scan:
    """Each row takes its cosine from the query that suits it best.

    With `estimate`, only the rows whose sketches give them a chance are scored in full, at a small
    risk of passing over the best: kernels/search.c says how. `scores` are then mostly ceilings.
    """

    def __init__(
        self, clusters: Sequence[Cluster], queries: Sequence[Query], estimate: bool = False
    ) -> None:
        self._clusters = filled = [cluster for cluster in clusters if cluster.rows]
        self._layouts = b"".join([cluster.layout for cluster in filled])
        self._query = None
        if estimate and len(queries) == 1 and _can_estimate(queries[0]):
            for width in {cluster.width for cluster in filled}:
                require_width(width, queries[0].vector)
            self._query = queries[0].vector.tobytes()
            self.scores = np.empty(sum([cluster.rows for cluster in filled]), np.float32)
            quick.estimate(self._layouts, len(filled), self._query, writable(self.scores))
        else:
            parts = [_scores(cluster, queries) for cluster in filled]
            self.scores = parts[0] if len(parts) == 1 else np.concatenate([_NO_SCORES, *parts])

    def keep_only(self, rows: Callable[[Cluster], NDArray[np.bool_]]) -> None:
        if self._clusters:
            is_kept = np.concatenate([rows(cluster) for cluster in self._clusters])
            self.scores[~is_kept] = -np.inf

    def top(self) -> float:
        return float(self.scores.max(initial=-1))

    def cosine_of(self, id: str) -> float:
        [match] = self.best(1, lambda reply: reply if reply.id == id else None, patience=np.inf)
        return match.cosine

    def best(
        self,
        count: int,
        edit: Callable[[StoredReply], StoredReply | None] = lambda reply: reply,
        bars: Callable[[StoredReply], bool] = lambda _: False,
        likeness: Likeness = BETWEEN_ANSWERS,
        patience: float = _MOST_DROPPED,
    ) -> list[Match]:
        """The best `count` distinct replies, and any barred ones that come before them.

        `edit` rewords a reply or drops it. `patience` is how many may be dropped or barred.
        This uses the search up, since each row that has been dealt with has its score masked.
        """
        hit = HitLayout()
        # As numbers, which ctypes passes most quickly.
        hit_address = addressof(hit)
        scores = addressof(writable(self.scores))
        matches: list[Match] = []
        wordings: list[set[str]] = []  # of the replies that are offered
        offered = b""  # and their hits
        while self._clusters and quick.find_next(
            self._layouts,
            len(self._clusters),
            self._query,
            scores,
            offered,
            len(wordings),
            likeness.cosine,
            hit_address,
        ):
            line = self._clusters[hit.cluster].line(hit.row)
            stored, wording = _read_often(line) if len(line) <= _SHORT_LINE else _read(line)
            reply = edit(stored)
            if reply is None:
                patience -= 1
            elif bars(reply):
                patience -= 1
                matches.append(Match(reply, hit.cosine, is_barred=True))
            else:
                own = set((wording if reply is stored else _wording(reply)).split(" "))
                if not _repeats(own, wordings, likeness.shared_words):
                    matches.append(Match(reply, hit.cosine))
                    offered += bytes(hit)
                    wordings.append(own)
            if len(wordings) >= count or not patience:
                break
            # A logged reply that was dropped may have a paraphrase that is true here.
            with_paraphrases = reply is not None or likeness is BETWEEN_ANSWERS
            quick.mask(self._layouts, hit_address, with_paraphrases, scores)
        return matches


def _scores(cluster: Cluster, queries: Sequence[Query]) -> Floats:
    cosines: Floats = reduce(np.maximum, [query.cosines(cluster.vectors) for query in queries])
    return cosines + cluster.priors if cluster.has_priors else cosines


def _can_estimate(query: Query) -> bool:
    return query.vector.ndim == 1 and len(query.vector) <= MAX_ESTIMATE_WIDTH


def _wording(reply: StoredReply) -> str:
    """Its words as one string, which takes a tenth of the memory that a set of them would."""
    return " ".join(words(normalise(reply.text))) or reply.text


def _repeats(new: set[str], wordings: list[set[str]], share: float) -> bool:
    for old in wordings:
        shared = len(new & old)
        if shared >= share * (len(new) + len(old) - shared):
            return True
    return False


def _read(line: bytes) -> tuple[StoredReply, str]:
    reply = StoredReply.from_line(line)
    return reply, _wording(reply)


# The same few replies come up again and again.
_read_often = lru_cache(maxsize=1024)(_read)
