"""The weights of a default encoder, as a release stores them and the kernels read them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejoinder.errors import ReleaseError
from rejoinder.kernels import Layer


class Weights(dict[str, NDArray[Any]]):
    """Arrays by name. The kernels check nothing, so each is checked as it is taken."""

    def take(self, name: str, *shape: int | None, kind: type = np.float32) -> NDArray[Any]:
        """A size of None stands for any but zero."""
        array = self.get(name, np.empty(0))
        sizes = zip(shape, array.shape, strict=False)
        fits = all(wanted in (None, size) for wanted, size in sizes)
        if not (fits and array.size and array.ndim == len(shape) and array.dtype == kind):
            raise ReleaseError(f"an encoder's {name} is missing or misshapen")
        return np.ascontiguousarray(array)

    def layer(self, name: str, inputs: int, outputs: int) -> Layer:
        return Layer(
            self.take(f"{name}.weights", outputs, inputs, kind=np.int8),
            self.take(f"{name}.scales", outputs),
            self.take(f"{name}.biases", outputs),
        )

    def put_layer(
        self, name: str, weights: NDArray[np.int8], scales: NDArray[Any], biases: NDArray[Any]
    ) -> None:
        self.update(
            {f"{name}.weights": weights, f"{name}.scales": scales, f"{name}.biases": biases}
        )
