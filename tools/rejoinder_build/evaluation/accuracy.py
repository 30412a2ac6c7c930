"""`rejoinder eval`: how a release does on a file, through the pipeline that an edge runs."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Outcome, Request, Suggestion
from rejoinder.retrieval.rank import rank
from rejoinder.text.messages import Role, Turn
from rejoinder.text.normalising import reply_id
from rejoinder.text.spans import words_of
from rejoinder.vectors import quantise
from rejoinder_build.corpus import Conversation, Corpus, FileLine
from rejoinder_build.evaluation.ranking_metrics import ranking_metrics
from rejoinder_build.evaluation.typing_saved import shares_saved, typed_out
from rejoinder_build.progress import track
from rejoinder_build.readers import Columns, Group, is_ranking_file, read_corpus, read_groups
from rejoinder_build.replies.sameness import Judge

_RECALL_AT = (1, 10, 100)
_CONFIDENCES = (0.3, 0.5, 0.7, 0.8, 0.9)
_MISSES_SHOWN = 10
_MOST_TYPED_TURNS = 2000  # each takes about ten calls
_SPEAKERS: tuple[Role, ...] = "user", "assistant"


class Case(NamedTuple):
    request: Request
    expected: str | None  # None where the right answer is none
    source: FileLine
    expected_id: str | None = None
    conversation: int | None = None  # its number in the file, for a call from the logs

    def place_in(self, suggestions: Sequence[Suggestion]) -> int | None:
        """Of the expected reply, from 1. Letter case and punctuation make no difference."""
        if self.expected is None:
            return None
        ids, words = (reply_id(self.expected), self.expected_id), words_of(self.expected)
        for place, suggestion in enumerate(suggestions, 1):
            reply = suggestion.reply
            if (
                (reply.id in ids and not suggestion.later_ids)
                or reply.text == self.expected
                or words_of(reply.text) == words != ()
            ):
                return place
        return None


class Meant(NamedTuple):
    place: int | None  # of the first suggestion that means the same as the expected reply, from 1
    states_a_value: bool = False  # the expected reply does


class CaseResult(NamedTuple):
    case: Case
    offered: Sequence[Suggestion]  # under default settings
    best: Suggestion | None  # with the threshold off
    rank: float  # of the expected reply, over the whole store
    meant: Meant

    @property
    def right(self) -> bool:
        return self.best is not None and self.case.place_in([self.best]) == 1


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
    newest_first = map(Turn, cycle(_SPEAKERS), reversed(group.context))
    return rank(release.index, list(newest_first)[::-1], group.candidates)


def cases_of(corpus: Corpus) -> list[Case]:
    cases = [
        Case(Request([Turn("user", text)]), None, source) for text, source in corpus.unanswered
    ]
    for answer in corpus.answers:
        requests = (
            Request([Turn("user", text)], filter=answer.metadata) for text in answer.examples
        )
        cases += [Case(request, answer.text, answer.source, answer.id) for request in requests]
    for number, conversation in enumerate(corpus.conversations):
        for place in conversation.call_positions():
            request = request_before(conversation, place)
            if any(turn.role != "tool" for turn in request.turns):
                cases.append(Case(request, *conversation.turns[place][1:3], conversation=number))
    return cases


def request_before(conversation: Conversation, place: int) -> Request:
    turns = [turn.as_sent() for turn in conversation.turns[:place]]
    return Request(turns, variables=conversation.variables, filter=conversation.metadata)


def evaluate_cases(release: LocalRelease, cases: Sequence[Case]) -> dict[str, Any]:
    judge = Judge(release.index)
    results = [_result(release, judge, case) for case in track(cases, "Answering")]
    in_scope = [result for result in results if result.case.expected is not None]
    out_of_scope = [result for result in results if result.case.expected is None]
    misses = [result for result in in_scope if result.meant.place != 1]
    misses += [result for result in out_of_scope if result.offered]
    # A confident wrong answer does the most harm.
    misses.sort(key=lambda result: -result.best.confidence if result.best else 0)
    coverage = _share(bool(result.offered) for result in in_scope)
    valued = [result for result in in_scope if result.meant.states_a_value]
    return {
        **_typing_saved(release, judge, cases),
        "in_scope": len(in_scope),
        "first": _share(r.case.place_in(r.offered) == 1 for r in in_scope),
        "top3": _share(r.case.place_in(r.offered) is not None for r in in_scope),
        **_by_meaning(in_scope, "same_meaning"),
        "with_values": len(valued),
        **_by_meaning(valued, "with_values"),
        **_by_meaning([r for r in in_scope if not r.meant.states_a_value], "without_values"),
        "coverage": coverage,
        "accuracy": _share(result.right for result in in_scope),
        "answered": coverage,
        "accuracy_when_answered": _share(r.right for r in in_scope if r.offered),
        **{f"recall_at_{k}": _share(r.rank <= k for r in in_scope) for k in _RECALL_AT},
        "out_of_scope": len(out_of_scope),
        "refused": _share(not result.offered for result in out_of_scope),
        "by_confidence": [_at_confidence(results, level) for level in _CONFIDENCES],
        "worst_misses": [_describe(result) for result in misses[:_MISSES_SHOWN]],
    }


def _typing_saved(
    release: LocalRelease, judge: Judge, cases: Sequence[Case]
) -> dict[str, float | None]:
    logged = [case for case in cases if case.conversation is not None]
    sentences = []
    for case in track(logged[:: 1 + len(logged) // _MOST_TYPED_TURNS], "Typing"):
        sentences += typed_out(release, judge, case.request, case.expected or "")
    return shares_saved(sentences)


def meant_by(judge: Judge, case: Case, offered: Sequence[Suggestion]) -> Meant:
    """An approved answer is right or wrong, while an agent's turn has many wordings."""
    exact = case.place_in(offered)
    if case.expected is None or case.conversation is None:
        return Meant(exact)
    values = judge.values_in(case.request.turns)
    same = (
        place
        for place, each in enumerate(offered, 1)
        if place == exact or judge.is_right(each.reply.text, case.expected, values)
    )
    return Meant(next(same, None), judge.read(case.expected, values).states_a_value)


