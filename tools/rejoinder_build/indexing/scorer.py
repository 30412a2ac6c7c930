"""Fits the scorer to held-out questions, and to held-out calls that are put to the release.

The fit starts from typical weights, which a small desk keeps.
"""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import minimize

from rejoinder.local import LocalRelease
from rejoinder.release.scorer import RIVALS, Features, Scorer, chances_of
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.decide import ranked
from rejoinder_build.corpus import Conversation
from rejoinder_build.indexing.answer_rows import BestAnswers
from rejoinder_build.indexing.calibration import Choice
from rejoinder_build.progress import track
from rejoinder_build.replies.logs import Logs
from rejoinder_build.replies.rows import SelectedReplies
from rejoinder_build.replies.sameness import Judge
from rejoinder_build.training.loop import MASKED

LEAST_CHOICES = 20
_SHARE_UNDER_FLOOR = 0.008  # the floor is set so that this share of held-out calls falls under it
_PRIOR_STRENGTH = 4.0
_BIASES = "answer", "logged", "part", "predicted"
_BIAS_SCALE = 3  # a bias moves this far at the same cost as a slope that grows e-fold
# Held-out calls are all on topic and have nothing removed, so they say nothing of these weights.
_UNFITTED = "off_topic", "stands_in"
_LEAST_CHANCE = 1e-6


class _Table(NamedTuple):
    features: torch.Tensor  # by call, candidate and feature
    is_present: torch.Tensor
    # For each call, the index of its first right candidate, or else that of "none of these".
    first_right: torch.Tensor


def fit_scorer(prior: Scorer, questions: Sequence[Choice], calls: Sequence[Choice]) -> Scorer:
    scorer = prior
    if calls:
        best = [max(map(_logged_fit, call)) for call in calls]
        shift = float(np.quantile(best, _SHARE_UNDER_FLOOR))
        scorer = prior.model_copy(update={"logged_floor": prior.logged_floor + shift})
        calls = [_shifted(call, shift) for call in calls]
    choices = [*questions, *calls]
    if len(choices) < LEAST_CHOICES:
        return scorer
    scorer = scorer.model_copy(update={"weights": fit_weights(prior.weights, choices)})
    return scorer.for_usual_chance(median(_first_chance(scorer, choice) for choice in choices))


def fit_weights(prior: Sequence[float], choices: Sequence[Choice]) -> Features:
    """The most probable weights, given the prior. No slope changes its sign."""
    features, is_present, first_right = _table(choices)
    start = torch.tensor(prior, dtype=torch.float64)
    is_bias = torch.tensor([name in _BIASES for name in Features._fields])
    features[..., [Features._fields.index(name) for name in _UNFITTED]] = 0

    def weights_at(change: torch.Tensor) -> torch.Tensor:
        return torch.where(is_bias, start + _BIAS_SCALE * change, start * change.exp())

    def loss(at: np.ndarray) -> tuple[float, np.ndarray]:
        change = torch.tensor(at, requires_grad=True)
        logits = (features @ weights_at(change)).masked_fill(~is_present, MASKED)
        chances = F.pad(logits, (0, 1)).softmax(1)
        likelihood = chances.gather(1, first_right).clamp(min=_LEAST_CHANCE).log().sum()
        total = _PRIOR_STRENGTH * change.square().sum() - likelihood
        return total.item(), torch.autograd.grad(total, change)[0].numpy()

    best = minimize(loss, np.zeros(len(prior)), jac=True, method="L-BFGS-B").x
    return Features(*weights_at(torch.from_numpy(best)).round(decimals=3).tolist())


def question_choices(held_out: BestAnswers | None, floor: float) -> list[Choice]:
    if held_out is None:
        return []
    choices: list[Choice] = []
    for cosines, marks in zip(held_out.cosines.tolist(), held_out.is_right.tolist(), strict=True):
        choice = []
        for cosine, is_right in zip(cosines, marks, strict=True):
            features = Features(answer=1, answer_fit=cosine - floor, answer_lag=cosines[0] - cosine)
            choice.append((features, is_right))
        choices.append(choice)
    return choices


def held_out_calls(
    folder: Path,
    held_out: Sequence[Conversation],
    excluded: Collection[str],
    logs: Logs,
    replies: SelectedReplies,
) -> Iterator[Choice]:
    """The best candidates of each held-out call, leaving out the replies with `excluded` ids.

    A candidate is right if it is in the same groups as the agent's sentences. Where the agent's
    wording is not the release's own, it is also right if the `Judge` finds that they mean the same.
    """
    release = LocalRelease(folder)
    judge = Judge(release.index)
    # No call counts as off topic before the floor has been set from these.
    unfloored = Features(*release.index.scorer.weights)._replace(off_topic=0)
    scorer = release.index.scorer.model_copy(update={"weights": unfloored})
    uses = {(id(logs.conversations[use.conversation]), use.position): use for use in logs.uses}
    for conversation in track(held_out, "Calibrating"):
        turns = [turn.as_sent() for turn in conversation.turns]
        for place in conversation.call_positions():
            request = Request(
                turns[:place],
                top_k=RIVALS,
                min_confidence=0,
                variables=conversation.variables,
                filter=conversation.metadata,
                exclude=excluded,
            )
            candidates = release.respond(request).candidates
            best = [candidate for candidate, _ in ranked(scorer, candidates)[:RIVALS]]
            if all(candidate.features.answer for candidate in best):
                continue
            values = judge.values_in(request.turns)
            use = uses.get((id(conversation), place))
            sent_groups = replies.groups_in(use) if use else []
            # An agent who sent one of the release's own wordings chose it over those like it.
            is_freely_worded = not (use and replies.has_wording_of(use))
            choice = []
            for candidate in best:
                ids = candidate.reply.id, *candidate.later_ids
                is_right = all(replies.group_by_id.get(key) in sent_groups for key in ids)
                if is_freely_worded and not is_right:
                    is_right = judge.is_right(candidate.reply.text, turns[place].text, values)
                choice.append((candidate.features, is_right))
            yield choice


def _logged_fit(candidate: tuple[Features, bool]) -> float:
    features, _ = candidate
    return -np.inf if features.answer else features.logged_fit + features.predicted_fit


def _shifted(choice: Choice, shift: float) -> Choice:
    """The same candidates, as they would be with the logged replies' floor raised by `shift`."""
    shifted = []
    for features, is_right in choice:
        moved = features._replace(
            logged_fit=features.logged_fit - shift * features.logged,
            predicted_fit=features.predicted_fit - shift * features.predicted,
            off_topic=0,
        )
        shifted.append((moved, is_right))
    return shifted


def _first_chance(scorer: Scorer, choice: Choice) -> float:
    logits = sorted((scorer.logit(features) for features, _ in choice), reverse=True)
    return chances_of(logits)[0]


def _table(choices: Sequence[Choice]) -> _Table:
    rows = []
    first_right = []
    for choice in choices:
        padding = [Features()] * (RIVALS - len(choice))
        rows.append([features for features, _ in choice] + padding)
        marks = [is_right for _, is_right in choice]
        first_right.append(marks.index(True) if any(marks) else RIVALS)
    table = torch.tensor(rows, dtype=torch.float64)
    return _Table(table, table.any(2), torch.tensor(first_right)[:, None])
