"""What a manifest of an older format leaves unsaid, worked out once as it is loaded."""

from collections.abc import Callable

from rejoinder.errors import needing
from rejoinder.release.blobs import Blob, Network, NetworkKind
from rejoinder.release.manifest import ConversationIndex, Manifest
from rejoinder.release.scorer import Features, Scorer, chances_of

_MEDIAN_LOG_ODDS = 2.8  # of a typical best reply


def scorer_of(manifest: Manifest) -> Scorer:
    answers, logs, stored = manifest.answers, manifest.conversations, manifest.scorer
    if stored and not stored.scale:
        return stored
    floor = answers.scale.score(manifest.threshold)
    typical = Scorer.typical(floor, answers.threshold, has_logs=bool(logs))
    if stored and stored.scale:  # it lacks the later features, and its scale is of log-odds
        weights = stored.weights + typical.weights[len(stored.weights) :]
        scorer = stored.model_copy(update={"weights": weights, "scale": None})
        return scorer.for_usual_chance(*chances_of([stored.scale.score(0.5)]))
    if not (logs and logs.scale):
        return typical
    if softmax := logs.softmax:  # its scale is of log-odds, divided by the sharpness
        slope, zero, floor = softmax["sharpness"], softmax["unknown"], softmax["in_scope"]
        typical = typical.for_usual_chance(*chances_of([slope * logs.scale.score(0.5)]))
    else:  # format 1's is of cosines
        zero = floor = logs.scale.score(manifest.threshold)
        slope = _MEDIAN_LOG_ODDS / max(logs.scale.score(0.5) - floor, 0.01)
    weights = Features(*typical.weights)._replace(
        logged=slope * (floor - zero), logged_fit=slope, logged_lag=0
    )
    return typical.model_copy(update={"weights": weights, "logged_floor": floor})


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
