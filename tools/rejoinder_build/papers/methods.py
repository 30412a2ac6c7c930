"""Which of the papers' methods a build uses. Checked before anything slow is loaded."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rejoinder.errors import InputError

Kind = Literal["paper", "dual", "poly"]
Form = Literal["shared", "projected"]
Clustering = Literal["spectral", "kmeans"]

# Each setting, and the methods of which it needs one.
_NEEDS = {
    "units": ("encoder", "multitask", "clusters"),
    "teacher_weight": ("teacher",),
    "cluster_count": ("clusters",),
    "search_clusters": ("clusters",),
    "best_sentences": ("clusters",),
    "dhn_layers": ("reranker",),
    "dhn_growth": ("reranker",),
    "dhn_turns": ("reranker",),
    "dhn_length": ("reranker",),
}


@dataclass(frozen=True)
class Methods:
    encoder: Kind | None = None
    multitask: Form | None = None
    units: int = 150
    epochs: int | None = None
    word_vectors: Path | None = None
    teacher: bool = False
    teacher_weight: float = 0.4
    clusters: Clustering | None = None
    cluster_count: int = 20
    search_clusters: int = 1
    best_sentences: int = 4
    reranker: Literal["dhn"] | None = None
    dhn_layers: int = 6
    dhn_growth: int = 12
    dhn_turns: int = 4
    dhn_length: int = 24

    def check(self, reuses_encoders: bool) -> None:
        for setting, methods in _NEEDS.items():
            changed = getattr(self, setting) != getattr(Methods, setting)
            if changed and not any(getattr(self, method) for method in methods):
                raise InputError(f"--{setting.replace('_', '-')} needs --{' or --'.join(methods)}")
        if self.dhn_layers % 3:
            raise InputError("--dhn-layers must be a multiple of 3, for the three blocks")
        if reuses_encoders and (self.encoder or self.multitask or self.teacher):
            raise InputError(
                "--model trains no encoder, so drop --encoder, --multitask and --teacher"
            )
        if reuses_encoders and self.word_vectors and not (self.clusters or self.reranker):
            raise InputError("--model trains no encoder, so nothing would use --word-vectors")
        if reuses_encoders and self.epochs and not self.clusters:
            raise InputError("--model trains no encoder, so nothing would use --epochs")
