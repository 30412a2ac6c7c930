"""The cluster identifier, and the rule that turns its probabilities into fetches."""

from ctypes import addressof
from typing import Self

import numpy as np

from rejoinder.kernels import IdentifierLayout, Layer, int8_rows, quick, require_width, writable
from rejoinder.release.packing import pack, unpack
from rejoinder.vectors import Floats

# A conversation remembers this many clusters, and each call searches the likeliest few of them.
# Both bounds keep a call's cost the same however long the conversation runs.
REMEMBERED = 4
SEARCHED = 2

Held = tuple[int, ...]


class Identifier:
    """A two-layer network on the context vector. It is stored in floats, and run in int8."""

    def __init__(
        self, hidden_weight: Floats, hidden_bias: Floats, output_weight: Floats, output_bias: Floats
    ) -> None:
        self._weights = {
            "hidden_weight": hidden_weight,
            "hidden_bias": hidden_bias,
            "output_weight": output_weight,
            "output_bias": output_bias,
        }
        self._layers = (
            Layer(*int8_rows(hidden_weight.T), hidden_bias),
            Layer(*int8_rows(output_weight.T), output_bias),
        )
        require_width(len(output_weight), hidden_bias)
        self._layout = IdentifierLayout(self._layers, *hidden_weight.shape, len(output_bias))

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        return cls(**unpack(blob))

    def to_blob(self) -> bytes:
        return pack(**self._weights)

    def probabilities(self, context: Floats) -> Floats:
        """For each cluster, the chance that it or the core has the best reply.

        One more entry, the last, is the chance that the core alone has it.
        """
        require_width(self._layout.inputs, context)
        probabilities = np.empty(self._layout.outputs, np.float32)
        quick.identify(addressof(self._layout), context.tobytes(), writable(probabilities))
        return probabilities


def hold(held: Held, probabilities: Floats, margin: float) -> Held:
    """The conversation's clusters after this turn, likeliest first.

    It takes on another only if that is likelier than any it has by a margin, as it costs a fetch.
    """
    *chances, core_alone = probabilities.tolist()
    best = max(chances)
    likeliest = chances.index(best)
    best_held = max([core_alone, *(chances[cluster] for cluster in held)])
    if likeliest not in held and best > best_held + margin:
        held = (likeliest, *held)
    by_chance = sorted(held, key=chances.__getitem__, reverse=True)
    return tuple(by_chance[:REMEMBERED])
