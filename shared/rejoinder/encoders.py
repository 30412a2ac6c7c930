"""The GRU encoders, as every part of Rejoinder runs them: one text at a time.

One text at a time, because a vector must not depend on what else was in a batch.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rejoinder.cluster import Query
from rejoinder.compiled_encoder import CompiledEncoder, default_weights
from rejoinder.packing import Floats
from rejoinder.poly import PolyQuery
from rejoinder.text import normalise
from rejoinder.tokens import Tokens

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def session_of(model: bytes) -> "InferenceSession":
    import onnxruntime  # 20 MB, which an edge that serves only conversations can do without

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


class OnnxEncoder:
    """Any conversation encoder's graph, run by onnxruntime."""

    def __init__(self, model: bytes) -> None:
        self._session = session_of(model)
        shapes = {tensor.name: tensor.shape for tensor in self._session.get_inputs()}
        self.start: Floats = np.zeros(shapes["state"], np.float32)

    def advance(self, state: Floats, ids: Sequence[int]) -> Floats:
        return self.step(state, ids)[0]

    def step(self, state: Floats, ids: Sequence[int]) -> tuple[Floats, Floats, Floats | None]:
        state, context, _, *codes = self._run(state, ids)
        return state, context[0], codes[0] if codes else None

    def reply(self, ids: Sequence[int]) -> Floats:
        return self._run(self.start, ids)[2].reshape(-1)

    def _run(self, state: Floats, ids: Sequence[int]) -> list[Floats]:
        inputs = {"tokens": np.array(ids, np.int64), "state": state}
        return list(self._session.run(None, inputs))


class Step(NamedTuple):
    """The encoder after a turn."""

    state: Floats
    context: Floats  # close to the replies that would follow well
    codes: Floats | None = None  # of a poly-encoder, whose `context` only sums them up
    length: int = 0  # of the turn, in tokens

    def query(self) -> Query:
        return Query(self.context) if self.codes is None else PolyQuery(self.codes)


class ConversationEncoder:
    """Reads a conversation turn by turn, so that a longer one costs only its new turns."""

    def __init__(self, model: bytes, tokens: Tokens) -> None:
        weights = default_weights(model)
        self.network = CompiledEncoder(weights) if weights else OnnxEncoder(model)
        self.start = self.network.start
        self._tokens = tokens

    def advance(self, state: Floats, text: str) -> Floats:
        """The state after a turn that nothing has to follow yet."""
        return self.network.advance(state, self._tokens(normalise(text)))

    def step(self, state: Floats, text: str) -> Step:
        ids = self._tokens(normalise(text))
        return Step(*self.network.step(state, ids), len(ids))

    def read(self, texts: Sequence[str]) -> list[Step]:
        steps: list[Step] = []
        for text in texts:
            steps.append(self.step(steps[-1].state if steps else self.start, text))
        return steps

    def reply(self, text: str) -> Floats:
        return self.network.reply(self._tokens(normalise(text)))
