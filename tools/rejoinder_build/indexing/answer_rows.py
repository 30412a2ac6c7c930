"""The vectors by which the FAQ index finds each approved answer."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder.release.scorer import RIVALS
from rejoinder_build.training.neighbours import nearest
from rejoinder_build.training.question_encoder import Rivals

_ROWS_EACH = 16  # an answer with more examples has them grouped by k-means
_KMEANS_ROUNDS = 5
_INERTIA = 1e-3  # keeps a row in place if no example is nearest to it
_QUESTIONS_AT_ONCE = 256
_ROUNDING_MARGIN = 0.01  # rounding to int8 can swap a closer pair, so such a win counts as a loss
_WINNING_MARGIN = 0.025  # the lead that an example gets from a row of its own
# An answer without examples stays this far under the FAQ threshold, for all logged messages but
# one in so many.
_MACRO_MARGIN = 0.1
_MESSAGES_PER_EXCEPTION = 800
_LEAST_COSINE = 0.01  # keeps a divisor positive


class Labelled(NamedTuple):
    """Vectors, each with the number of its answer."""

    vectors: Tensor
    labels: Tensor

    def take(self, rows: Tensor) -> "Labelled":
        """By their numbers, or by a mask."""
        return Labelled(self.vectors[rows], self.labels[rows])

    def followed_by(self, other: "Labelled") -> "Labelled":
        vectors = torch.cat([self.vectors, other.vectors])
        return Labelled(vectors, torch.cat([self.labels, other.labels]))


class BestAnswers(NamedTuple):
    """For each question, its few best answers, the best first."""

    cosines: Tensor
    is_right: Tensor


def best_answers(questions: Labelled, rows: Labelled, rivals: Rivals) -> BestAnswers:
    answers = torch.arange(int(rows.labels.max()) + 1)
    best_cosines = []
    is_right = []
    for batch in torch.arange(len(questions.labels)).split(_QUESTIONS_AT_ONCE):
        vectors, labels = questions.take(batch)
        by_answer = torch.full((len(batch), len(answers)), -1.0)
        by_row = vectors @ rows.vectors.T
        by_answer.scatter_reduce_(1, rows.labels.expand(len(batch), -1), by_row, "amax")
        best = by_answer.masked_fill(~rivals(labels, answers), -1).topk(min(RIVALS, len(answers)))
        best_cosines.append(best.values)
        is_right.append(best.indices == labels[:, None])
    return BestAnswers(torch.cat(best_cosines), torch.cat(is_right))


def summary_rows(examples: Labelled) -> Labelled:
    """An answer's rows lie halfway between its centre and its examples, or groups of them.

    The centre alone blurs an answer with several kinds of question, and examples alone are noisy.
    The examples must be sorted by label.
    """
    rows = []
    for own in examples.vectors.split(examples.labels.bincount().tolist()):
        seeds = own[:_ROWS_EACH]
        if len(own) > _ROWS_EACH:
            for _ in range(_KMEANS_ROUNDS):
                groups = (own @ seeds.T).argmax(1)
                seeds = F.normalize((_INERTIA * seeds).index_add(0, groups, own), dim=-1)
        centre = F.normalize(own.sum(0), dim=0)
        rows.append(F.normalize(seeds + centre, dim=-1))
    sizes = torch.tensor([len(own) for own in rows])
    return Labelled(torch.cat(rows), torch.repeat_interleave(sizes))


def rows_for_all(examples: Labelled, floor: float, rivals: Rivals) -> Labelled:
    """The summary rows, and a row for each example that they would answer wrongly or not at all."""
    rows = summary_rows(examples)
    cosines, is_right = best_answers(examples, rows, rivals)
    is_close_rival = ~is_right & (cosines > cosines[:, :1] - _ROUNDING_MARGIN)
    is_failing = is_close_rival.any(1) | (cosines[:, 0] < floor + _ROUNDING_MARGIN)
    # Such a row is only as long as it takes to win its own example, so that it draws few others.
    lengths = (cosines[is_failing, :1].clamp(min=floor) + _WINNING_MARGIN).clamp(max=1)
    failing = examples.take(is_failing)
    return rows.followed_by(Labelled(lengths * failing.vectors, failing.labels))


def shortened(rows: Tensor, messages: Tensor, faq_threshold: float) -> Tensor:
    """Shortens the rows of answers without examples, until they take no logged messages.

    Such an answer is matched by its own words, but "Goodbye" is not the answer to every goodbye:
    the logs show what those messages got. A row that is like no message stays as it is.
    """
    cosines, _ = nearest(rows, messages, 1 + len(messages) // _MESSAGES_PER_EXCEPTION)
    closest = cosines[:, -1:].clamp(min=_LEAST_COSINE)
    return rows * ((faq_threshold - _MACRO_MARGIN) / closest).clamp(max=1)
