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
        """The log-odds that each candidate is the turn that follows `texts`."""
        said = self._tokenise(texts[-self._turns :])
        missing: list[list[int]] = [[]] * (self._turns - len(said))
        context = token_grid(missing + said, self._length)
        offered = token_grid(self._tokenise(candidates), self._length)
        batches = []
        # A few at a time, since each candidate takes much memory.
        for start in with_checkpoints(range(0, len(offered), _BATCH)):
            inputs = {"context": context, "candidates": offered[start : start + _BATCH]}
            batches.append(self._session.run(["logits"], inputs)[0])
        logits = np.concatenate(batches)
        odds: Floats = logits[:, 1] - logits[:, 0]
        return odds

    def _tokenise(self, texts: Sequence[str]) -> list[list[int]]:
        return [self._tokens(normalise(text)) for text in texts]


def token_grid(texts: Sequence[Sequence[int]], length: int) -> Indices:
    """A row for each text, cut to `length` or padded with -1."""
    padding = [-1] * length
    return np.array([[*ids, *padding][:length] for ids in texts], np.int64)
