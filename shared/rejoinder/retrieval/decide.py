"""Stage 5: give each match a confidence, and keep those that are worth offering."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from rejoinder.release.calibration import Calibration
from rejoinder.retrieval.call import Suggestion
from rejoinder.retrieval.plugins import Reranker
from rejoinder.retrieval.scan import Match


class Bounds(NamedTuple):
    threshold: float  # a reply below this confidence is not offered
    least: float  # of the best reply's confidence
    most: float


def decide(
    matches: Iterable[Match], calibration: Calibration, bounds: Bounds, count: int
) -> list[Suggestion]:
    suggestions: list[Suggestion] = []
    for record, score in islice(matches, count):
        least = 0.0 if suggestions else bounds.least
        confidence = min(max(round(calibration.confidence(score), 4), least), bounds.most)
        if confidence < bounds.threshold:
            break
        suggestions.append(Suggestion(record, score, confidence, record.text))
    return suggestions


def rerank(reranker: Reranker, found: list[Suggestion], texts: Sequence[str]) -> list[Suggestion]:
    if not (best := found[: reranker.depth]):
        return found
    scores = np.array([each.score for each in best], np.float32)
    scores = reranker.rescore(scores, texts, [each.record.text for each in best])
    return [best[place] for place in (-scores).argsort(stable=True)] + found[len(best) :]
