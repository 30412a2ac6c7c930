"""The cluster identifier of a release built with `--clusters`. It reads a conversation's tokens."""

from collections.abc import Sequence

import numpy as np

from rejoinder.encoders import session_of
from rejoinder.packing import Floats
from rejoinder.text import normalise
from rejoinder.tokens import Tokens

CONTEXT_TOKENS = 128
MARKER = -1  # opens each turn; it stands for the last row of a network's table


class Router:
    def __init__(self, model: bytes, tokens: Tokens) -> None:
        self._session = session_of(model)
        self._tokens = tokens

    def odds(self, texts: Sequence[str]) -> Floats:
        """Each cluster's chance of being the conversation's."""
        window: list[int] = []
        for text in reversed(texts):
            if len(window) < CONTEXT_TOKENS:
                window[:0] = [MARKER, *self._tokens(normalise(text))]
        inputs = {"window": np.array(window[-CONTEXT_TOKENS:], np.int64)}
        odds: Floats = self._session.run(["odds"], inputs)[0][0]
        return odds
