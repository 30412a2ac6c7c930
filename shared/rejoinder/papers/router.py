"""The cluster identifier of a release built with `--clusters`. It reads a conversation's tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rejoinder.models.onnx_runtime import session_of
from rejoinder.release.cluster import Cluster
from rejoinder.release.manifest import Routing
from rejoinder.retrieval.plugins import Context, Fetching, Route
from rejoinder.retrieval.scan import Scan
from rejoinder.text.normalising import normalise
from rejoinder.text.tokens import Tokens
from rejoinder.vectors import Floats

CONTEXT_TOKENS = 128
MARKER = -1  # opens each turn; it stands for the last row of a network's table


class RouterNetwork:
    def __init__(self, model: bytes, tokens: Tokens) -> None:
        self._session = session_of(model)
        self._tokens = tokens

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """Each cluster's chance of being the conversation's."""
        window: list[int] = []
        for text in reversed(texts):
            if len(window) < CONTEXT_TOKENS:
                window[:0] = [MARKER, *self._tokens(normalise(text))]
        inputs = {"window": np.array(window[-CONTEXT_TOKENS:], np.int64)}
        probabilities: Floats = self._session.run(["odds"], inputs)[0][0]
        return probabilities


class WideningRouter(NamedTuple):
    """Searches the likeliest clusters, and as many again if those have no good reply."""

    network: RouterNetwork
    routing: Routing

    def route(self, context: Context) -> Fetching[list[Cluster]]:
        probabilities = self.network.probabilities(context.texts)
        count = self.routing.searched
        likeliest = (-probabilities).argsort(stable=True).tolist()
        clusters = yield Route(likeliest[:count], probabilities)
        if Scan(clusters, context.queries).top() < self.routing.widen_below:
            clusters = clusters + (yield Route(likeliest[count : 2 * count], probabilities))
        return clusters
