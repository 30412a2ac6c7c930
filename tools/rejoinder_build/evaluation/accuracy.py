"""`rejoinder eval`: how a release does on a file, through the runtime that the edge uses."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Outcome, Request, Suggestion
from rejoinder.retrieval.rank import rank
from rejoinder.retrieval.tracker import Turns
from rejoinder.text.normalising import reply_id
from rejoinder.vectors import quantise
from rejoinder_build.corpus import Corpus, Source
from rejoinder_build.evaluation.ranking_metrics import ranking_metrics
from rejoinder_build.progress import track
from rejoinder_build.readers import Columns, Group, is_ranking_file, read_corpus, read_groups

_RECALL_AT = (1, 10, 100)
_MISSES_SHOWN = 10


class Case(NamedTuple):
    turns: Turns
    expected: str | None  # None where the right answer is none
    source: Source
    expected_id: str | None = None
    is_conversation: bool = False


class Result(NamedTuple):
    case: Case
    best: Suggestion | None
    answered: bool
    right: bool
    rank: float  # of the expected reply, over the whole store


def evaluate(release: Path, file: Path, columns: Columns) -> dict[str, Any]:
    edge = LocalRelease(release)
    if is_ranking_file(file):
        return evaluate_groups(edge, read_groups(file))
    return evaluate_cases(edge, cases_of(read_corpus([file], columns)))


def evaluate_groups(edge: LocalRelease, groups: Sequence[Group]) -> dict[str, float]:
    def scores(group: Group) -> list[float]:
        newest_first = zip(cycle(("user", "assistant")), reversed(group.context))
        return rank(edge.index, list(newest_first)[::-1], group.candidates)

    return ranking_metrics((scores(group), group.labels) for group in track(groups, "Ranking"))


def cases_of(corpus: Corpus) -> list[Case]:
    cases = [Case([("user", text)], None, source) for text, source in corpus.unanswered]
    for answer in corpus.answers:
        cases += [
            Case([("user", q)], answer.text, answer.source, answer.id) for q in answer.examples
        ]
    for conversation in corpus.conversations:
        turns = [(turn.role, turn.text) for turn in conversation.turns]
        for place in conversation.call_positions():
            _, text, source = conversation.turns[place]
            cases.append(Case(turns[:place], text, source, is_conversation=True))
    return cases


def evaluate_cases(edge: LocalRelease, cases: Sequence[Case]) -> dict[str, Any]:
    outcomes = [_result(edge, case) for case in track(cases, "Answering")]
    in_scope = [outcome for outcome in outcomes if outcome.case.expected is not None]
    out_of_scope = [outcome for outcome in outcomes if outcome.case.expected is None]
    misses = [o for o in in_scope if not (o.right and o.answered)]
    misses += [outcome for outcome in out_of_scope if outcome.answered]
    # A confident wrong answer does the most harm.
    misses.sort(key=lambda outcome: -outcome.best.confidence if outcome.best else 0)
    return {
        "in_scope": len(in_scope),
        "accuracy": _share(outcome.right for outcome in in_scope),
        "answered": _share(outcome.answered for outcome in in_scope),
        "accuracy_when_answered": _share(o.right for o in in_scope if o.answered),
        **{f"recall_at_{k}": _share(o.rank <= k for o in in_scope) for k in _RECALL_AT},
        "out_of_scope": len(out_of_scope),
        "refused": _share(not outcome.answered for outcome in out_of_scope),
        "worst_misses": [_describe(outcome) for outcome in misses[:_MISSES_SHOWN]],
    }


def _result(edge: LocalRelease, case: Case) -> Result:
    wanted = reply_id(case.expected or "")

    def place_in(outcome: Outcome) -> int | None:
        records = (each.record for each in outcome.suggestions if case.expected)
        hits = (r.id in (wanted, case.expected_id) or reply_id(r.text) == wanted for r in records)
        return next((place for place, hit in enumerate(hits, 1) if hit), None)

    outcome = edge.respond(Request(case.turns, 1, min_confidence=0))
    place = place_in(outcome)
    if case.expected and not place and outcome.context is None:
        place = place_in(edge.respond(Request(case.turns, max(_RECALL_AT), min_confidence=0)))
    best = next(iter(outcome.suggestions), None)
    answered = best is not None and best.confidence >= edge.index.manifest.threshold
    return Result(case, best, answered, place == 1, place or _rank_in_store(edge, outcome, case))


def _rank_in_store(edge: LocalRelease, outcome: Outcome, case: Case) -> float:
    """Where the true next turn would come, were it in the store. Most never are."""
    store = edge.index.conversations
    if not (outcome.context and case.expected and case.is_conversation and store):
        return float("inf")
    query = outcome.context.queries[0]
    own = query.cosines(quantise(store.encoder.reply(case.expected)[None]))
    return 1 + int((query.cosines(edge.whole_store.vectors) > own).sum())


def _share(flags: Iterable[bool]) -> float | None:
    flags = list(flags)
    return fmean(flags) if flags else None


def _describe(outcome: Result) -> dict[str, Any]:
    best = outcome.best
    return {
        "message": outcome.case.turns[-1][1],
        "expected": outcome.case.expected,
        "got": best.record.text if best and outcome.answered else None,
        "confidence": best.confidence if best else 0.0,
        "source": str(outcome.case.source),
    }
