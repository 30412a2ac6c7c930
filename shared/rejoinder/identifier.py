"""The cluster identifier, and the rule that turns its odds into fetches."""

from typing import NamedTuple, Self

import numpy as np

from rejoinder.packing import Floats, pack, unpack

# A conversation remembers this many clusters, and each call searches the likeliest few of them.
# Both bounds keep a call's cost the same however long the conversation runs.
REMEMBERED = 4
SEARCHED = 2

Held = tuple[int, ...]


class Identifier(NamedTuple):
    """A two-layer network on the context vector."""

    hidden_weight: Floats
    hidden_bias: Floats
    output_weight: Floats
    output_bias: Floats

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        return cls(**unpack(blob))

    def to_blob(self) -> bytes:
        return pack(**self._asdict())

    def odds(self, context: Floats) -> Floats:
        """For each cluster, the chance that it or the core has the best reply.

        One more entry, the last, is the chance that the core alone has it.
        """
        hidden = np.maximum(context @ self.hidden_weight + self.hidden_bias, 0)
        logits = hidden @ self.output_weight + self.output_bias
        odds: Floats = (np.tanh(logits / 2) + 1) / 2  # the sigmoid, in a form that cannot overflow
        return odds


def hold(held: Held, odds: Floats, margin: float) -> Held:
    """The conversation's clusters after this turn, likeliest first."""
    chance = odds.item
    likeliest = int(odds[:-1].argmax())
    if chance(likeliest) > max(map(chance, (-1, *held))) + margin and likeliest not in held:
        held = (likeliest, *held)
    return tuple(sorted(held, key=chance, reverse=True)[:REMEMBERED])
