"""`rejoinder eval`: how a release does on a file, through the pipeline that an edge runs."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Outcome, Suggestion
from rejoinder.retrieval.rank import rank
from rejoinder.text.messages import Role, Turn
from rejoinder.vectors import quantise
from rejoinder_build.evaluation.cases import Case, MeaningMatch, cases_of, match_by_meaning
from rejoinder_build.evaluation.ranking_metrics import ranking_metrics
from rejoinder_build.evaluation.typing_saved import shares_saved, typed_out
from rejoinder_build.progress import track
from rejoinder_build.readers import Columns, Group, is_ranking_file, read_corpus, read_groups
from rejoinder_build.replies.sameness import Judge

_RECALL_AT = (1, 10, 100)
_CONFIDENCES = (0.3, 0.5, 0.7, 0.8, 0.9)
_MISSES_SHOWN = 10
_MOST_TYPED_TURNS = 2000  # Typing one turn again takes about ten calls, so a large file is sampled.
_SPEAKERS: tuple[Role, ...] = "user", "assistant"


class CaseResult(NamedTuple):
    case: Case
    offered: Sequence[Suggestion]  # under default settings
    best: Suggestion | None  # with the threshold off
    rank: float  # of the expected reply, over the whole store
    match: MeaningMatch

    @property
    def is_best_right(self) -> bool:
        return self.best is not None and self.case.place_in([self.best]) == 1

    @property
    def confidence(self) -> float:
        return self.best.confidence if self.best else 0.0


def evaluate(release: Path, file: Path, columns: Columns) -> dict[str, Any]:
    local = LocalRelease(release)
    if is_ranking_file(file):
        return evaluate_groups(local, read_groups(file))
    return evaluate_cases(local, cases_of(read_corpus([file], columns)))


def evaluate_groups(release: LocalRelease, groups: Sequence[Group]) -> dict[str, float]:
    return ranking_metrics(
        (candidate_scores(release, group), group.labels) for group in track(groups, "Ranking")
    )


def candidate_scores(release: LocalRelease, group: Group) -> list[float]:
    # A benchmark names no roles. The last turn is the user's, and those before it alternate.
    roles = cycle(_SPEAKERS)
    turns = [Turn(next(roles), text) for text in reversed(group.context)]
    turns.reverse()
    return rank(release.index, turns, group.candidates)


def evaluate_cases(release: LocalRelease, cases: Sequence[Case]) -> dict[str, Any]:
    """The figures that `rejoinder eval` prints. A case is in scope if it expects a reply."""
    judge = Judge(release.index)
    results = [_result(release, judge, case) for case in track(cases, "Answering")]
    in_scope = [result for result in results if result.case.expected is not None]
    out_of_scope = [result for result in results if result.case.expected is None]
    return {
        **_typing_saved(release, judge, cases),
        **_in_scope_figures(in_scope),
        "out_of_scope": len(out_of_scope),
        "refused": _share(not result.offered for result in out_of_scope),
        "by_confidence": [_at_confidence(results, level) for level in _CONFIDENCES],
        "worst_misses": _worst_misses(in_scope, out_of_scope),
    }


def _in_scope_figures(results: Sequence[CaseResult]) -> dict[str, float | None]:
    places = [result.case.place_in(result.offered) for result in results]
    answered = [result for result in results if result.offered]
    coverage = len(answered) / len(results) if results else None
    with_values = [result for result in results if result.match.states_a_value]
    without_values = [result for result in results if not result.match.states_a_value]
    figures: dict[str, float | None] = {
        "in_scope": len(results),
        "first": _share(place == 1 for place in places),
        "top3": _share(place is not None for place in places),
        **_by_meaning(results, "same_meaning"),
        "with_values": len(with_values),
        **_by_meaning(with_values, "with_values"),
        **_by_meaning(without_values, "without_values"),
        "coverage": coverage,
        "accuracy": _share(result.is_best_right for result in results),
        "answered": coverage,
        "accuracy_when_answered": _share(result.is_best_right for result in answered),
    }
    for depth in _RECALL_AT:
        figures[f"recall_at_{depth}"] = _share(result.rank <= depth for result in results)
    return figures


def _worst_misses(
    in_scope: Sequence[CaseResult], out_of_scope: Sequence[CaseResult]
) -> list[dict[str, Any]]:
    misses = [result for result in in_scope if result.match.place != 1]
    misses += [result for result in out_of_scope if result.offered]
    # A confident wrong answer does the most harm.
    misses.sort(key=lambda result: result.confidence, reverse=True)
    return [_describe(result) for result in misses[:_MISSES_SHOWN]]


def _typing_saved(
    release: LocalRelease, judge: Judge, cases: Sequence[Case]
) -> dict[str, float | None]:
    logged = [case for case in cases if case.conversation is not None]
    step = 1 + len(logged) // _MOST_TYPED_TURNS
    sentences = []
    for case in track(logged[::step], "Typing"):
        sentences += typed_out(release, judge, case.request, case.expected or "")
    return shares_saved(sentences)


def _by_meaning(results: Sequence[CaseResult], name: str) -> dict[str, float | None]:
    places = [result.match.place for result in results]
    return {
        f"{name}_first": _share(place == 1 for place in places),
        f"{name}_top3": _share(place is not None for place in places),
    }


def _at_confidence(results: Sequence[CaseResult], level: float) -> dict[str, float | None]:
    """How often, and how rightly, an app would send the first suggestion from this level up."""
    sent = [
        result for result in results if result.offered and result.offered[0].confidence >= level
    ]
    return {
        "min_confidence": level,
        "coverage": len(sent) / len(results) if results else None,
        "accuracy": _share(result.match.place == 1 for result in sent),
    }


def _result(release: LocalRelease, judge: Judge, case: Case) -> CaseResult:
    """Asks once as an app would, and once with no threshold, to rank the expected reply."""
    offered = release.respond(case.request).suggestions
    is_missed_answer = case.expected and case.conversation is None and not case.place_in(offered)
    top_k = max(_RECALL_AT) if is_missed_answer else case.request.top_k
    outcome = release.respond(case.request._replace(top_k=top_k, min_confidence=0))
    best = outcome.suggestions[0] if outcome.suggestions else None
    position = case.place_in(outcome.suggestions) or _rank_in_store(release, outcome, case)
    return CaseResult(case, offered, best, position, match_by_meaning(judge, case, offered))


def _rank_in_store(release: LocalRelease, outcome: Outcome, case: Case) -> float:
    """The rank that the agent's turn would have if it were in the store, as most are not."""
    store = release.index.conversations
    if not (outcome.context and case.expected and case.conversation is not None and store):
        return float("inf")
    query = outcome.context.queries[0]
    expected_vectors = quantise(store.encoder.reply(case.expected)[None])
    expected_score = query.cosines(expected_vectors)
    scores = query.cosines(release.whole_store.vectors) + release.whole_store.priors
    return 1 + int(np.count_nonzero(scores > expected_score))


def _share(flags: Iterable[bool]) -> float | None:
    flags = list(flags)
    return fmean(flags) if flags else None


def _describe(result: CaseResult) -> dict[str, Any]:
    return {
        "message": result.case.message,
        "expected": result.case.expected,
        "got": result.offered[0].reply.text if result.offered else None,
        "confidence": result.confidence,
        "source": str(result.case.source),
    }
