"""What a format-1 manifest leaves unsaid."""

from collections.abc import Callable

from rejoinder.release.blobs import Blob, Network, NetworkKind


def encoder_kind(network: Network, read: Callable[[Blob], bytes]) -> NetworkKind:
    """The kind of a conversation encoder. In format 1, only its graph tells."""
    if network.kind:
        return network.kind
    import onnx  # 18 MB, which an edge can often do without

    graph = onnx.load_from_string(read(network.model)).graph
    if any(tensor.name == "reply_head_weight_quantized" for tensor in graph.initializer):
        return "gru"
    return "poly" if len(graph.output) > 3 else "paper"
