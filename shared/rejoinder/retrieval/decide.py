"""Stage 5: put approved answers and logged replies in one order, and keep those worth offering."""

from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from rejoinder.release.calibration import Calibration, Softmax
from rejoinder.retrieval.call import Request, Suggestion
from rejoinder.retrieval.encode import separate_requests
from rejoinder.retrieval.faq import FaqMatches
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.index import Conversations, Index
from rejoinder.retrieval.plugins import Context
from rejoinder.retrieval.read import Message
from rejoinder.retrieval.search import Found

RIVALS = 3  # the best logged replies that share the softmax, whatever `top_k` is


class Candidate(NamedTuple):
    # How far it is above the FAQ threshold, or what counts as much for a logged reply.
    lead: float
    suggestion: Suggestion


class Decider:
    def __init__(self, index: Index, request: Request, message: Message, fill: Filler) -> None:
        self._index, self._request, self._message, self._fill = index, request, message, fill
        manifest = index.manifest
        self._levels, self._usual = manifest.ranking, manifest.threshold
        self._threshold = self._usual if request.min_confidence is None else request.min_confidence
        self._evidence = self._levels.draft_evidence * min(
            len(fill.draft), self._levels.draft_characters
        )

    def is_settled(self, faq: FaqMatches) -> bool:
        """Whether an answer fits so well that a search of the logs would only cost a fetch."""
        request, store = self._request, self._index.conversations
        if faq.best < self._index.manifest.answers.takeover + self._levels.faq_overlap:
            return False
        has_result = request.turns[-1][0] == "tool" and store and store.schema
        return not (
            has_result or request.draft or request.exclude or separate_requests(self._message)
        )

    def decide(
        self, faq: FaqMatches, context: Context | None, found: Sequence[Found]
    ) -> list[Suggestion]:
        store, top_k = self._index.conversations, self._request.top_k
        if not (store and context):
            return self._first(self._answers(faq), top_k)
        logged = self._logged(store, found)
        shortfall = self._index.manifest.answers.takeover - faq.best - self._evidence
        if shortfall <= self._levels.faq_overlap / 3:
            best = [*islice(logged, 1)]
            # Under the FAQ threshold, an answer is offered only beside a logged reply.
            # One that is ahead of that reply is offered in any case, or the worse would come first.
            is_ahead = bool(best) and -shortfall >= best[0].lead
            answers = self._answers(faq, is_ahead) if best or shortfall <= 0 else ()
            logged = merge(answers, chain(best, logged), key=lambda each: -each.lead)
        if not store.reranker.depth:
            return self._first(logged, top_k)
        suggestions = self._first(logged, max(top_k, store.reranker.depth))
        return _reranked(store, suggestions, context.texts)[:top_k]

    def _first(self, candidates: Iterator[Candidate], count: int) -> list[Suggestion]:
        """Each reply once. Where two scales meet, none is surer than the one before it."""
        offered: dict[str, Suggestion] = {}
        ceiling = 1.0
        for _, suggestion in candidates:
            if suggestion.reply.id not in offered:
                if suggestion.confidence > ceiling and self._levels.faq_overlap:
                    suggestion = suggestion._replace(confidence=ceiling)
                offered[suggestion.reply.id], ceiling = suggestion, suggestion.confidence
                if len(offered) == count:
                    break
        return list(offered.values())

    def _answers(self, faq: FaqMatches, is_ahead: bool = False) -> Iterator[Candidate]:
        stored = self._index.manifest.answers
        for place, (reply, cosine) in enumerate(faq.matches):
            score = cosine + self._evidence
            least = self._usual if is_ahead and not place else 0.0
            confidence = self._bounded(max(stored.scale.confidence(score), least), not place)
            if confidence < self._threshold:
                return
            if filled := self._fill.fill(reply):
                grounded = self._fill.grounded[filled.text]
                yield Candidate(
                    score - stored.takeover, Suggestion(filled, cosine, confidence, grounded, True)
                )

    def _logged(self, store: Conversations, found: Sequence[Found]) -> Iterator[Candidate]:
        """After the best reply to the whole message comes a sure one for each of its requests."""
        whole = self._replies(store, found[0])
        if len(found) == 1:
            return whole
        bests = (best for part in found[1:] for best in islice(self._replies(store, part), 1))
        sure = [
            best for best in bests if best.suggestion.confidence >= self._levels.part_confidence
        ]
        return chain(islice(whole, 1), sure, whole)

    def _replies(self, store: Conversations, found: Found) -> Iterator[Candidate]:
        scale, softmax = store.manifest.scale, store.manifest.softmax
        return self._by_softmax(found, scale, softmax) if softmax else self._by_cosine(found, scale)

    def _by_softmax(
        self, found: Found, scale: Calibration, softmax: Softmax
    ) -> Iterator[Candidate]:
        levels, fill, evidence = self._levels, self._fill, self._evidence
        if not (best := [*islice(found.matches, RIVALS)]):
            return
        scores = [score + evidence for _, score in best]
        withdrawn = [score + evidence for r, score in found.dropped if r.id in fill.withdrawn]
        # Where the reply that fits best cannot be offered, another must earn its own confidence.
        barred = fill.withdrawn | fill.declined
        is_stand_in = any(r.id in barred and score > best[0].cosine for r, score in found.dropped)
        # In open-ended chat even a typical best reply is far from likely, and earns no lead.
        typical, reach = max(scale.cosine(0.5), 0), levels.faq_overlap
        for place, (reply, score) in enumerate(chain(best, found.matches)):
            rivals = scores[:place] + scores[place + 1 :] + withdrawn
            margin = softmax.margin(score + evidence, rivals)
            confidence = scale.confidence(margin)
            if scores[0] < softmax.in_scope:
                confidence *= self._usual / 2
            elif margin * softmax.sharpness >= levels.plausible_log_odds and not is_stand_in:
                # Not knowing which of a few fitting replies it will be is no reason to offer none.
                confidence = max(confidence, self._usual)
            confidence = self._bounded(confidence, is_best=not (place or is_stand_in))
            if confidence < self._threshold:
                return
            lead = min(max(levels.logged_weight * (margin - typical), -reach), reach)
            yield Candidate(lead, Suggestion(reply, score, confidence, fill.grounded[reply.text]))

    def _by_cosine(self, found: Found, scale: Calibration) -> Iterator[Candidate]:
        """For a release that has no softmax, as format 1 has not."""
        for place, (reply, score) in enumerate(found.matches):
            confidence = self._bounded(scale.confidence(score + self._evidence), not place)
            if confidence < self._threshold:
                return
            grounded = self._fill.grounded[reply.text]
            yield Candidate(0, Suggestion(reply, score, confidence, grounded))

    def _bounded(self, confidence: float, is_best: bool) -> float:
        """A message that the corpus answers gets its best reply, and an illegible one none."""
        least = self._usual if is_best and self._message.is_answered else 0.0
        return max(round(confidence, 4), least) if self._message.is_legible else 0.0


def _reranked(
    store: Conversations, found: list[Suggestion], texts: Sequence[str]
) -> list[Suggestion]:
    """Logged replies change places among themselves."""
    places = [n for n, each in enumerate(found[: store.reranker.depth]) if not each.by_question]
    if not places:
        return found
    best = [found[place] for place in places]
    scores = np.array([each.score for each in best], np.float32)
    scores = store.reranker.rescore(scores, texts, [each.reply.text for each in best])
    moved = dict(zip(places, (best[n] for n in (-scores).argsort(stable=True)), strict=True))
    return [moved.get(place, each) for place, each in enumerate(found)]
