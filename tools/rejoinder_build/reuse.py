"""`--model`: what a build takes from an earlier release, in any format, in place of training."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rejoinder.loading import Models
from rejoinder.models.graphs import weights_of
from rejoinder.release.blobs import NetworkKind
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.older_manifests import encoder_kind, scorer_of
from rejoinder.release.packing import pack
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
        conversation = _compiled(encoder_kind(stored, release.read), *release.read_network(stored))
    stored = manifest.answers.encoder
    question = _compiled(stored.kind or "gru", *release.read_network(stored))
    return Encoders(manifest.base_model, question.model, question.tokenizer, conversation)


def reused_embeddings(path: Path, texts: Sequence[str]) -> Floats:
    """The question encoder stands in for the base model, which then need not be loaded."""
    release = ReleaseFolder(path)
    encode = Models(release.manifest(), release.read).question
    return np.stack([encode(text) for text in texts])


def reused_scorer(path: Path) -> Scorer:
    return scorer_of(ReleaseFolder(path).manifest())


def _compiled(kind: NetworkKind, model: bytes, tokenizer: bytes) -> TrainedNetwork:
    """A default encoder's ONNX graph becomes weights for the kernels. Others stay as they are."""
    if kind == "gru":
        return TrainedNetwork("compiled", pack(**weights_of(model)), tokenizer)
    return TrainedNetwork(kind, model, tokenizer)
