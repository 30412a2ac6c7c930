"""Stage 3, for what was learnt from logs: match or predict a reply to the whole conversation."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import log

import numpy as np

from rejoinder.release.cluster import Cluster
from rejoinder.release.scorer import RIVALS, Features
from rejoinder.retrieval.call import Candidate, PredictedLookUp, Suggestion
from rejoinder.retrieval.candidates import (
    NEAR_THE_FLOOR,
    as_candidate,
    best_matches,
    off_topic,
    typed_share,
)
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.ground import Grounded
from rejoinder.retrieval.index import Conversations, Index
from rejoinder.retrieval.plugins import Context, Fetching
from rejoinder.retrieval.predict import Forecast, Predictor
from rejoinder.retrieval.read import CustomerMessage
from rejoinder.retrieval.scan import Match, Scan
from rejoinder.retrieval.tracker import Position
from rejoinder.retrieval.vetoes import Vetoes
from rejoinder.vectors import Query

_LIKELY_LOOK_UP = 0.5
_LEAST_UNFORESEEN = 0.02  # the chance that no prediction is right, however sure the network is


class LogSearch:
    def __init__(self, index: Index, store: Conversations, fill: Filler, vetoes: Vetoes) -> None:
        self._index = index
        self._store = store
        self._fill = fill
        self._vetoes = vetoes
        self.scored = 0  # rows and meanings

    def candidates(self, context: Context, count: int) -> Fetching[list[Candidate]]:
        """The best `count` replies to the conversation, and the best one to each request."""
        fetched = yield from self._store.router.route(context)
        clusters = [self._store.core, self._index.overlay.replies, *fetched]
        found = self._at(context.position, context.queries, clusters, count, is_part=False)
        for part in context.parts:
            found += self._at(part, [part.step.query], clusters, 1, is_part=True)
        return found

    def _at(
        self,
        position: Position,
        queries: Sequence[Query],
        clusters: list[Cluster],
        count: int,
        is_part: bool,
    ) -> list[Candidate]:
        matches = self._matches(clusters, queries, count)
        forecast = self._forecast(position, count)
        best = matches[0].cosine if matches else -1
        if forecast:
            best = max(best, forecast.cosine)
        floor = self._index.scorer.logged_floor
        if self._fill.is_known_opening:  # the logs answer these very words, so they are on topic
            floor = min(floor, best - NEAR_THE_FLOOR)

        found = []
        if forecast:
            for candidate in self._predicted(forecast, forecast.cosine - floor, is_part):
                found.append(self._vetoes.unless_a_guess(candidate, self._fill.grounds))
        for match in matches:
            fit = match.cosine - floor
            lag = best - match.cosine
            features = Features(logged=1, logged_fit=fit, logged_lag=lag, part=is_part)
            found.append(as_candidate(match, matches[0], self._fill, features))
        return found

    def _matches(
        self, clusters: list[Cluster], queries: Sequence[Query], count: int
    ) -> list[Match]:
        """The nearest of the replies that are kept as they were written."""
        rows = sum(map(len, clusters))
        if not rows:
            return []
        self.scored += rows
        new_scan = partial(Scan, clusters, queries, self._store.estimates)
        bars = self._vetoes.bars_logged
        return best_matches(new_scan, count, self._fill, bars, self._store.paraphrases)

    def _forecast(self, position: Position, count: int) -> Forecast | None:
        sentences = self._store.sentences
        if sentences is None:
            return None
        self.scored += len(sentences.meanings.vectors)
        predictor = Predictor(sentences, position, self._fill, self._vetoes.bars_logged)
        return predictor.forecast(self._store.tracker.embed, count)

    def _predicted(self, forecast: Forecast, fit: float, is_part: bool) -> Iterator[Candidate]:
        draft = self._fill.draft
        foreseen = sum(prediction.chance for prediction in forecast.predictions[:RIVALS])
        unforeseen = max(1 - foreseen, _LEAST_UNFORESEEN)
        for place, prediction in enumerate(forecast.predictions):
            first, *later = prediction.choices
            features = Features(
                predicted=1,
                predicted_fit=max(fit, 0) if draft.begun else fit,
                predicted_odds=log(prediction.chance / unforeseen),
                predicted_later=place > 0,
                part=is_part,
                typed=typed_share(self._fill, first.reply),
                off_topic=off_topic(fit) if draft.is_empty else 0,
                # Squared, since where agents word replies freely, a likely one often lacks a value.
                stands_in=0 if first.is_barred else forecast.ruled_out**2,
            )
            reply = first.reply._replace(text=prediction.text)
            parts = [choice.grounded for choice in prediction.choices]
            grounded = Grounded.joined(prediction.text, parts)
            later_ids = tuple(choice.reply.id for choice in later)
            yield Candidate(reply, forecast.cosine, features, grounded, first.is_barred, later_ids)


def next_look_up(
    store: Conversations, context: Context, message: CustomerMessage
) -> PredictedLookUp | None:
    """The tool that the agent is likely to use next, if the customer spoke last."""
    network = store.sentences and store.sentences.look_ups
    position = context.position
    if not (network and position.history) or message.turns[-1].role != "user":
        return None
    name, chance = network.likeliest(position.history, position.step.context)
    return PredictedLookUp(name, round(chance, 4)) if chance >= _LIKELY_LOOK_UP else None


def reranked(store: Conversations, found: list[Suggestion], context: Context) -> list[Suggestion]:
    """The reranker reorders the best logged replies, and approved answers keep their places."""
    within_depth = enumerate(found[: store.reranker.depth])
    places = [place for place, suggestion in within_depth if not suggestion.by_question]
    if not places:
        return found
    logged = [found[place] for place in places]
    scores = np.array([suggestion.score for suggestion in logged], np.float32)
    texts = [suggestion.reply.text for suggestion in logged]
    order = (-store.reranker.rescore(scores, context.texts, texts)).argsort(stable=True)
    reordered = found.copy()
    for place, number in zip(places, order, strict=True):
        reordered[place] = logged[number]
    return reordered
