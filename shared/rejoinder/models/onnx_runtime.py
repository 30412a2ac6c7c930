"""onnxruntime, set up for a device."""

from typing import TYPE_CHECKING

from rejoinder.errors import needing

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def session_of(model: bytes) -> "InferenceSession":
    with needing("onnx"):
        import onnxruntime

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
