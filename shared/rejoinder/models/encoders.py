"""The GRU encoders, as every part of Rejoinder runs them: one text at a time.

One text at a time, because a vector must not depend on what else was in a batch.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

from rejoinder.models.compiled_encoder import CompiledQuestionEncoder, Step
from rejoinder.models.weights import Weights
from rejoinder.release.packing import unpack
from rejoinder.text.normalising import normalise
from rejoinder.text.tokens import Tokens
from rejoinder.vectors import Floats

__all__ = ["ConversationEncoder", "QuestionEncoder", "Step", "TurnNetwork"]

EncodeIds = Callable[[Sequence[int]], Floats]


def _compiled(model: bytes) -> EncodeIds:
    return CompiledQuestionEncoder(Weights(unpack(model)))


class QuestionEncoder:
    """Places messages that ask the same thing close together."""

    def __init__(
        self, model: bytes, tokens: Tokens, open_network: Callable[[bytes], EncodeIds] = _compiled
    ) -> None:
        self._network = open_network(model)
        self.tokens = tokens

    def __call__(self, text: str) -> Floats:
        return self._network(self.tokens(normalise(text)))


class TurnNetwork(Protocol):
    """A conversation encoder's network, on the token ids of one turn."""

    start: Floats

    def advance(self, state: Floats, ids: Sequence[int]) -> Floats: ...

    def step(self, state: Floats, ids: Sequence[int]) -> Step: ...

    def reply(self, ids: Sequence[int]) -> Floats: ...


class ConversationEncoder:
    """Reads a conversation turn by turn, so that a longer one costs only its new turns."""

    def __init__(self, network: TurnNetwork, tokens: Tokens) -> None:
        self.network = network
        self.start = network.start
        self._tokens = tokens

    def advance(self, state: Floats, text: str) -> Floats:
        """Only the next state, which is quicker than a whole `step`."""
        return self.network.advance(state, self._tokens(normalise(text)))

    def step(self, state: Floats, text: str) -> Step:
        return self.network.step(state, self._tokens(normalise(text)))

    def read(self, texts: Sequence[str]) -> list[Step]:
        steps = []
        state = self.start
        for text in texts:
            steps.append(self.step(state, text))
            state = steps[-1].state
        return steps

    def reply(self, text: str) -> Floats:
        return self.network.reply(self._tokens(normalise(text)))
