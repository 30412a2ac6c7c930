"""Pandelea et al.'s conversation encoders, run by onnxruntime."""

from collections.abc import Sequence

import numpy as np

from rejoinder.models.encoders import Step
from rejoinder.models.onnx_runtime import session_of
from rejoinder.vectors import UNIT, Floats, Int8s, Query


class PaperEncoder:
    def __init__(self, model: bytes) -> None:
        self._session = session_of(model)
        shapes = {tensor.name: tensor.shape for tensor in self._session.get_inputs()}
        self.start: Floats = np.zeros(shapes["state"], np.float32)

    def advance(self, state: Floats, ids: Sequence[int]) -> Floats:
        return self._run(state, ids)[0]

    def step(self, state: Floats, ids: Sequence[int]) -> Step:
        state, context, reply = self._run(state, ids)
        return Step(state, context[0], Query(context[0]), reply.reshape(-1), len(ids))

    def reply(self, ids: Sequence[int]) -> Floats:
        return self._run(self.start, ids)[2].reshape(-1)

    def _run(self, state: Floats, ids: Sequence[int]) -> list[Floats]:
        inputs = {"tokens": np.array(ids, np.int64), "state": state}
        return list(self._session.run(None, inputs))


class PolyEncoder(PaperEncoder):
    def step(self, state: Floats, ids: Sequence[int]) -> Step:
        state, context, reply, codes = self._run(state, ids)
        return Step(state, context[0], PolyQuery(codes), reply.reshape(-1), len(ids))


class PolyQuery(Query):
    """Several vectors, which each reply attends over."""

    def cosines(self, vectors: Int8s) -> Floats:
        logits = np.stack([Query(code).cosines(vectors) for code in self.vector])
        attention = np.exp(logits - logits.max(0))
        # Dividing by this keeps a score within a cosine's range, and keeps the order.
        longest = max(float(np.linalg.norm(self.vector, axis=1).max()), 1 / UNIT)
        cosines: Floats = (attention * logits).sum(0) / (attention.sum(0) * longest)
        return cosines
