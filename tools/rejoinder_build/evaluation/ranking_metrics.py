"""The metrics of the 1-in-10 response selection benchmarks."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from rejoinder.errors import InputError


def ranking_metrics(groups: Iterable[tuple[Sequence[float], Sequence[bool]]]) -> dict[str, float]:
    """Means over groups of scores and labels. Those with no right answer are dropped."""
    rows = [group_metrics(scores, labels) for scores, labels in groups if any(labels)]
    if not rows:
        raise InputError("no group has a right answer")
    return {"groups": len(rows)} | {name: fmean(row[name] for row in rows) for name in rows[0]}


def group_metrics(scores: Sequence[float], labels: Sequence[bool]) -> dict[str, float]:
    pairs = list(zip(scores, labels, strict=True))
    # Among equal scores the wrong candidates go first: a tie is a miss.
    ranked = sorted(pairs, key=lambda pair: (-pair[0], pair[1]))
    ranks = [rank for rank, (_, right) in enumerate(ranked, 1) if right]
    first_right = next(score for score, right in pairs if right)
    first_wrong = next((score for score, right in pairs if not right), float("-inf"))
    return {
        **{f"r10_at_{k}": sum(rank <= k for rank in ranks) / len(ranks) for k in (1, 2, 5)},
        "r2_at_1": first_right > first_wrong,
        "map": fmean(found / rank for found, rank in enumerate(ranks, 1)),
        "mrr": 1 / ranks[0],
        "p_at_1": ranks[0] == 1,
    }
