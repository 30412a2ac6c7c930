"""From a network's logits to chances."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def softmax(logits: NDArray[np.floating[Any]]) -> NDArray[np.float64]:
    # `max` and `sum` go through Python wrappers, which cost more than the work here.
    chances: NDArray[np.float64] = logits.astype(np.float64)
    chances -= chances.item(chances.argmax())
    np.exp(chances, out=chances)
    chances /= np.add.reduce(chances)
    return chances
