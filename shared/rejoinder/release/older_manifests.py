"""What a manifest of format 1 or 2 leaves unsaid, worked out once as it is loaded."""

from collections.abc import Callable

from rejoinder.errors import needing
from rejoinder.release.blobs import Blob, Network, NetworkKind
from rejoinder.release.manifest import ConversationIndex, Manifest
from rejoinder.release.scorer import Calibration, Scorer


def scorer_of(manifest: Manifest) -> Scorer:
    if manifest.scorer:
        return manifest.scorer
    answers, logs = manifest.answers, manifest.conversations
    scorer = Scorer.typical(answers.scale.score(manifest.threshold), answers.threshold, bool(logs))
    if not (logs and logs.scale):
        return scorer
    if softmax := logs.softmax:  # its scale is of log-odds, divided by the sharpness
        slope, zero, floor = softmax["sharpness"], softmax["unknown"], softmax["in_scope"]
        log_odds = [slope * margin for margin in logs.scale.quantiles]
        scorer = scorer.model_copy(update={"scale": Calibration(quantiles=log_odds)})
    else:  # format 1's is of cosines, and its median is taken for a typical match
        zero = floor = logs.scale.score(manifest.threshold)
        slope = scorer.scale.score(0.5) / max(logs.scale.score(0.5) - floor, 0.01)
    weights = scorer.weights._replace(logged=slope * (floor - zero), logged_fit=slope, logged_lag=0)
    return scorer.model_copy(update={"weights": weights, "logged_floor": floor})


def paraphrases_of(manifest: Manifest, logs: ConversationIndex) -> tuple[float, float]:
    if levels := manifest.thresholds:
        return levels["paraphrase_cosine"], levels["paraphrase_words"]
    return logs.paraphrases


def encoder_kind(network: Network, read: Callable[[Blob], bytes]) -> NetworkKind:
    """The kind of a conversation encoder. In format 1, only its graph tells."""
    if network.kind:
        return network.kind
    with needing("onnx"):
        import onnx

    graph = onnx.load_from_string(read(network.model)).graph
    if any(tensor.name == "reply_head_weight_quantized" for tensor in graph.initializer):
        return "gru"
    return "poly" if len(graph.output) > 3 else "paper"
