"""From a conversation to its replies. The edge, `eval` and the benchmarks all run this.

A call has two halves, so that whoever runs it can fetch in between:

    plan = engine.plan(turns)                     # encode, and identify the clusters needed
    engine.finish(plan, clusters, top_k=3)        # score, and choose
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple, Self

import numpy as np

from rejoinder.cluster import Cluster, Query, quantise
from rejoinder.encoders import QuestionEncoder
from rejoinder.errors import InputError
from rejoinder.gate import Gate
from rejoinder.identifier import SEARCHED, Identifier
from rejoinder.manifest import Manifest, Routing, Scale
from rejoinder.models import Models, ReadBlob
from rejoinder.overlay import Overlay
from rejoinder.packing import Floats
from rejoinder.reranker import DEPTH, Reranker
from rejoinder.router import Router
from rejoinder.search import BETWEEN_ANSWERS, BETWEEN_REPLIES, Match, Search
from rejoinder.text import closing_question, normalise, words
from rejoinder.tokens import MAX_TOKENS
from rejoinder.tracker import Tracker, Turns

# Past these lengths, a message's closing question is also matched by itself.
_LONG_QUESTION = 16
_LONG_TURN = MAX_TOKENS - 1
# "Why is that?" says less than the whole message, so it must fit much better to be taken instead.
_CLOSING_MARGIN = 0.15
# A message this close to a silenced one gets no suggestion, unless an approved answer is closer.
# One that the corpus itself answers has to be closer, and a near copy is silenced in any case.
_SILENT_FROM, _ANSWERED_SILENT_FROM, _ALWAYS_SILENT_FROM = 0.45, 0.6, 0.95


class Suggestion(NamedTuple):
    match: Match
    confidence: float


@dataclass(slots=True)
class Plan:
    """A call that is half done. With no `answers` and no `queries`, it will suggest nothing."""

    threshold: float
    # Bounds on the best reply's confidence, from what the gate knows of the message.
    least: float = 0.0
    most: float = 1.0
    answers: Iterator[Match] | None = None
    queries: Sequence[Query] = ()
    texts: Sequence[str] = ()
    clusters: Sequence[int] = ()
    reserve: Sequence[int] = ()  # clusters for `widen` to add
    odds: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    scored: int = 0


@dataclass(frozen=True)
class Engine:
    manifest: Manifest
    models: Models
    gate: Gate
    answers: Cluster
    core: Cluster | None
    tracker: Tracker | None
    overlay: Overlay
    router: Router | None
    reranker: Reranker | None
    question: QuestionEncoder | None = None

    @classmethod
    def load(cls, manifest: Manifest, read: ReadBlob, exhaustive: bool = False) -> Self:
        """An exhaustive engine pins the whole store as its core, and so needs no identifier."""
        models, core, tracker = Models(manifest, read), None, None
        if (side := manifest.conversations) and models.conversation:
            core, identifier = Cluster.from_blob(read(side.core)), None
            if exhaustive and side.clusters:
                core = Cluster.union(map(Cluster.from_blob, map(read, [side.core, *side.clusters])))
            elif side.identifier:
                identifier = Identifier.from_blob(read(side.identifier))
            tracker = Tracker(models.conversation, identifier, side.fetch_margin)
        gate = Gate.from_blob(read(manifest.gate))
        answers = Cluster.from_blob(read(manifest.answers.rows))
        overlay = Overlay.from_shards(map(read, manifest.overlay))
        router = None if exhaustive else models.router
        engine = cls(
            manifest, models, gate, answers, core, tracker, overlay, router, models.reranker
        )
        return engine.edited(manifest, overlay)

    def edited(self, manifest: Manifest, overlay: Overlay) -> Self:
        """The same build under other edits."""
        asks = self.tracker is None or len(self.answers) + len(overlay.answers)
        question = self.models.question if asks or len(self.gate.silenced) else None
        return replace(self, manifest=manifest, overlay=overlay, question=question)

    def without(self, removed: frozenset[str]) -> Self:
        return replace(self, overlay=replace(self.overlay, removed=self.overlay.removed | removed))

    @cached_property
    def release(self) -> str:
        return self.manifest.release_id()

    @cached_property
    def routing(self) -> Routing | None:
        return self.manifest.conversations.routing if self.manifest.conversations else None

    @cached_property
    def skims(self) -> bool:
        """A store that is all core is scored in full, and so is one under an exhaustive engine."""
        return bool(self.tracker and self.tracker.identifier)

    def plan(self, turns: Turns, min_confidence: float | None = None) -> Plan:
        _require(turns)
        plan = Plan(self.manifest.threshold if min_confidence is None else min_confidence)
        message = normalise(turns[-1][1])
        said = words(message)
        if self.gate.is_answered(said):
            plan.least = self.manifest.threshold
        elif not self.gate.is_legible(said, self.overlay.spellings):
            plan.most = 0.0
        if plan.most < plan.threshold:
            return plan

        if self.question:
            length = len(self.question.tokens(message))
            queries = [Query(self.question(r)) for r in _readings(message, length > _LONG_QUESTION)]
            if self._settled_by_last_message(plan, queries, length > _LONG_TURN):
                return plan
        if self.tracker:
            position = self.tracker.follow(turns)
            plan.queries = [position.step.query()]
            for reading in _readings(message, position.step.length > _LONG_TURN)[1:]:
                shortened = [*turns[:-1], (turns[-1][0], reading)]
                plan.queries.append(self.tracker.follow(shortened).step.query())
            plan.clusters, plan.odds = position.held[:SEARCHED], position.odds[:-1]
            plan.texts = [text for _, text in turns]
            self._route(plan)
        return plan

    def _route(self, plan: Plan) -> None:
        if self.router and self.routing:
            plan.odds, count = self.router.odds(plan.texts), self.routing.searched
            likeliest = (-plan.odds).argsort(stable=True).tolist()
            plan.clusters, plan.reserve = likeliest[:count], likeliest[count : 2 * count]

    def widen(self, plan: Plan, clusters: Sequence[Cluster]) -> Sequence[int]:
        """Adds the plan's reserve to its clusters, and returns it, if these have no good reply."""
        if not (plan.reserve and self.routing):
            return ()
        best = Search(clusters, plan.queries).top()
        added = plan.reserve if best < self.routing.widen_below else ()
        plan.clusters, plan.reserve = [*plan.clusters, *added], ()
        return added

    def _settled_by_last_message(self, plan: Plan, queries: list[Query], is_cut: bool) -> bool:
        """Silenced topics and approved answers go first, whatever the conversation was about."""
        side = self.manifest.answers
        readings = [Search([self.answers, self.overlay.answers], [query]) for query in queries]
        for search in readings:
            search.scores[len(self.answers) :] += side.newcomer_bonus
        search = readings[0]
        if readings[1:] and readings[1].top() > search.top() + (0 if is_cut else _CLOSING_MARGIN):
            search = readings[1]
        plan.scored += len(search.scores)
        matches = search.matches(self.overlay.apply, BETWEEN_ANSWERS)
        best = list(islice(matches, 1))
        cosine = best[0].cosine if best else -1.0
        silence = max(query.cosines(self.gate.silenced).max(initial=-1) for query in queries)
        level = _ANSWERED_SILENT_FROM if plan.least else _SILENT_FROM
        if silence >= min(max(level, cosine), _ALWAYS_SILENT_FROM):
            return True
        if self.tracker is None or cosine >= side.takeover:
            plan.answers = chain(best, matches)
        return plan.answers is not None

    def finish(self, plan: Plan, clusters: Sequence[Cluster], top_k: int) -> list[Suggestion]:
        if plan.answers is not None:
            return _confident(plan.answers, self.manifest.answers.scale, plan, top_k)
        side = self.manifest.conversations
        if not plan.queries or side is None or self.core is None:
            return []
        parts = [self.core, self.overlay.replies, *clusters]
        search = Search(parts, plan.queries, skim=self.skims)
        plan.scored += len(search.scores)
        matches = search.matches(self.overlay.apply, BETWEEN_REPLIES)
        if not self.reranker:
            return _confident(matches, side.scale, plan, top_k)
        found = _confident(matches, side.scale, plan, max(top_k, DEPTH))
        if best := [suggestion.match for suggestion in found[:DEPTH]]:
            cosines = np.array([match.cosine for match in best], np.float32)
            blend = self._blend(cosines, plan.texts, [match.record.text for match in best])
            found[:DEPTH] = [found[place] for place in (-blend).argsort(stable=True)]
        return found[:top_k]

    def _blend(self, cosines: Floats, texts: Sequence[str], candidates: Sequence[str]) -> Floats:
        side = self.manifest.conversations
        if not (self.reranker and side and side.reranking):
            return cosines
        return cosines + side.reranking.weight * self.reranker.log_odds(texts, candidates)

    def rank(self, turns: Turns, candidates: Sequence[str]) -> list[float]:
        """Cosines, with each candidate quantised as it would be in the store."""
        _require(turns)
        if self.tracker and (encoder := self.models.conversation):
            query, embed = self.tracker.follow(turns).step.query(), encoder.reply
        else:
            query, embed = Query(self.models.question(turns[-1][1])), self.models.question
        own = query.cosines(quantise(np.stack([*map(embed, candidates)])))
        cosines: list[float] = self._blend(own, [text for _, text in turns], candidates).tolist()
        # An approved answer is known by its questions, which says far more than its text does.
        for place, candidate in enumerate(candidates):
            if rows := self._answer_rows.get(candidate):
                asked = Query(self.models.question(turns[-1][1]))
                cosines[place] = float(asked.cosines(np.stack(rows)).max())
        return cosines

    @cached_property
    def _answer_rows(self) -> dict[str, list[np.ndarray]]:
        rows: dict[str, list[np.ndarray]] = {}
        for cluster in (self.answers, self.overlay.answers):
            for record, vector in zip(cluster.records(), cluster.vectors, strict=True):
                rows.setdefault(self.overlay.wordings.get(record.id, record.text), []).append(
                    vector
                )
        return rows


def _require(turns: Turns) -> None:
    if not turns:
        raise InputError("messages has no user or assistant message")


def _readings(message: str, is_long: bool) -> list[str]:
    return list(dict.fromkeys([message, closing_question(message)])) if is_long else [message]


def _confident(matches: Iterator[Match], scale: Scale, plan: Plan, top_k: int) -> list[Suggestion]:
    suggestions: list[Suggestion] = []
    for match in islice(matches, top_k):
        least = 0.0 if suggestions else plan.least
        confidence = min(max(round(scale.confidence(match.cosine), 4), least), plan.most)
        if confidence < plan.threshold:
            break
        suggestions.append(Suggestion(match, confidence))
    return suggestions
