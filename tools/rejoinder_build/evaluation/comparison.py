"""`rejoinder compare`: runs two releases on the same calls, and says whether the new one is worse.

Each figure is a share of calls:

- `right`: the first suggestion is the expected one, or there is none where none is expected.
- `false`: some suggestion contradicts the expected reply.
- `first`, `top3`: the expected reply, word for word, is first, or is among the suggestions.
- `coverage`: there is a suggestion where one is expected.
- `refused`: there is no suggestion where none is expected.
"""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rejoinder.errors import InputError
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request, Suggestion
from rejoinder_build.evaluation.accuracy import candidate_scores
from rejoinder_build.evaluation.bootstrap import Paired, paired_bootstrap
from rejoinder_build.evaluation.cases import Case, cases_of, match_by_meaning
from rejoinder_build.evaluation.ranking_metrics import group_metrics
from rejoinder_build.progress import track
from rejoinder_build.readers import Columns, Group, is_ranking_file, read_corpus, read_groups
from rejoinder_build.replies.sameness import Judge

_VERDICTS = {-1: "worse", 0: "no clear difference", 1: "better"}


class Attempt(NamedTuple):
    """What one release made of one call."""

    scores: dict[str, float]  # by figure, for those that this call counts for
    first: str | None
    confidence: float = 0.0
    false: str | None = None  # a suggestion that the expected reply contradicts


class Trial(NamedTuple):
    """One call, with what each release made of it."""

    conversation: int
    message: str
    expected: str | None
    source: str
    old: Attempt
    new: Attempt


def compare(old: LocalRelease, new: LocalRelease, file: Path, columns: Columns) -> dict[str, Any]:
    """The report. One main figure decides, since among many figures some would fall by chance."""
    if is_ranking_file(file):
        main = "r10_at_1"
        trials = _ranking_trials(old, new, read_groups(file))
    else:
        main = "right"
        trials = _answering_trials(old, new, cases_of(read_corpus([file], columns)))
    if not trials:
        raise InputError(f"{file} has no message with a known right answer to compare them on")
    # The questions with no answer come first among the trials, and their figure should come last.
    names = dict.fromkeys(chain.from_iterable(trial.old.scores for trial in reversed(trials)))
    figures = {name: _figure(trials, name) for name in names}
    verdict, decided_by = _verdict(figures, main)

    better = [trial for trial in trials if trial.new.scores[main] > trial.old.scores[main]]
    worse = [trial for trial in trials if trial.new.scores[main] < trial.old.scores[main]]
    # A confident wrong answer does the most harm.
    worse.sort(key=lambda trial: -trial.new.confidence)
    newly_false = [trial for trial in trials if trial.new.false and not trial.old.false]
    old_replies = offered_texts(old)
    new_replies = offered_texts(new)
    return {
        "old": old.index.release,
        "new": new.index.release,
        "verdict": verdict,
        "decided_by": decided_by,
        "calls": len(trials),
        "figures": {name: _as_json(figure) for name, figure in figures.items()},
        "replies_gained": sorted(new_replies - old_replies),
        "replies_lost": sorted(old_replies - new_replies),
        "better_calls": len(better),
        "worse_calls": [_describe(trial) for trial in worse],
        "false_calls": [_describe(trial) | {"false": trial.new.false} for trial in newly_false],
    }


def _verdict(figures: dict[str, Paired], main: str) -> tuple[str, str]:
    """The verdict, and the name of the figure that decided it."""
    # A rise in false suggestions counts however few conversations changed, as each one does harm.
    if "false" in figures and figures["false"].change.low > 0:
        return "worse", "false"
    return _VERDICTS[figures[main].direction], main


def _as_json(figure: Paired) -> dict[str, dict[str, float]]:
    return {
        "old": figure.old._asdict(),
        "new": figure.new._asdict(),
        "change": figure.change._asdict(),
    }


def offered_texts(release: LocalRelease) -> set[str]:
    """Every reply that an edge could offer, with live edits applied."""
    overlay = release.index.overlay
    clusters = [release.index.answers, overlay.answers, overlay.replies]
    if release.index.conversations:
        clusters.append(release.whole_store)
    stored = chain.from_iterable(cluster.replies() for cluster in clusters)
    corrected = (correction.reply for correction in release.index.corrections)
    edited = map(overlay.apply, chain(stored, corrected))
    return {reply.text for reply in edited if reply}


def _answering_trials(old: LocalRelease, new: LocalRelease, cases: Sequence[Case]) -> list[Trial]:
    judge = Judge(old.index)  # Both get the same judge, so that neither is judged more kindly.
    trials = []
    for number, case in enumerate(track(cases, "Answering"), 1):
        # A table's question is a conversation of its own, under a number that the logs do not use.
        conversation = -number if case.conversation is None else case.conversation
        trial = Trial(
            conversation=conversation,
            message=case.message,
            expected=case.expected,
            source=str(case.source),
            old=_respond(old, judge, case),
            new=_respond(new, judge, case),
        )
        trials.append(trial)
    return trials


def _respond(release: LocalRelease, judge: Judge, case: Case) -> Attempt:
    offered = release.respond(case.request).suggestions
    false = None
    scores: dict[str, float]
    if case.expected is None:
        scores = {"right": not offered, "refused": not offered}
    else:
        place = case.place_in(offered)
        false = _first_false(judge, case.request, case.expected, offered)
        first_means_the_same = match_by_meaning(judge, case, offered).place == 1
        scores = {
            "right": first_means_the_same and false != offered[0].reply.text,
            "false": false is not None,
            "first": place == 1,
            "top3": place is not None,
            "coverage": bool(offered),
        }
    if not offered:
        return Attempt(scores, None)
    return Attempt(scores, offered[0].reply.text, offered[0].confidence, false)


def _first_false(
    judge: Judge, request: Request, expected: str, offered: Sequence[Suggestion]
) -> str | None:
    values = judge.values_in(request.turns)
    sent = judge.read(expected, values)
    for suggestion in offered:
        if judge.contradicts(judge.read(suggestion.reply.text, values), sent):
            return suggestion.reply.text
    return None


def _ranking_trials(old: LocalRelease, new: LocalRelease, groups: Sequence[Group]) -> list[Trial]:
    trials = []
    for number, group in enumerate(track(groups, "Ranking"), 1):
        if not any(group.labels):
            continue
        trial = Trial(
            conversation=number,
            message=group.context[-1],
            expected=group.candidates[group.labels.index(True)],
            source=f"group {number}",
            old=_choose(old, group),
            new=_choose(new, group),
        )
        trials.append(trial)
    return trials


def _choose(release: LocalRelease, group: Group) -> Attempt:
    scores = candidate_scores(release, group)
    return Attempt(group_metrics(scores, group.labels), group.candidates[np.argmax(scores)])


def _figure(trials: Sequence[Trial], name: str) -> Paired:
    own = [trial for trial in trials if name in trial.old.scores]
    return paired_bootstrap(
        [trial.old.scores[name] for trial in own],
        [trial.new.scores[name] for trial in own],
        [trial.conversation for trial in own],
    )


def _describe(trial: Trial) -> dict[str, str | None]:
    return {
        "message": trial.message,
        "expected": trial.expected,
        "old": trial.old.first,
        "new": trial.new.first,
        "source": trial.source,
    }
