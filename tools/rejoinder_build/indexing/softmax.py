"""Calibrates the conversation index, by putting held-out calls to the release itself."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from rejoinder.local import LocalRelease
from rejoinder.release.calibration import Calibration, Softmax
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.decide import RIVALS
from rejoinder_build.corpus import Conversation
from rejoinder_build.indexing.calibration import THRESHOLD
from rejoinder_build.progress import track
from rejoinder_build.replies.sameness import Judge
from rejoinder_build.training.conversation_encoder import UNKNOWN_COSINE

_STEPS = np.linspace(0, 1, 101)
_LEAST_CALLS = 20
# Where nothing can be held out, these stand in. They are typical of a small desk's logs.
SOFTMAX_PRIOR = Softmax(sharpness=20, unknown=UNKNOWN_COSINE, in_scope=0.48)
CONVERSATION_PRIOR = Calibration(
    quantiles=np.interp(_STEPS, [0, THRESHOLD, 0.5, 1], [-0.3, -0.05, 0.15, 0.5]).tolist()
)
_OUT_OF_SCOPE = 0.008  # of held-out calls: those whose best reply scores least
_NO_SCORE = -1.0


def calibrate_release(
    release: Path, held_out: Sequence[Conversation], unfair: Collection[str]
) -> tuple[Softmax, Calibration] | None:
    """`unfair` are the ids of replies that the store has only from the held-out conversations."""
    calls = [*_calls(LocalRelease(release), held_out, unfair)]
    if len(calls) < _LEAST_CALLS:
        return None
    scores, right = torch.tensor([s for s, _ in calls]), torch.tensor([r for _, r in calls])
    softmax = fit_softmax(scores, right)
    margins = [softmax.margin(best, rivals) for best, *rivals in scores.tolist()]
    return softmax, Calibration(
        quantiles=np.quantile(margins, _STEPS).clip(-2, 2).round(5).tolist()
    )


def fit_softmax(scores: torch.Tensor, right: torch.Tensor) -> Softmax:
    """The likeliest one. `right` is the place of the reply that was sent, or one past the last."""
    best = scores[:, 0]
    # Among near copies of one meaning, the very words say little, so it may not get too flat.
    sharpnesses = torch.logspace(0, 1.2, 13) / best.std(correction=0).clamp(min=0.005)
    unknowns = torch.linspace(float(best.min()), float(best.max() + best.std(correction=0)), 40)

    def loss(pair: torch.Tensor) -> float:
        logits = pair[0] * torch.nn.functional.pad(scores, (0, 1), value=float(pair[1]))
        return float(torch.nn.functional.cross_entropy(logits, right))

    sharpness, unknown = min(torch.cartesian_prod(sharpnesses, unknowns), key=loss).tolist()
    return Softmax(
        sharpness=sharpness, unknown=unknown, in_scope=float(best.quantile(_OUT_OF_SCOPE))
    )


def _calls(
    release: LocalRelease, held_out: Sequence[Conversation], unfair: Collection[str]
) -> Iterator[tuple[list[float], int]]:
    manifest = release.index.manifest
    answers = manifest.answers.model_copy(update={"takeover": 3})  # no cosine reaches it
    release.index = replace(
        release.index, manifest=manifest.model_copy(update={"answers": answers})
    )
    judge = Judge(release.index)
    for conversation in track(held_out, "Calibrating"):
        turns = [turn.as_sent() for turn in conversation.turns]
        for place in conversation.call_positions():
            request = Request(
                turns[:place], RIVALS, 0, conversation.variables, "", conversation.metadata, unfair
            )
            if found := release.respond(request).suggestions:
                scores = sorted((each.score for each in found), reverse=True)
                values = judge.values_in(request.turns)
                true = judge.read(turns[place].text, values)
                sent = [
                    s.score for s in found if judge.is_same(judge.read(s.reply.text, values), true)
                ]
                yield (
                    (scores + [_NO_SCORE] * RIVALS)[:RIVALS],
                    scores.index(sent[0]) if sent else RIVALS,
                )
