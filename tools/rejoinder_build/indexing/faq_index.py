"""Builds the FAQ index: what is matched against the user's message alone."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder.models.encoders import QuestionEncoder
from rejoinder.release.cluster import Cluster
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.manifest import FaqIndex
from rejoinder.text.languages import Languages
from rejoinder.text.normalising import normalise
from rejoinder.text.tokens import Tokens
from rejoinder.vectors import quantise, stack
from rejoinder_build.corpus import Answer
from rejoinder_build.indexing.answer_rows import (
    BestAnswers,
    Labelled,
    best_answers,
    rows_for_all,
    shortened,
    summary_rows,
)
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
from rejoinder_build.replies.rows import entry_of, stored_reply
from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.neighbours import nearest
from rejoinder_build.training.question_encoder import OTHER, QuestionTrainer, Rivals

# One example in sixteen is held out, from each answer that has four or more.
_HELD_OUT_EVERY = 16
_LEAST_EXAMPLES = 4
_HELD_OUT_MESSAGE_EVERY = 5
_SAME_AUTHOR_BIAS = 0.01  # held-out examples fit this much better than what other people write
_MOST_TRAINED_TEXTS = 18_000
# The logged messages that are sampled. More are needed if there are answers to tell them from.
_MOST_MESSAGES = 3000
_MOST_MESSAGES_WITH_ANSWERS = 9000

Embedder = Callable[[Sequence[str]], Tensor]


@dataclass(frozen=True)
class LabelledQuestions:
    """Texts, each with the number of its answer. An answer's own text and names count too."""

    texts: list[str]
    labels: Tensor
    is_held_out: Tensor

    @classmethod
    def of(cls, answers: Sequence[Answer], may_hold_out: bool, is_translated: bool) -> Self:
        texts: list[str] = []
        labels = []
        is_held_out = []
        for label, answer in enumerate(answers):
            examples = _in_hold_out_order(answer.examples, is_translated)
            held_out = 0
            if may_hold_out and len(examples) >= _LEAST_EXAMPLES:
                held_out = max(1, len(examples) // _HELD_OUT_EVERY)
            unaccented = {without_accents(text) for text in examples[held_out:]} - set(examples)
            own = [*examples, *sorted(unaccented), *answer.descriptions(), answer.text]
            texts += own
            labels += [label] * len(own)
            is_held_out += [place < held_out for place in range(len(own))]
        return cls(
            texts,
            torch.tensor(labels, dtype=torch.long),
            torch.tensor(is_held_out, dtype=torch.bool),
        )

    def embedded(self, embed: Embedder) -> Labelled:
        return Labelled(embed(self.texts), self.labels)


class BuiltFaq(NamedTuple):
    stored: FaqIndex
    silenced: Silenced
    held_out: BestAnswers | None  # what the held-out questions found, if there were any


def build_faq_index(
    folder: ReleaseFolder,
    source: BaseModel | bytes,
    tokenizer: bytes,
    answers: Sequence[Answer],
    languages: Languages,
    valid: Sequence[Answer],
    silence: Sequence[str],
    messages: Sequence[str],
) -> BuiltFaq:
    """`source` is a trained question encoder, or the base model from which to train one.

    `messages` are those of the logs, which the answers should not take over. The examples of the
    `valid` answers are held out in place of some of the answers' own.
    """
    tokens = Tokens(tokenizer)
    rivals = _rivals(answers, languages)
    validation_texts, validation_labels = _validation_questions(valid, answers)
    questions = LabelledQuestions.of(answers, not validation_texts, bool(languages.codes))
    has_held_out = bool(validation_texts or questions.is_held_out.any())
    typical = typical_messages() if any(answer.descriptions() for answer in answers) else []
    most_messages = _MOST_MESSAGES_WITH_ANSWERS if answers else _MOST_MESSAGES
    messages = random.sample(messages, min(len(messages), most_messages))
    held_out_messages = messages[: len(messages) // _HELD_OUT_MESSAGE_EVERY] if has_held_out else []

    trainer = None
    if isinstance(source, bytes):
        model = source
    else:
        others = [*messages, *typical]
        trainer = _trainer(source, questions, silence, others, len(held_out_messages), rivals)
        model = trainer.train()
    embed = _embedder(model, tokens)
    examples = questions.embedded(embed)

    scale = QUESTION_PRIOR
    faq_threshold = FAQ_THRESHOLD_PRIOR
    held_out = None
    if answers and has_held_out:
        tests = examples.take(questions.is_held_out)
        if validation_texts:
            tests = Labelled(embed(validation_texts), torch.tensor(validation_labels))
        rows = summary_rows(examples.take(~questions.is_held_out))
        held_out = best_answers(tests, rows, rivals)
        fits = held_out.cosines[:, 0]
        scale = calibrate(fits if validation_texts else fits - _SAME_AUTHOR_BIAS, QUESTION_PRIOR)
        if held_out_messages:
            message_fits, _ = nearest(embed(held_out_messages), rows.vectors, 1)
            faq_threshold = measure_faq_threshold(fits, message_fits[:, 0])
    if trainer and (held_out_messages or questions.is_held_out.any()):
        model = trainer.train_on_held_out_too()
        embed = _embedder(model, tokens)
        examples = questions.embedded(embed)

    cluster = Cluster.of([], stack([]))
    if answers:
        floor = max(faq_threshold if messages else 0, scale.score(THRESHOLD))
        rows = rows_for_all(examples, floor, rivals)
        cluster = _cluster(answers, examples, rows, embed, messages, floor, faq_threshold)
    index = FaqIndex(
        encoder=folder.put_network("compiled", model, tokenizer),
        rows=folder.put("blobs", cluster.to_blob()),
        scale=scale,
        threshold=faq_threshold,
        addition_bias=max(0, scale.score(THRESHOLD) - QUESTION_PRIOR.score(THRESHOLD)),
    )
    silenced = []
    if silence:
        silenced = list(silence_rows(silence, embed(silence), embed(harmless(silence))).numpy())
    return BuiltFaq(index, Silenced(stack(silenced), QuestionEncoder(model, tokens)), held_out)


def _in_hold_out_order(examples: Sequence[str], is_translated: bool) -> list[str]:
    """The distinct examples, with those that should be held out first."""
    distinct = list(dict.fromkeys(map(normalise, examples)))
    # Translations are listed in the same order. Taking the last ones holds out a question in all
    # its languages, where training on one of them would give the others away.
    if is_translated:
        return distinct[::-1]
    return sorted(distinct, key=lambda text: (stable_order(text), text))


def _validation_questions(
    valid: Sequence[Answer], answers: Sequence[Answer]
) -> tuple[list[str], list[int]]:
    label_of = {answer.text: label for label, answer in enumerate(answers)}
    texts = []
    labels = []
    for answer in valid:
        texts += answer.examples
        labels += [label_of.get(answer.text, OTHER)] * len(answer.examples)
    return texts, labels


def _rivals(answers: Sequence[Answer], languages: Languages) -> Rivals:
    """Answers compete for a message only if they share a language."""
    codes = languages.codes or [""]
    rows = []
    for answer in answers:
        own = languages_of_answer(answer, languages) or codes
        rows.append([code in own for code in codes])
    rows.append([True] * len(codes))  # the label `OTHER` is -1, and so takes the last row
    table = torch.tensor(rows).float()
    return lambda labels, others: table[labels] @ table[others].T > 0


def _trainer(
    base: BaseModel,
    questions: LabelledQuestions,
    silence: Sequence[str],
    others: Sequence[str],
    held_out_others: int,
    rivals: Rivals,
) -> QuestionTrainer:
    rows = torch.randperm(len(questions.texts))[:_MOST_TRAINED_TEXTS]
    # The trainer's classes are those answers that this sample has, numbered from 0.
    answers, classes = questions.labels[rows].unique(return_inverse=True)
    texts = [questions.texts[row] for row in rows.tolist()]
    labels = classes.tolist()
    is_held_out = questions.is_held_out[rows].tolist()
    # Silenced topics are many and unlike, so each of their examples is a class of its own.
    texts += silence
    labels += range(len(answers), len(answers) + len(silence))
    is_held_out += [False] * len(silence)
    texts += others
    labels += [OTHER] * len(others)
    is_held_out += [place < held_out_others for place in range(len(others))]
    answer_of = F.pad(answers, (0, len(silence) + 1), value=OTHER)

    def class_rivals(some: Tensor, each: Tensor) -> Tensor:
        return rivals(answer_of[some], answer_of[each])

    return QuestionTrainer(base, texts, labels, is_held_out, class_rivals)


def _embedder(model: bytes, tokens: Tokens) -> Embedder:
    encoder = QuestionEncoder(model, tokens)

    def embed(texts: Sequence[str]) -> Tensor:
        return torch.from_numpy(np.array([encoder(text) for text in texts], np.float32))

    return embed


def _cluster(
    answers: Sequence[Answer],
    examples: Labelled,
    rows: Labelled,
    embed: Embedder,
    messages: Sequence[str],
    floor: float,
    faq_threshold: float,
) -> Cluster:
    """Packs the `rows`, with those of answers that have no example questions adjusted."""
    is_described = torch.tensor([bool(answer.descriptions()) for answer in answers])
    lacks_examples = torch.tensor([not answer.examples for answer in answers])
    rows = rows.take(~is_described[rows.labels])
    is_bare = lacks_examples[rows.labels]
    if messages and is_bare.any():
        rows.vectors[is_bare] = shortened(rows.vectors[is_bare], embed(messages), faq_threshold)
    priors = [0.0] * len(rows.labels)
    if is_described.any():
        typical = embed(typical_messages())
        logged = embed(messages)
        described = is_described.nonzero()[:, 0]
        vectors = []
        for label in described:
            own = examples.vectors[examples.labels == label]
            vector, prior = described_row(own, typical, logged, floor)
            vectors.append(vector)
            priors.append(prior)
        rows = rows.followed_by(Labelled(torch.stack(vectors), described))
    replies = [stored_reply(entry_of(answer)) for answer in answers]
    groups = rows.labels.numpy().astype(np.uint32)
    return Cluster.of(
        [replies[group] for group in groups],
        quantise(rows.vectors.numpy()),
        groups,
        np.array(priors, np.float32),
    )
