"""The parts of a search that a release can swap for others, and their defaults."""

from collections.abc import Generator, Sequence
from typing import NamedTuple, Protocol, TypeVar

from rejoinder.models.identifier import SEARCHED
from rejoinder.release.cluster import Cluster
from rejoinder.retrieval.tracker import Position
from rejoinder.vectors import Floats, Query

T = TypeVar("T")


class Context(NamedTuple):
    """A conversation, encoded."""

    texts: Sequence[str]
    queries: Sequence[Query]
    position: Position
    parts: Sequence[Position] = ()  # as if the message had made only one of its requests


class Route(NamedTuple):
    """Clusters that a call needs. Where one is out of reach, the likeliest others stand in."""

    clusters: Sequence[int]
    probabilities: Floats


# Yields each `Route`, and is sent its clusters. So a call does no I/O, and any caller can run it.
Fetching = Generator[Route, list[Cluster], T]


class Router(Protocol):
    def route(self, context: Context) -> Fetching[list[Cluster]]: ...


class Reranker(Protocol):
    depth: int  # how many of the best replies it looks at again

    def rescore(
        self, scores: Floats, texts: Sequence[str], candidates: Sequence[str]
    ) -> Floats: ...


class IdentifierRouter:
    """Takes the likeliest of the clusters that the conversation has taken on so far."""

    def route(self, context: Context) -> Fetching[list[Cluster]]:
        position = context.position
        if not position.held:
            return []
        return (yield Route(position.held[:SEARCHED], position.probabilities[:-1]))


class NoReranker:
    depth = 0

    def rescore(self, scores: Floats, texts: Sequence[str], candidates: Sequence[str]) -> Floats:
        return scores
