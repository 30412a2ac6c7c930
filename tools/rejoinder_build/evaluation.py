"""`rejoinder eval`: how a release does on a file, through the runtime that the edge uses."""

from collections.abc import Iterable, Sequence
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from rejoinder.cluster import quantise
from rejoinder.engine import Plan, Suggestion
from rejoinder.text import reply_id
from rejoinder.tracker import Turns
from rejoinder_build.corpus import Corpus, Source
from rejoinder_build.local import LocalEdge
from rejoinder_build.progress import track
from rejoinder_build.ranking_metrics import ranking_metrics
from rejoinder_build.readers import Columns, Group, is_ranking_file, read_corpus, read_groups

_RECALL_AT = (1, 10, 100)
_MISSES_SHOWN = 10


class Case(NamedTuple):
    turns: Turns
    expected: str | None  # None where the right answer is none
    source: Source
    expected_id: str | None = None
    is_conversation: bool = False


class Outcome(NamedTuple):
    case: Case
    best: Suggestion | None
    answered: bool
    right: bool
    rank: float  # of the expected reply, over the whole store


def evaluate(release: Path, file: Path, columns: Columns) -> dict[str, Any]:
    edge = LocalEdge(release)
    if is_ranking_file(file):
        return evaluate_groups(edge, read_groups(file))
    return evaluate_cases(edge, cases_of(read_corpus([file], columns)))


def evaluate_groups(edge: LocalEdge, groups: Sequence[Group]) -> dict[str, float]:
    def scores(group: Group) -> list[float]:
        newest_first = zip(cycle(("user", "assistant")), reversed(group.context))
        return edge.engine.rank(list(newest_first)[::-1], group.candidates)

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


def evaluate_cases(edge: LocalEdge, cases: Sequence[Case]) -> dict[str, Any]:
    outcomes = [_outcome(edge, case) for case in track(cases, "Answering")]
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


def _outcome(edge: LocalEdge, case: Case) -> Outcome:
    plan, found = edge.respond(case.turns, 1, min_confidence=0)
    wanted = reply_id(case.expected or "")
    ranked = chain((suggestion.match for suggestion in found), plan.answers or ())
    records = (match.record for match in islice(ranked, max(_RECALL_AT) if case.expected else 0))
    hits = (r.id in (wanted, case.expected_id) or reply_id(r.text) == wanted for r in records)
    place = next((place for place, hit in enumerate(hits, 1) if hit), None)
    rank = place or _rank_among_replies(edge, plan, case)
    answered = bool(found) and found[0].confidence >= edge.engine.manifest.threshold
    return Outcome(case, found[0] if found else None, answered, place == 1, rank)


def _rank_among_replies(edge: LocalEdge, plan: Plan, case: Case) -> float:
    """Where the true next turn would come, were it in the store. Most never are."""
    encoder = edge.engine.models.conversation
    if not (plan.queries and case.expected and case.is_conversation and encoder):
        return float("inf")
    own = plan.queries[0].cosines(quantise(encoder.reply(case.expected)[None]))
    return 1 + int((plan.queries[0].cosines(edge.whole_store.vectors) > own).sum())


def _share(flags: Iterable[bool]) -> float | None:
    flags = list(flags)
    return fmean(flags) if flags else None


def _describe(outcome: Outcome) -> dict[str, Any]:
    best = outcome.best
    return {
        "message": outcome.case.turns[-1][1],
        "expected": outcome.case.expected,
        "got": best.match.record.text if best and outcome.answered else None,
        "confidence": best.confidence if best else 0.0,
        "source": str(outcome.case.source),
    }
