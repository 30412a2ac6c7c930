"""The rows by which a reply that is added after the build is found."""

from collections.abc import Sequence

import numpy as np

from rejoinder.models.encoders import QuestionEncoder
from rejoinder.release.cluster import Cluster
from rejoinder.release.input_filter import InputFilter
from rejoinder.retrieval.read import read_turn
from rejoinder.vectors import Floats


def addition_rows(
    examples: Sequence[str], encoder: QuestionEncoder, known: InputFilter, built: Cluster
) -> list[Floats]:
    """`built` has the rows of the release's own approved answers."""
    vectors = [encoder(read_turn(known, example)) for example in examples]
    if len(vectors) > 1:
        centre = np.sum(vectors, axis=0)
        vectors.append(centre / np.linalg.norm(centre))
    return vectors
