"""The metrics of the 1-in-10 response selection benchmarks."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from rejoinder.errors import InputError

_RECALL_AT = (1, 2, 5)


def ranking_metrics(groups: Iterable[tuple[Sequence[float], Sequence[bool]]]) -> dict[str, float]:
    """Means over groups of scores and labels. Those with no right answer are dropped."""
    rows = [group_metrics(scores, labels) for scores, labels in groups if any(labels)]
    if not rows:
        raise InputError("no group has a right answer")
    means: dict[str, float] = {"groups": len(rows)}
    for name in rows[0]:
        means[name] = fmean(row[name] for row in rows)
    return means


def group_metrics(scores: Sequence[float], labels: Sequence[bool]) -> dict[str, float]:
    """The metrics of one group, which has at least one right candidate."""
    candidates = list(zip(scores, labels, strict=True))
    ranked = sorted(candidates, key=_best_first)
    right_ranks = [rank for rank, (_, is_right) in enumerate(ranked, 1) if is_right]
    metrics = {}
    for depth in _RECALL_AT:
        metrics[f"r10_at_{depth}"] = fmean(rank <= depth for rank in right_ranks)
    # The 1-in-2 task sets the file's first right candidate against its first wrong one.
    first_right = next(score for score, is_right in candidates if is_right)
    first_wrong = next((score for score, is_right in candidates if not is_right), float("-inf"))
    return metrics | {
        "r2_at_1": first_right > first_wrong,
        "map": fmean(found / rank for found, rank in enumerate(right_ranks, 1)),
        "mrr": 1 / right_ranks[0],
        "p_at_1": right_ranks[0] == 1,
    }


def _best_first(candidate: tuple[float, bool]) -> tuple[float, bool]:
    """Among equal scores the wrong candidates go first, so that a tie is a miss."""
    score, is_right = candidate
    return -score, is_right
