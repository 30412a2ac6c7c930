"""The rows by which a reply that is added after the build is found."""

from collections.abc import Sequence

import numpy as np

from rejoinder.models.encoders import QuestionEncoder
from rejoinder.release.cluster import Cluster
from rejoinder.retrieval.read import read_turn
from rejoinder.text.spelling import Spelling
from rejoinder.vectors import UNIT, Floats, Query

_CONTRAST = 0.3  # of what an example shares with its nearest built answer is taken out of its row
_REACH = 1.12  # the score of the example itself. Training favours built answers by about this.


def addition_rows(
    examples: Sequence[str], encoder: QuestionEncoder, spelling: Spelling, built: Cluster
) -> list[Floats]:
    """`built` has the rows of the release's own approved answers."""
    vectors = [encoder(read_turn(spelling, example)) for example in examples]
    if len(vectors) > 1:
        centre = np.sum(vectors, axis=0)
        vectors.append(centre / np.linalg.norm(centre))
    return [_set_apart(vector, built) for vector in vectors]


def _set_apart(vector: Floats, built: Cluster) -> Floats:
    """The row leans on what is new in the example, so it takes rewordings before neighbours."""
    if not len(built):
        return vector
    cosines = Query(vector).cosines(built.vectors)
    row = vector - _CONTRAST * cosines.max() * built.vectors[cosines.argmax()] / UNIT
    scaled: Floats = (_REACH * row / (row @ vector)).astype(np.float32)
    return scaled
