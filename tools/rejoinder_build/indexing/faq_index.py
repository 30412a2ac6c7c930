"""Builds the FAQ index: what is matched against the user's message alone."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder.models.encoders import QuestionEncoder
from rejoinder.release.cluster import Cluster, StoredReply
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.manifest import FaqIndex
from rejoinder.release.scorer import RIVALS
from rejoinder.text.languages import Languages
from rejoinder.text.normalising import normalise
from rejoinder.text.tokens import Tokens
from rejoinder.vectors import quantise, stack
from rejoinder_build.corpus import Answer
from rejoinder_build.indexing.calibration import (
    FAQ_THRESHOLD_PRIOR,
    QUESTION_PRIOR,
    THRESHOLD,
    calibrate,
    measure_faq_threshold,
    stable_order,
)
from rejoinder_build.indexing.described import described_row, typical_messages
from rejoinder_build.indexing.message_model import Silenced
from rejoinder_build.indexing.silence import harmless, silence_rows
from rejoinder_build.languages import languages_of_answer, without_accents
from rejoinder_build.replies.selection import entry_of
from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.neighbours import nearest
from rejoinder_build.training.question_encoder import OTHER, QuestionTrainer, Rivals

_ROWS_EACH = 16
_SAME_AUTHOR = 0.01  # held-out examples fit this much better than what other people write
_MACRO_MARGIN = 0.1  # under the FAQ threshold, for the logged messages that are most like a macro
_MAX_TRAINED_TEXTS = 18_000
_MAX_OTHERS = 3000  # and three times as many where there are answers to tell from them


@dataclass(frozen=True)
class LabelledQuestions:
    """Texts, each with the number of its answer. An answer's own text and names count too."""

    texts: list[str]
    labels: Tensor
    held_out: Tensor

    @classmethod
    def of(
        cls, answers: Sequence[Answer], may_hold_out: bool, is_translated: bool
    ) -> "LabelledQuestions":
        rows: list[tuple[str, int, bool]] = []
        for label, answer in enumerate(answers):
            examples = [*dict.fromkeys(map(normalise, answer.examples))][::-1]
            # Translations come in the same order. One that was trained on would give another away.
            if not is_translated:
                examples.sort(key=lambda text: (stable_order(text), text))
            spare = max(1, len(examples) // 16) if may_hold_out and len(examples) >= 4 else 0
            rows += [(text, label, place < spare) for place, text in enumerate(examples)]
            plain = sorted({*map(without_accents, examples[spare:])} - {*examples})
            rows += [(text, label, False) for text in (*plain, *answer.descriptions(), answer.text)]
        return cls(
            [row[0] for row in rows],
            torch.tensor([row[1] for row in rows], dtype=torch.long),
            torch.tensor([row[2] for row in rows], dtype=torch.bool),
        )


class BuiltFaq(NamedTuple):
    stored: FaqIndex
    silenced: Silenced
    # For each held-out question, the cosines of its best answers, each with whether it is right.
    held_out: list[list[tuple[float, bool]]]


def build_faq_index(
    folder: ReleaseFolder,
    source: BaseModel | bytes,
    tokenizer: bytes,
    answers: Sequence[Answer],
    languages: Languages,
    valid: Sequence[Answer],
    silence: Sequence[str],
    others: Sequence[str],
) -> BuiltFaq:
    """`source` is a base model, or a trained encoder.

    `others` are messages from conversations, which the answers should not take over.
    """
    label_of = {answer.text: label for label, answer in enumerate(answers)}
    asked = [(text, label_of.get(a.text, OTHER)) for a in valid for text in a.examples]
    rivals = _rivals(answers, languages)
    tokens = Tokens(tokenizer)
    questions = LabelledQuestions.of(answers, not asked, bool(languages.codes))
    typical = typical_messages() if any(answer.descriptions() for answer in answers) else []
    others = random.sample(others, min(len(others), _MAX_OTHERS * (3 if answers else 1)))
    spare_others = others[: len(others) // 5] if asked or questions.held_out.any() else []
    trainer = None
    if not isinstance(source, bytes):
        trainer = _trainer(
            source, questions, silence, [*others, *typical], len(spare_others), rivals
        )
    model = trainer.train() if trainer else source
    assert isinstance(model, bytes)

    scale, faq_threshold, embed = QUESTION_PRIOR, FAQ_THRESHOLD_PRIOR, _embedder(model, tokens)
    vectors, shown = embed(questions.texts), ~questions.held_out
    held_out = []
    if answers and (asked or questions.held_out.any()):
        tests, labels = vectors[~shown], questions.labels[~shown]
        if asked:
            tests, labels = embed([text for text, _ in asked]), torch.tensor([n for _, n in asked])
        rows, row_labels = _rows(vectors[shown], questions.labels[shown])
        held_out = [*_best_answers(tests, labels, rows, row_labels, rivals)]
        fits = torch.tensor([best for (best, _), *_ in held_out])
        scale = calibrate(fits if asked else fits - _SAME_AUTHOR, QUESTION_PRIOR)
        if spare_others:
            faq_threshold = measure_faq_threshold(
                fits, nearest(embed(spare_others), rows, 1)[0][:, 0]
            )
    bonus = max(0, scale.score(THRESHOLD) - QUESTION_PRIOR.score(THRESHOLD))
    if trainer and (spare_others or questions.held_out.any()):
        model = trainer.train_on_held_out_too()
        embed = _embedder(model, tokens)
        vectors = embed(questions.texts)

    cluster = Cluster.of([], stack([]))
    if answers:
        floor = max(faq_threshold if others else 0, scale.score(THRESHOLD))
        rows, labels = _rows_for_all(vectors, questions.labels, floor, rivals)
        is_described = torch.tensor([bool(each.descriptions()) for each in answers])
        rows, labels = rows[~is_described[labels]], labels[~is_described[labels]]
        is_bare = torch.tensor([not answer.examples for answer in answers])[labels]
        if others and is_bare.any():
            rows[is_bare] = _kept_from(rows[is_bare], embed(others), faq_threshold)
        priors = torch.zeros(len(rows))
        if typical:
            traffic = embed(typical), embed(others)
            described = is_described.nonzero()[:, 0]
            own = [vectors[questions.labels == label] for label in described]
            centres, lifts = zip(
                *(described_row(each, *traffic, floor) for each in own), strict=True
            )
            rows = torch.cat([rows, torch.stack(centres)])
            labels = torch.cat([labels, described])
            priors = torch.cat([priors, torch.tensor(lifts)])
        replies = [StoredReply(*entry_of(answer)[:3]) for answer in answers]
        groups = labels.numpy().astype(np.uint32)
        own_replies = [replies[group] for group in groups]
        cluster = Cluster.of(own_replies, quantise(rows.numpy()), groups, priors.numpy())
    index = FaqIndex(
        encoder=folder.put_network("compiled", model, tokenizer),
        rows=folder.put("blobs", cluster.to_blob()),
        scale=scale,
        threshold=faq_threshold,
        addition_bias=bonus,
    )
    silenced = (
        [*silence_rows(silence, embed(silence), embed(harmless(silence))).numpy()]
        if silence
        else []
    )
    return BuiltFaq(index, Silenced(stack(silenced), QuestionEncoder(model, tokens)), held_out)


def _rivals(answers: Sequence[Answer], languages: Languages) -> Rivals:
    codes = languages.codes or [""]
    own = [languages_of_answer(answer, languages) or codes for answer in answers]
    # The last row is for a label of `OTHER`.
    table = torch.tensor([[code in each for code in codes] for each in (*own, codes)]).float()
    return lambda labels, others: table[labels] @ table[others].T > 0


def _best_answers(
    questions: Tensor, labels: Tensor, rows: Tensor, row_labels: Tensor, rivals: Rivals
) -> Iterator[list[tuple[float, bool]]]:
    answers = torch.arange(int(row_labels.max()) + 1)
    for some, own in zip(questions.split(256), labels.split(256), strict=True):
        cosines = torch.full((len(some), len(answers)), -1.0)
        cosines.scatter_reduce_(1, row_labels.expand(len(some), -1), some @ rows.T, "amax")
        best = cosines.masked_fill(~rivals(own, answers), -1).topk(min(RIVALS, len(answers)))
        for scores, right in zip(best.values, best.indices == own[:, None], strict=True):
            yield [*zip(scores.tolist(), right.tolist(), strict=True)]


def _trainer(
    base: BaseModel,
    questions: LabelledQuestions,
    silence: Sequence[str],
    others: Sequence[str],
    spare: int,
    rivals: Rivals,
) -> QuestionTrainer:
    rows = torch.randperm(len(questions.texts))[:_MAX_TRAINED_TEXTS]
    answers, numbers = questions.labels[rows].unique(return_inverse=True)
    labels, answer_of = numbers.tolist(), F.pad(answers, (0, len(silence) + 1), value=OTHER)
    # Silenced topics are many and unlike, so each example is a class of its own.
    first_free = max(labels, default=-1) + 1
    return QuestionTrainer(
        base,
        [*(questions.texts[row] for row in rows.tolist()), *silence, *others],
        [*labels, *range(first_free, first_free + len(silence)), *[OTHER] * len(others)],
        [
            *questions.held_out[rows].tolist(),
            *[False] * len(silence),
            *(row < spare for row in range(len(others))),
        ],
        lambda some, each: rivals(answer_of[some], answer_of[each]),
    )


def _embedder(model: bytes, tokens: Tokens) -> Callable[[Sequence[str]], Tensor]:
    encoder = QuestionEncoder(model, tokens)
    return lambda texts: torch.from_numpy(np.array([*map(encoder, texts)], np.float32))


def _rows(vectors: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """An answer's rows lie halfway between its centre and its examples, or groups of them.

    The centre alone blurs an answer with several groups of question; examples alone are noisy.
    """
    rows = []
    for own in vectors.split(labels.bincount().tolist()):
        seeds = own[:_ROWS_EACH]
        for _ in range(5 if len(own) > len(seeds) else 0):
            groups = (own @ seeds.T).argmax(1)
            seeds = F.normalize((1e-3 * seeds).index_add(0, groups, own), dim=-1)
        rows.append(F.normalize(seeds + F.normalize(own.sum(0), dim=0), dim=-1))
    sizes = torch.tensor([len(own) for own in rows])
    return torch.cat(rows), torch.repeat_interleave(sizes)


def _rows_for_all(
    vectors: Tensor, labels: Tensor, floor: float, rivals: Rivals
) -> tuple[Tensor, Tensor]:
    """`_rows`, plus a row for each example that they would answer wrongly or not at all."""
    rows, row_labels = _rows(vectors, labels)
    found = [*_best_answers(vectors, labels, rows, row_labels, rivals)]
    cosines, is_own = torch.tensor(found).unbind(2)
    # Rounding to int8 can swap a close pair, so a narrow win counts as a loss.
    contested = (is_own == 0) & (cosines > cosines[:, :1] - 0.01)
    failing = contested.any(1) | (cosines[:, 0] < floor + 0.01)
    # Such a row is only as long as it takes to win its own example, so that it draws few others.
    lengths = (cosines[failing, :1].clamp(min=floor) + 0.025).clamp(max=1)
    return torch.cat([rows, lengths * vectors[failing]]), torch.cat([row_labels, labels[failing]])


def _kept_from(rows: Tensor, messages: Tensor, faq_threshold: float) -> Tensor:
    """Shortens the rows of answers without examples, until they take no logged messages.

    Such an answer is matched by its own words, and "Goodbye" is no answer to every goodbye: the
    logs show what those messages got. Where no message is like it, it stays as easy to find.
    """
    closest = nearest(rows, messages, 1 + len(messages) // 800)[0][:, -1:]
    return rows * ((faq_threshold - _MACRO_MARGIN) / closest.clamp(min=0.01)).clamp(max=1)
