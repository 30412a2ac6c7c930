"""The second opinion of a release built with `--reranker`. It reads context and reply together."""

from collections.abc import Sequence

import numpy as np

from rejoinder.encoders import session_of
from rejoinder.packing import Floats, Indices
from rejoinder.text import normalise
from rejoinder.tokens import Tokens

DEPTH = 10  # the encoder's best replies that are looked at again


class Reranker:
    def __init__(self, model: bytes, tokens: Tokens) -> None:
        self._session = session_of(model)
        self._tokens = tokens
        self._turns, self._length = self._session.get_inputs()[0].shape

    def log_odds(self, texts: Sequence[str], candidates: Sequence[str]) -> Floats:
        """That each candidate is the turn that follows `texts`."""
        said = [self._tokens(normalise(text)) for text in texts[-self._turns :]]
        context = token_grid([[]] * (self._turns - len(said)) + said, self._length)
        offered = token_grid([self._tokens(normalise(text)) for text in candidates], self._length)
        # A few at a time, since each candidate takes a stack of images.
        logits = np.concatenate(
            [
                self._session.run(["logits"], {"context": context, "candidates": part})[0]
                for part in np.split(offered, range(DEPTH, len(offered), DEPTH))
            ]
        )
        odds: Floats = logits[:, 1] - logits[:, 0]
        return odds


def token_grid(texts: Sequence[Sequence[int]], length: int) -> Indices:
    """A row for each text, cut to `length` or padded with -1."""
    return np.array([[*ids, *[-1] * length][:length] for ids in texts], np.int64)
