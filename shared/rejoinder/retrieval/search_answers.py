"""Stage 3, for approved answers: match the customer's message against their example questions."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from rejoinder.release.scorer import Features
from rejoinder.retrieval.call import Candidate, Request
from rejoinder.retrieval.candidates import as_candidate, best_matches
from rejoinder.retrieval.encode import QuestionVectors
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import CustomerMessage, Passage
from rejoinder.retrieval.scan import Match
from rejoinder.retrieval.vetoes import Vetoes
from rejoinder.vectors import Query

# These are cosines. A part is one sentence or clause of a message.
_PART_DOUBT = 0.05  # a part says less than the whole, and many parts give more chance matches
_SETTLED = 0.25  # this far above the FAQ threshold, a search of the logs would only cost a fetch
_LIVE_EXAMPLE = 1.05  # the score of a text that is all but one of an addition's examples
_BEARS_ON = 0.2  # a clause that scores less is about something else
_OWN_FIT = 0.05  # a follow-up's own words must fit this well, so that a new topic stays one


class AnswerSearch:
    def __init__(
        self,
        index: Index,
        message: CustomerMessage,
        questions: QuestionVectors,
        fill: Filler,
        vetoes: Vetoes,
    ) -> None:
        self._index = index
        self._message = message
        self._questions = questions
        self._fill = fill
        self._vetoes = vetoes

    def candidates(self, count: int) -> list[Candidate]:
        """The best `count` answers to the whole message, and the best one to each of its parts."""
        message = self._message
        whole = self._for_whole_message(count)
        parts = [(part, self._best(part, 1)) for part in message.parts]
        found = self._as_candidates(whole)
        for _, matches in parts:
            found += self._as_candidates(matches, _PART_DOUBT, part=1)
        if whole and message.latest and not message.is_answered:
            found += self._for_new_question(message.latest, whole[0])
        if message.parts and self._index.overlay.added:
            found = [self._doubting_additions(candidate) for candidate in found]
        if whole and self._is_removed_answer(whole[0]):
            found = [_as_off_topic(candidate) for candidate in found]
        return self._vetoes.with_refusals(found, whole, parts)

    def _best(self, said: Passage, count: int, query: Query | None = None) -> list[Match]:
        new_scan = partial(self._questions.scan, query or self._questions(said.text))
        bars = partial(self._vetoes.bars_answer, said)
        matches = best_matches(new_scan, count, self._fill, bars)
        return self._vetoes.with_stand_in(said, matches)

    def _for_whole_message(self, count: int) -> list[Match]:
        message = self._message
        matches = self._best(message.whole, count)
        return (self._as_follow_up(count) or matches) if message.follows else matches

    def _as_follow_up(self, count: int) -> list[Match]:
        """Only the best answer to both questions together, as the others fit just one of them."""
        message = self._message
        own = self._questions(message.whole.text)
        both = own.vector + self._questions(message.follows).vector
        matches = self._best(message.whole, count, Query(both / np.linalg.norm(both)))
        if not matches:
            return []
        best = matches[0]
        own_cosine = self._questions.scan(own).cosine_of(best.reply.id)
        if own_cosine < _OWN_FIT:
            return []
        # The earlier question must not lower the score of a message on a new subject.
        return [best._replace(cosine=max(own_cosine, best.cosine))]

    def _for_new_question(self, latest: Passage, together: Match) -> list[Candidate]:
        """The answer to the last of several messages, if that is a question by itself."""
        matches = self._best(latest, 1)
        earlier = self._questions.scan(self._questions(self._message.unanswered)).top()
        if not matches:
            return []
        alone = matches[0].cosine
        # Halves of one question fit better together than either does alone.
        if max(alone, earlier) < together.cosine or alone < together.cosine - 2 * _PART_DOUBT:
            return []
        return self._as_candidates(matches, _PART_DOUBT, new_question=1)

    def _as_candidates(
        self, matches: list[Match], doubt: float = 0, **more: float
    ) -> list[Candidate]:
        found = []
        for match in matches:
            fit = match.cosine - doubt - self._index.scorer.answer_floor
            lag = matches[0].cosine - match.cosine
            features = Features(answer=1, answer_fit=fit, answer_lag=lag, **more)
            found.append(as_candidate(match, matches[0], self._fill, features))
        return found

    def _doubting_additions(self, candidate: Candidate) -> Candidate:
        """A live addition has few examples, so one clause may share words with them by chance."""
        key = candidate.reply.id
        if key not in self._index.overlay.added:
            return candidate
        queries = [self._questions(part.text) for part in self._message.parts]
        fits = [self._questions.scan(query).cosine_of(key) for query in queries]
        if min(fits) >= _BEARS_ON or max(fits) >= _LIVE_EXAMPLE:
            return candidate
        return candidate.with_features(answer_fit=min(candidate.features.answer_fit, 0))

    def _is_removed_answer(self, match: Match) -> bool:
        is_removed = match.reply.id in self._index.overlay.removed
        return is_removed and match.cosine >= self._index.scorer.answer_floor


def _as_off_topic(candidate: Candidate) -> Candidate:
    """The message is about a removed answer, so only a part of it can be about something else."""
    if candidate.is_barred or candidate.features.part:
        return candidate
    return candidate.with_features(off_topic=1)


def is_settled(
    index: Index, request: Request, message: CustomerMessage, answers: Sequence[Candidate]
) -> bool:
    """Whether the logs can be left out. No logged reply should stand in for a removed answer."""
    if not answers or request.turns[-1].role == "tool" or message.requests:
        return False
    best = answers[0]
    if best.reply.id in index.overlay.removed:
        return best.score >= index.scorer.answer_floor
    if best.is_barred or request.draft or request.exclude:
        return False
    return best.score - index.manifest.answers.threshold >= _SETTLED