def _by_meaning(results: Sequence[CaseResult], name: str) -> dict[str, float | None]:
    return {
        f"{name}_first": _share(result.meant.place == 1 for result in results),
        f"{name}_top3": _share(result.meant.place is not None for result in results),
    }


def _at_confidence(results: Sequence[CaseResult], level: float) -> dict[str, float | None]:
    """What sending the first suggestion by itself, from this confidence up, would come to."""
    is_sure = [bool(r.offered) and r.offered[0].confidence >= level for r in results]
    right = (r.meant.place == 1 for r, sure in zip(results, is_sure, strict=True) if sure)
    return {"min_confidence": level, "coverage": _share(is_sure), "accuracy": _share(right)}


def _result(release: LocalRelease, judge: Judge, case: Case) -> CaseResult:
    offered = release.respond(case.request).suggestions
    is_deep = case.expected and case.conversation is None and not case.place_in(offered)
    top_k = max(_RECALL_AT) if is_deep else case.request.top_k
    outcome = release.respond(case.request._replace(top_k=top_k, min_confidence=0))
    place, best = case.place_in(outcome.suggestions), next(iter(outcome.suggestions), None)
    position = place or _rank_in_store(release, outcome, case)
    return CaseResult(case, offered, best, position, meant_by(judge, case, offered))


def _rank_in_store(release: LocalRelease, outcome: Outcome, case: Case) -> float:
    """Where the true next turn would come, were it in the store. Most never are."""
    store = release.index.conversations
    if not (outcome.context and case.expected and case.conversation is not None and store):
        return float("inf")
    query, whole = outcome.context.queries[0], release.whole_store
    own = query.cosines(quantise(store.encoder.reply(case.expected)[None]))
    return 1 + int((query.cosines(whole.vectors) + whole.priors > own).sum())


def _share(flags: Iterable[bool]) -> float | None:
    flags = list(flags)
    return fmean(flags) if flags else None


def _describe(result: CaseResult) -> dict[str, Any]:
    return {
        "message": result.case.request.turns[-1][1],
        "expected": result.case.expected,
        "got": result.offered[0].reply.text if result.offered else None,
        "confidence": result.best.confidence if result.best else 0.0,
        "source": str(result.case.source),
    }
