"""The GRU encoders, as every part of Rejoinder runs them: one text at a time, through ONNX.

One text at a time, because a vector must not depend on what else was in a batch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnxruntime

from rejoinder.cluster import Query
from rejoinder.packing import Floats
from rejoinder.poly import PolyQuery
from rejoinder.text import normalise
from rejoinder.tokens import Tokens


def session_of(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # One thread means no pool, and so nothing that spins on a battery while the edge is idle.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # turns differ in length
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    # The session keeps a copy of the model only for a fallback to another provider.
    session.disable_fallback()
    session._model_bytes = None
    return session


class QuestionEncoder:
    """Places messages that ask the same thing close together."""

    def __init__(self, model: bytes, tokens: Tokens) -> None:
        self._session = session_of(model)
        self.tokens = tokens

    def __call__(self, text: str) -> Floats:
        ids = np.array(self.tokens(normalise(text)), np.int64)
        vector: Floats = self._session.run(["vector"], {"tokens": ids})[0][0]
        return vector


class Step(NamedTuple):
    """The encoder after a turn."""

    state: Floats
    context: Floats  # close to the replies that would follow well
    reply: Floats  # the turn itself, as a reply
    length: int = 0  # of the turn, in tokens
    codes: Floats | None = None  # of a poly-encoder, whose `context` only sums them up

    def query(self) -> Query:
        return Query(self.context) if self.codes is None else PolyQuery(self.codes)


class ConversationEncoder:
    """Reads a conversation turn by turn, so that a longer one costs only its new turns."""

    def __init__(self, model: bytes, tokens: Tokens) -> None:
        self._session = session_of(model)
        self._tokens = tokens
        self._outputs = [tensor.name for tensor in self._session.get_outputs()]
        shapes = {tensor.name: tensor.shape for tensor in self._session.get_inputs()}
        self.start: Floats = np.zeros(shapes["state"], np.float32)

    def step(self, state: Floats, text: str) -> Step:
        ids = self._tokens(normalise(text))
        inputs = {"tokens": np.array(ids, np.int64), "state": state}
        state, context, reply, *codes = self._session.run(self._outputs, inputs)
        return Step(state, context[0], reply[0], len(ids), *codes)

    def read(self, texts: Sequence[str]) -> list[Step]:
        steps: list[Step] = []
        for text in texts:
            steps.append(self.step(steps[-1].state if steps else self.start, text))
        return steps

    def reply(self, text: str) -> Floats:
        return self.step(self.start, text).reply
