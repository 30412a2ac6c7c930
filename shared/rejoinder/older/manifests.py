"""Converts the manifests of formats 1 to 4, and keeps their stored form for their ids."""

from typing import Any, Self

from pydantic import (
    ModelWrapValidatorHandler,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)
from pydantic_core import to_jsonable_python

from rejoinder.release.blobs import Frozen
from rejoinder.release.scorer import Calibration, Features, Scorer, chances_of

Document = dict[str, Any]

_CONVERTED_FORMATS = (1, 2, 3, 4)
_SET_BY_THE_SERVER = ("overlay", "published_at")
# A build's id leaves out the fields of `conversations` that have these values.
_CONVERSATION_DEFAULTS: Document = {
    "clusters": [],
    "identifier": None,
    "fetch_margin": 0.0,
    "routing": None,
    "reranking": None,
    "paraphrases": [0.92, 0.7],
}

_MEDIAN = 0.5
_MEDIAN_LOG_ODDS = 2.8  # of a typical best reply
_LEAST_COSINE_SPREAD = 0.01  # keeps the slope finite where the median cosine is at the floor


class UpgradedOnLoad(Frozen):
    """The base class of `Manifest`, which gives an older manifest today's fields.

    A release's id is a hash of its stored manifest. So a converted manifest is written out as it
    was read, and a copy of it can change only the fields that the server sets.
    """

    _stored: Document | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _upgrade(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(given, dict) or given.get("format_version") not in _CONVERTED_FORMATS:
            return validate(given)
        stored = to_jsonable_python(given)
        try:
            upgraded = _upgraded(stored)
        except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
            raise ValueError(f"it does not match its format_version: {error!r}") from error
        manifest = validate(upgraded)
        manifest._stored = _without(stored, *_SET_BY_THE_SERVER)
        return manifest

    # A return type would take the place of the manifest's fields in the OpenAPI schema.
    @model_serializer(mode="wrap")
    def _as_stored(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo):  # type: ignore[no-untyped-def]
        today = dump(self)
        if self._stored is None:
            return today
        stored = _without_defaults(self._stored) if info.exclude_defaults else self._stored
        return stored | {name: today[name] for name in _SET_BY_THE_SERVER if name in today}


def _upgraded(stored: Document) -> Document:
    upgraded = _without(stored, "thresholds", "ranking")
    upgraded["scorer"] = _scorer(stored)
    if stored["conversations"]:
        conversations = _without(stored["conversations"], "scale", "softmax")
        if levels := stored.get("thresholds"):
            conversations["paraphrases"] = levels["paraphrase_cosine"], levels["paraphrase_words"]
        upgraded["conversations"] = conversations
    return upgraded


def _scorer(stored: Document) -> Scorer:
    """Starts from typical weights, and takes over whatever the release had fitted."""
    answers = stored["answers"]
    conversations = stored["conversations"]
    off_topic_share = stored["threshold"]
    answer_floor = _quantile(answers, off_topic_share)
    typical = Scorer.typical(answer_floor, answers["takeover"], has_logs=bool(conversations))
    if fitted := stored.get("scorer"):
        return _scorer_of_formats_3_and_4(fitted, typical)
    if not conversations:
        return typical
    if conversations.get("softmax"):
        return _scorer_of_format_2(conversations, typical)
    return _scorer_of_format_1(conversations, typical, off_topic_share)


def _scorer_of_formats_3_and_4(fitted: Document, typical: Scorer) -> Scorer:
    """Their scorer lacks the later features, and has a scale of log-odds."""
    later_weights = typical.weights[len(fitted["weights"]) :]
    weights = [*fitted["weights"], *later_weights]
    scorer = Scorer.model_validate(_without(fitted, "scale") | {"weights": weights})
    if not fitted.get("scale"):
        return scorer
    [usual_chance] = chances_of([_quantile(fitted, _MEDIAN)])
    return scorer.for_usual_chance(usual_chance)


def _scorer_of_format_2(conversations: Document, typical: Scorer) -> Scorer:
    """Its scale is of log-odds, divided by the sharpness of its softmax."""
    softmax = conversations["softmax"]
    slope = softmax["sharpness"]
    [usual_chance] = chances_of([slope * _quantile(conversations, _MEDIAN)])
    scorer = typical.for_usual_chance(usual_chance)
    return _with_logged_weights(scorer, slope, floor=softmax["in_scope"], zero=softmax["unknown"])


def _scorer_of_format_1(conversations: Document, typical: Scorer, off_topic_share: float) -> Scorer:
    """Its scale is of cosines."""
    floor = _quantile(conversations, off_topic_share)
    spread = max(_quantile(conversations, _MEDIAN) - floor, _LEAST_COSINE_SPREAD)
    return _with_logged_weights(typical, _MEDIAN_LOG_ODDS / spread, floor, zero=floor)


def _with_logged_weights(scorer: Scorer, slope: float, floor: float, zero: float) -> Scorer:
    """Gives a logged reply the logit `slope * (cosine - zero)`."""
    weights = Features(*scorer.weights)._replace(
        logged=slope * (floor - zero), logged_fit=slope, logged_lag=0
    )
    return scorer.model_copy(update={"weights": weights, "logged_floor": floor})


def _quantile(part: Document, share: float) -> float:
    return Calibration.model_validate(part["scale"]).score(share)


def _without_defaults(stored: Document) -> Document:
    if not stored["conversations"]:
        return stored
    conversations = dict(stored["conversations"])
    for name, default in _CONVERSATION_DEFAULTS.items():
        if name in conversations and conversations[name] == default:
            del conversations[name]
    return stored | {"conversations": conversations}


def _without(document: Document, *names: str) -> Document:
    return {name: value for name, value in document.items() if name not in names}
