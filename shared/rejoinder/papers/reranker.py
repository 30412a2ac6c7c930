"""The second opinion of a release built with `--reranker`. It reads context and reply together."""

from collections.abc import Sequence

import numpy as np

from rejoinder.checkpoints import with_checkpoints
from rejoinder.models.onnx_runtime import session_of
from rejoinder.text.normalising import normalise
from rejoinder.text.tokens import Tokens
from rejoinder.vectors import Floats, Indices

_BATCH = 10


class HybridReranker:
    depth = 10

    def __init__(self, model: bytes, tokens: Tokens, weight: float = 1.0) -> None:
        self._weight = weight
        self._session = session_of(model)
        self._tokens = tokens
        self._turns, self._length = self._session.get_inputs()[0].shape

    def rescore(self, scores: Floats, texts: Sequence[str], candidates: Sequence[str]) -> Floats:
        return scores + self._weight * self.log_odds(texts, candidates)

    def log_odds(self, texts: Sequence[str], candidates: Sequence[str]) -> Floats:
        """That each candidate is the turn that follows `texts`."""
        said = [self._tokens(normalise(text)) for text in texts[-self._turns :]]
        context = token_grid([[]] * (self._turns - len(said)) + said, self._length)
        offered = token_grid([self._tokens(normalise(text)) for text in candidates], self._length)
        # A few at a time, since each candidate takes a stack of images.
        logits = np.concatenate(
            [
                self._session.run(["logits"], {"context": context, "candidates": part})[0]
                for part in with_checkpoints(np.split(offered, range(_BATCH, len(offered), _BATCH)))
            ]
        )
        odds: Floats = logits[:, 1] - logits[:, 0]
        return odds


def token_grid(texts: Sequence[Sequence[int]], length: int) -> Indices:
    """A row for each text, cut to `length` or padded with -1."""
    return np.array([[*ids, *[-1] * length][:length] for ids in texts], np.int64)
