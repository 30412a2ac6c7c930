"""`--model`: what a build takes from an earlier release, in any format, in place of training."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rejoinder.loading import Models
from rejoinder.older.graphs import upgraded_conversation_encoder, upgraded_question_encoder
from rejoinder.release.blobs import NetworkKind
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.scorer import Scorer
from rejoinder.vectors import Floats
from rejoinder_build.training.base_model import BaseModel


class TrainedNetwork(NamedTuple):
    kind: NetworkKind
    model: bytes
    tokenizer: bytes


class Encoders(NamedTuple):
    base_model: str
    # A reused question encoder, or the base model from which the FAQ index trains one.
    question: BaseModel | bytes
    question_tokenizer: bytes
    conversation: TrainedNetwork | None


def reused_encoders(path: Path) -> Encoders:
    release = ReleaseFolder(path)
    manifest = release.manifest()
    conversation = None
    if manifest.conversations:
        stored = manifest.conversations.encoder
        model, tokenizer = release.read_network(stored)
        kind, model = upgraded_conversation_encoder(stored.kind, model)
        conversation = TrainedNetwork(kind, model, tokenizer)
    stored = manifest.answers.encoder
    model, tokenizer = release.read_network(stored)
    question = upgraded_question_encoder(stored.kind, model)
    return Encoders(manifest.base_model, question, tokenizer, conversation)


def reused_embeddings(path: Path, texts: Sequence[str]) -> Floats:
    """The question encoder stands in for the base model, which then need not be loaded."""
    release = ReleaseFolder(path)
    encode = Models(release.manifest(), release.read).question
    return np.stack([encode(text) for text in texts])


def reused_scorer(path: Path) -> Scorer:
    return ReleaseFolder(path).manifest().scorer
